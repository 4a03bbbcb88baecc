"""Recall among 100,000 items, beside exact search and mem0.

The items are real sentences with their MiniLM vectors, and the queries are further ones. They go
through the log and the full-text indexer. For us and for mem0 alike, the vectors are copied in and
their graph is built in one pass.

Exact search is a plain `ORDER BY distance LIMIT 10` over the same rows, and recall@10 compares the
search by vector with it. The queries are embedded beforehand, since that is the same for all.
"""

from contextlib import ExitStack
from functools import partial
from itertools import cycle
from random import Random
from statistics import mean
from unittest.mock import patch

import numpy as np
import psycopg

from minutebook.daemon.service.search.recall import recall
from minutebook.events.types.learning import AdoptionMade, Change, RevisionWritten
from minutebook.memory.items import Item, item_key
from minutebook.projections import proposals
from minutebook.projections.search import nearest
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.scope import Scope
from minutebook.projections.search.shortlist import FEWEST_CANDIDATES
from minutebook.projections.search.spaces import spaces_of
from minutebook.workers.embedders.minilm import MiniLM
from tests.benchmarks import peers
from tests.benchmarks.support.bulk_log import bulk_log
from tests.benchmarks.support.corpus import DIMENSIONS, corpus
from tests.benchmarks.support.figures import Figure, at_least, at_most
from tests.benchmarks.support.lab import ACTOR
from tests.benchmarks.support.measuring import in_turns

AGENT, VERSIONS, K = "support", 100, 10
FILTERS = {
    "no filter": {},
    "a kind with 10%": {"kind": "rule"},
    "a kind with 1%": {"kind": "schema"},
    "a subject": {"subject": "customer-7"},
    "at half the history": {"version": VERSIONS // 2},
    "at a tenth of the history": {"version": VERSIONS // 10},
}
EXACT = f"""
    SELECT revision FROM minutebook.search_vectors WHERE subject = ''
    ORDER BY vector <#> %s::halfvec LIMIT {K}
"""


def run(lab):
    size = lab.sized(100_000, 2 * VERSIONS)
    texts, vectors, queries = corpus(size, lab.folder)
    items, queries = list(_items(texts)), queries[: lab.sized(len(queries), 2)]
    asked = dict(zip(queries, MiniLM().embed(queries), strict=True))
    with ExitStack() as stack:
        stack.enter_context(
            patch.object(MiniLM, "embed", lambda _, texts, query: [asked[texts[0]]])
        )
        url = stack.enter_context(lab.kept(f"recall_{size}", partial(_fill, lab, items, vectors)))
        session = stack.enter_context(lab.session(url, embedder=MiniLM.name))
        owner = stack.enter_context(psycopg.connect(url, autocommit=True))
        searches = [
            lambda query: recall(session, AGENT, query, k=K),
            lambda query: _by_vector(session, asked[query]),
            lambda query: owner.execute(EXACT, [nearest.literal(asked[query])]).fetchall(),
        ]
        by_mem0 = None
        if mem0 := peers.load("mem0"):
            fill = partial(mem0.fill, folder=lab.folder, items=items, vectors=vectors)
            own = stack.enter_context(lab.kept(f"mem0_{size}", fill))
            whole, by_mem0 = stack.enter_context(mem0.searcher(own, lab.folder, asked))
            searches.append(partial(whole, k=K))
        yield from _accuracies(session, items, vectors, np.stack([*asked.values()]), by_mem0)
        turns = (_asking(search, queries) for search in searches)
        fused, by_vector, exact, *mem0s = in_turns(*turns, rounds=2 * len(queries))
    yield Figure("Search by vector", by_vector, "ms", "exact search", exact, at_most(1 / 5))
    what = "`recall`, by vector and by words"
    yield Figure(what, fused, "ms", "exact search, by vector alone", exact, at_most(1 / 5))
    for time in mem0s:
        yield Figure(what, fused, "ms", "mem0", time, at_most(1))


def _accuracies(session, items, vectors, asked, by_mem0):
    for label, chosen in FILTERS.items():
        truths = list(_truths(items, vectors, asked, **chosen))
        ours = _recall_at_k(partial(_names, session, **chosen), asked, truths)
        yield Figure(f"recall@10, {label}", ours, "", target=at_least(0.98))
        if by_mem0 and not chosen:
            theirs = _recall_at_k(partial(by_mem0, k=K), asked, truths)
            yield Figure(f"recall@10, {label}", ours, "", "mem0", theirs, at_least(1))


def _truths(items, vectors, asked, version=VERSIONS, kind=None, subject=None):
    """For each query, the names of the nearest items, and of any that tie with the last of them."""
    held = np.concatenate(np.array_split(range(len(items)), VERSIONS)[:version])
    held = [n for n in held if kind in (None, items[n].kind)]
    held = [n for n in held if items[n].subject in (None, subject)]
    for cosines in asked @ vectors[held].T:
        last = np.sort(cosines)[-K:][0] if held else 0
        yield {items[held[place]].name for place in np.flatnonzero(cosines >= last - 1e-6)}


def _recall_at_k(search, asked, truths):
    pairs = zip(asked, truths, strict=True)
    return mean(len(t & {*search(v)}) / min(K, len(t)) if t else 1 for v, t in pairs)


def _by_vector(session, vector, version=VERSIONS, kind=None, subject=None):
    with session.store.snapshot(session.store.find(AGENT)) as memory:
        scope, space = Scope.of(memory, version, kind, subject), spaces_of(memory)[MiniLM.name]
        with scope.tuned() as tuned:
            found = nearest.nearest(tuned, space, nearest.literal(vector), FEWEST_CANDIDATES)
    return sorted(found, key=found.get, reverse=True)[:K]


def _names(session, vector, **chosen):
    with session.reading(AGENT) as memory:
        return [hit.item.name for hit in memory.written(_by_vector(session, vector, **chosen))]


def _asking(search, queries):
    waiting = cycle(queries)
    return lambda: search(next(waiting))


def _items(texts):
    random = Random(0)
    for number, text in enumerate(texts):
        [kind] = random.choices(["note", "rule", "schema"], [89, 10, 1])
        subject = f"customer-{random.randrange(20)}" if random.random() < 0.02 else None
        yield Item(kind, f"n{number}", text, subject=subject)


def _fill(lab, items, vectors, url):
    with lab.session(url) as session:
        store, agent = session.store, session.store.find_or_create(AGENT, ACTOR)
        for version, numbers in enumerate(np.array_split(range(len(items)), VERSIONS), 1):
            _adopt(store, agent, version, [items[number] for number in numbers])
        space = Indexer(store, agent).catch_up(MiniLM.name, VERSIONS)
        with store.reading(agent) as memory:
            numbers = {r.position: int(r.event.name[1:]) for r in memory.log.scan(RevisionWritten)}
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute("SET search_path = minutebook, public; SET maintenance_work_mem = '1GB'")
        (graph,) = owner.execute("SELECT pg_get_indexdef('search_graph_384'::regclass)").fetchone()
        owner.execute("DROP INDEX search_graph_384; DELETE FROM search_backlog")
        rows = owner.execute("SELECT revision, kind, subject FROM search_terms ORDER BY 1")
        with owner.cursor().copy("COPY search_vectors FROM STDIN") as copy:
            for revision, kind, subject in rows:
                width, vector = None if subject else DIMENSIONS, vectors[numbers[revision]]
                row = space.id, revision, 0, width, kind, subject, b"", nearest.literal(vector)
                copy.write_row(row)
        owner.execute(graph)
        widths = "UPDATE search_spaces SET dimensions = %s, graph = %s WHERE id = %s"
        owner.execute(widths, [DIMENSIONS, DIMENSIONS, space.id])


def _adopt(store, agent, version, items):
    with store.writing(agent, ACTOR) as tx:
        changes = [proposals.write(tx, item, cause=None).added() for item in items if item.subject]
    with bulk_log(store, agent.name) as log:
        for item in (item for item in items if not item.subject):
            labels = {"key": item_key(item.kind, item.name), "kind": item.kind}
            position = log.append(RevisionWritten(**labels, name=item.name, text=item.text))
            changes.append(Change(**labels, revision=position))
        log.append(AdoptionMade(version=version, changes=changes, verdicts=()))
