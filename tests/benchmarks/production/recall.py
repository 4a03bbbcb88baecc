"""Recall among 1,000 and 100,000 items, beside mem0 and exact search.

The items are real sentences with their MiniLM vectors, and the queries are further ones. They go
through the log and the full-text indexer. For us and for mem0 alike, the vectors are copied in and
their graph is built in one pass. The queries are embedded beforehand, since that is the same for
all. Each is timed once, in a process that has cached the index by recalling something else.

recall@10 compares the search by vector with exact search. mem0 gets the least `ef_search` at which
its recall@10 is 0.99, which is no more than ours.
"""

from contextlib import ExitStack
from functools import partial
from random import Random
from statistics import mean
from unittest.mock import patch

import numpy as np
import psycopg

from minutebook.daemon.service.search.recall import recall
from minutebook.events.types.learning import AdoptionMade, Change, RevisionWritten
from minutebook.memory.items import Item, item_key
from minutebook.projections import proposals
from minutebook.projections.search import catalogs, nearest
from minutebook.projections.search.indexer import Indexer
from minutebook.workers.embedders.minilm import MiniLM
from tests.benchmarks import peers
from tests.benchmarks.support.bulk_log import bulk_log
from tests.benchmarks.support.corpus import DIMENSIONS, corpus
from tests.benchmarks.support.figures import Figure, at_least, at_most
from tests.benchmarks.support.lab import ACTOR
from tests.benchmarks.support.measuring import in_turns

AGENT, VERSIONS, K = "support", 100, 10
ACCURACY = 0.99
EF_SEARCH = (40, 60, 80, 100, 125, 150, 200, 300, 500, 1000)
FILTERS = (
    *({}, {"kind": "rule"}, {"kind": "schema"}, {"subject": "customer-7"}),
    *({"at": VERSIONS // 2}, {"at": VERSIONS // 10}),
)
NO_WORDS = "the"
"""A stop word, so that only the query's vector counts."""
EXACT = f"""
    SELECT revision FROM minutebook.search_vectors WHERE subject = ''
    ORDER BY vector <#> %s::halfvec LIMIT {K}
"""


def run(lab):
    small, large = lab.sized(1_000, VERSIONS), lab.sized(100_000, 2 * VERSIONS)
    texts, vectors, queries = corpus(large, lab.folder)
    queries = queries[: lab.sized(len(queries), 2)]
    asked = dict(zip(queries, MiniLM().embed(queries), strict=True))
    for size, target in ((small, 0.5), (large, 1)):
        with ExitStack() as stack:
            contest = Contest(stack, lab, list(_items(texts[:size])), vectors[:size], asked)
            yield from contest.times(at_most(target))
            if size == large:
                yield from contest.uncached()


class Contest:
    def __init__(self, stack, lab, items, vectors, asked):
        self.stack, self.lab, self.items, self.vectors = stack, lab, items, vectors
        self.asked, self.among = asked, f"among {len(items):,}"
        self.embedded = embedded = asked | {NO_WORDS: vectors[0]}
        embed = patch.object(MiniLM, "embed", lambda _, texts, query: [embedded[texts[0]]])
        stack.enter_context(embed)
        fill = partial(_fill, lab, items, vectors)
        self.url = stack.enter_context(lab.kept(f"recall_{len(items)}", fill))
        self.session = stack.enter_context(lab.session(self.url, embedder=MiniLM.name))

    def times(self, target):
        for _ in range(len(self.items) // catalogs.PAGE + 2):
            self._recall(NO_WORDS)
        rivals = dict(self._mem0s())
        ours, *theirs = self._timed(self._recall, *rivals.values())
        what = f"`recall` {self.among}"
        if not rivals:
            yield Figure(what, ours, "ms")
        for rival, time in zip(rivals, theirs, strict=True):
            yield Figure(what, ours, "ms", rival, time, target if time == theirs[-1] else None)
        accuracy = self._accuracy(self._by_vector)
        yield Figure(f"recall@10 {self.among}", accuracy, "", target=at_least(ACCURACY))

    def uncached(self):
        """As in a process's first recall, or where memory is too large for the cache."""
        owner = self.stack.enter_context(psycopg.connect(self.url, autocommit=True))

        def exactly(query):
            return owner.execute(EXACT, [nearest.literal(self.asked[query])]).fetchall()

        with patch.object(catalogs.CatalogReader, "at", return_value=None):
            ours, exact = self._timed(self._recall, exactly)
            worst = min(self._accuracy(partial(self._by_vector, **one), **one) for one in FILTERS)
        yield Figure(f"`recall` {self.among}, not cached", ours, "ms", "exact search", exact)
        what = f"recall@10 {self.among}, not cached, under the worst of {len(FILTERS)} filters"
        yield Figure(what, worst, "", target=at_least(0.98))

    def _mem0s(self):
        """Yield mem0's search as it comes and, if that is not accurate enough, as tuned."""
        if not (mem0 := peers.load("mem0")):
            return
        fill = partial(mem0.fill, folder=self.lab.folder, items=self.items, vectors=self.vectors)
        url = self.stack.enter_context(self.lab.kept(f"mem0_{len(self.items)}", fill))
        for ef_search in EF_SEARCH:
            searcher = partial(mem0.searcher, url, self.lab.folder, self.asked, ef_search)
            with searcher() as (_, by_vector):
                accuracy = self._accuracy(partial(by_vector, k=K))
            if accuracy >= ACCURACY or ef_search in (EF_SEARCH[0], EF_SEARCH[-1]):
                whole, _ = self.stack.enter_context(searcher())
                yield f"mem0, ef_search {ef_search}, recall@10 {accuracy:.3f}", partial(whole, k=K)
            if accuracy >= ACCURACY:
                return

    def _timed(self, *searches):
        turns = (partial(next, map(search, self.asked)) for search in searches)
        return in_turns(*turns, rounds=len(self.asked), warm_up=0)

    def _recall(self, query, **chosen):
        return recall(self.session, AGENT, query, k=K, **chosen).hits

    def _by_vector(self, vector, subject=None, **chosen):
        self.embedded[NO_WORDS] = vector
        # With a subject, half of the places would go to its own items, however far they are.
        k = 2 * K if subject else K
        hits = recall(self.session, AGENT, NO_WORDS, k=k, subject=subject, **chosen).hits
        return [hit.name for hit in hits[:K]]

    def _accuracy(self, search, **chosen):
        asked = np.stack([*self.asked.values()])
        pairs = zip(asked, _truths(self.items, self.vectors, asked, **chosen), strict=True)
        return mean(len(t & {*search(v)}) / min(K, len(t)) if t else 1 for v, t in pairs)


def _truths(items, vectors, asked, at=VERSIONS, kind=None, subject=None):
    """For each query, the names of the nearest items, and of any that tie with the last of them."""
    held = np.concatenate(np.array_split(range(len(items)), VERSIONS)[:at])
    held = [n for n in held if kind in (None, items[n].kind)]
    held = [n for n in held if items[n].subject in (None, subject)]
    for cosines in asked @ vectors[held].T:
        last = np.sort(cosines)[-K:][0] if held else 0
        yield {items[held[place]].name for place in np.flatnonzero(cosines >= last - 1e-6)}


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
