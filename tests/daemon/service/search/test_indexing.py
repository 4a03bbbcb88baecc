import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from minutebook.daemon.service.control import erasure, undoing
from minutebook.daemon.service.search.embedding import INLINE
from minutebook.daemon.service.search.recall import unindexed
from minutebook.daemon.service.search.reindex import reindex
from minutebook.daemon.waiting import until_idle
from minutebook.projections.search import nearest
from minutebook.projections.search.tables import SEARCH_TABLES
from minutebook.workers import indexing
from tests.support.desk import Desk
from tests.support.recalling import Shelf
from tests.support.scripted_model import Answer, bag_of_words

STOCK = {"tea": "The shop sells tea.", "hours": "The doors open at 9."}


def settle(shelf):
    until_idle(shelf.session, shelf.session.store.find(shelf.name), indexing.LANE)


def index_rows(owner, name):
    """How many rows of words, backlog and vectors an agent has."""
    agent = "(SELECT id FROM agents WHERE name = %(name)s)"
    in_space = f"space IN (SELECT id FROM search_spaces WHERE agent = {agent})"
    counts = f"""SELECT (SELECT count(*) FROM search_terms WHERE agent = {agent}),
        (SELECT count(*) FROM search_backlog WHERE {in_space}),
        (SELECT count(*) FROM search_vectors WHERE {in_space})"""
    return owner.execute(counts, {"name": name}).fetchone()


def test_a_text_is_embedded_once_for_an_agent_and_its_forks(scripted, model):
    scripted.stock(STOCK)
    assert model.embedded == []
    scripted.recall("first")
    scripted.remember("tea", "The shop sells coffee.")
    scripted.recall("second")
    scripted.remember("tea", STOCK["tea"])
    undoing.fork(scripted.session, scripted.name, f"{scripted.name}-fork")
    assert Shelf(scripted.session, f"{scripted.name}-fork").names("tea") == ["tea", "hours"]
    passages = [text for text in model.embedded if ":" in text]
    assert len(passages) == len(set(passages)) == 3


def test_secrets_in_a_query_are_not_sent(scripted, model):
    scripted.stock(STOCK)
    scripted.recall("tea for sk-0123456789abcdefghijklmn")
    assert "tea for [redacted]" in model.embedded


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda text: Answer(f"cannot embed {text}", status=503), "ServiceUnavailableError"),
        (partial(bag_of_words, dimensions=7), "size 7"),
        (lambda text: [], "no vectors"),
        (lambda text: [float("nan")] * 64, "not finite"),
    ],
)
def test_full_text_answers_when_the_embedder_fails(scripted, model, cli, fault, cause):
    scripted.stock(STOCK)
    scripted.recall("tea")
    elsewhere = unindexed(scripted.session)
    model.embedding = fault
    scripted.remember("cake", "The shop sells cake.")
    result = scripted.recall("cake")
    assert [hit.name for hit in result.hits] == ["cake"]
    (warning,) = result.warnings
    assert cause in warning
    assert "cake" not in warning
    assert "Warning: Only full text" in cli.run("recall", scripted.name, "cake").err
    assert unindexed(scripted.session) == elsewhere + 1
    model.embedding = bag_of_words
    assert scripted.recall("cake").warnings == []
    assert unindexed(scripted.session) == elsewhere


def test_items_of_the_wrong_size_wait_while_the_rest_are_searched(scripted, model):
    scripted.stock(STOCK)
    scripted.recall("tea")
    model.embedding = lambda text: bag_of_words(text, 7 if ":" in text else 64)
    scripted.remember("cake", "The shop sells cake.")
    result = scripted.recall("cake")
    assert {hit.name for hit in result.hits} == {"cake", *STOCK}
    assert "size 7" in result.warnings[0]
    assert scripted.unindexed() == 1


@pytest.mark.parametrize(
    ("embedder", "dimensions"), [("small", 8), ("scripted", 3072), ("x", 4096)]
)
def test_reindexing_follows_a_changed_embedder(scripted, using, model, cli, embedder, dimensions):
    scripted.stock(STOCK)
    scripted.recall("tea")
    model.embedding = lambda text: bag_of_words(text.replace("chai", "tea"), dimensions)
    changed = using(f"openai/{embedder}")
    result = cli.run("reindex", changed.name)
    assert (result.status, result.err) == (0, "indexed 0 of 2\nindexed 2 of 2\n")
    assert (changed.space().dimensions, changed.unindexed()) == (dimensions, 0)
    recalled = changed.recall("chai", k=1)
    assert ([hit.name for hit in recalled.hits], recalled.warnings) == (["tea"], [])


def test_old_decisions_replay_after_the_embedder_changes(scripted, using, model, cli):
    desk = Desk(scripted.session, scripted.name)
    desk.limit(50)
    desk.refund(20)
    model.embedding = lambda text: bag_of_words(text, 3072)
    using("openai/larger")
    assert cli("reindex", scripted.name)["indexed"] == 1
    embedded = len(model.embedded)

    assert cli("replay", scripted.name, "--all")["identical"] == 1
    assert len(model.embedded) == embedded


def test_reindexing_needs_no_embedder(using, cli):
    shelf = using("none")
    shelf.stock(STOCK)
    assert cli("reindex", shelf.name) == {"embedder": "none", "indexed": 2, "unindexed": 0}


def test_reindexing_says_why_it_stopped_and_resumes(scripted, model, cli):
    scripted.stock({f"n{i}": f"note {i}" for i in range(indexing.BATCH + 2)})
    last = f"note {indexing.BATCH + 1}"
    model.embedding = lambda text: Answer(status=401) if last in text else bag_of_words(text)
    result = cli.run("reindex", scripted.name)
    assert result.status == 2
    assert "stopped with 2 left" in result.err
    assert "AuthenticationError" in result.err
    model.embedding = bag_of_words
    assert cli("reindex", scripted.name)["indexed"] == 2


def test_the_agent_works_while_it_is_reindexed(scripted, model, cli):
    scripted.stock({f"n{i}": f"note {i}" for i in range(100)} | {"tea": STOCK["tea"]})
    reached, release = threading.Event(), threading.Event()

    def stalling(text):
        if text == "n0: note 0":
            reached.set()
            release.wait(60)
        return bag_of_words(text)

    model.embedding = stalling
    assert cli("reindex", scripted.name, "--no-wait")["unindexed"] == 101
    assert reached.wait(60)
    scripted.remember("cake", "The shop sells cake.")
    assert scripted.names("cake", k=1) == ["cake"]
    release.set()
    settle(scripted)
    assert scripted.unindexed() == 0


def test_a_large_backlog_is_left_to_the_workers(scripted, cli):
    scripted.stock({"first": "marmot"} | {f"n{i}": f"note {i}" for i in range(INLINE + 20)})
    events = len(cli.log(scripted.name))
    result = scripted.recall("marmot", k=1)
    assert result.hits[0].name == "first"
    assert "The workers are embedding them" in result.warnings[0]
    settle(scripted)
    assert (scripted.unindexed(), len(cli.log(scripted.name))) == (0, events)


def test_writers_find_their_own_items_at_once(scripted, owner):
    scripted.stock(STOCK)

    def write_and_recall(number):
        scripted.remember(f"n{number}", f"ticket T-{number}")
        return scripted.names(f"T-{number}", k=1)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_recall, range(20))) == [[f"n{n}"] for n in range(20)]
    settle(scripted)
    assert index_rows(owner, scripted.name) == (22, 0, 22)


@pytest.mark.slow
def test_a_crowded_graph_still_yields_k_hits_under_filters(scripted, model, owner):
    def embedding(text):
        """Near one pole or the other, with few enough dimensions to be quick."""
        noise = np.array(bag_of_words(text, 8))
        return (noise + (-20 if "far" in text else 20)).tolist()

    model.embedding = embedding
    early = scripted.stock({f"e{i}": f"far early{i}" for i in range(10)})
    scripted.stock({f"c{i}": f"close{i}" for i in range(nearest.EXACT_LIMIT)})
    scripted.stock({f"r{i}": f"far rule{i}" for i in range(10)}, "rule")
    scripted.remember("own", "private", subject="A")
    reindex(scripted.session, scripted.name)
    space = scripted.space()
    assert (space.graph, space.has_unlinked) == (384, False)
    other = Shelf(scripted.session, f"{scripted.name}-other")
    other.stock({f"o{i}": f"far other{i}" for i in range(10)})

    assert sorted(other.names("query", k=10)) == [f"o{i}" for i in range(10)]
    assert sorted(scripted.names("query", k=10, at=early)) == [f"e{i}" for i in range(10)]
    assert sorted(scripted.names("query", k=10, kind="rule")) == [f"r{i}" for i in range(10)]
    assert len(scripted.names("far away", k=15, kind="note")) == 15
    everything = scripted.names("query", k=10_000)
    assert len(everything) == nearest.EXACT_LIMIT + 20
    assert scripted.names("query", k=10) == everything[:10]
    model.embedding = lambda text: embedding("own: private")
    assert scripted.names("query", k=1, subject="A") == ["own"]
    assert "own" not in scripted.names("query", k=50, subject="B")


def test_the_index_holds_no_word_and_erasure_empties_it(scripted, owner):
    scripted.remember("word", "The word is marmot.", subject="customer-41")
    fork = Shelf(scripted.session, f"{scripted.name}-fork")
    undoing.fork(scripted.session, scripted.name, fork.name)
    for shelf in (scripted, fork):
        assert shelf.names("marmot", subject="customer-41") == ["word"]
    for table in SEARCH_TABLES:
        rows = repr(owner.execute(f"SELECT * FROM {table.fullname}").fetchall())
        assert "marmot" not in rows
        assert "customer-41" not in rows
    owner.execute("ANALYZE search_terms, search_vectors")
    sampled = owner.execute("SELECT attname FROM pg_stats WHERE tablename LIKE 'search%'")
    assert not {"terms", "vector", "digest"} & {column for (column,) in sampled}

    erasure.erase_subject(scripted.session, scripted.name, "customer-41", erasure.EraseOptions())
    for shelf in (scripted, fork):
        assert shelf.names("marmot", subject="customer-41", at=1) == []
        assert index_rows(owner, shelf.name) == (0, 0, 0)
        assert shelf.unindexed() == 0


def test_an_indexer_in_flight_does_not_write_erased_content_back(scripted, model, owner):
    scripted.remember("word", "The word is marmot.", subject="A")

    def erasing(text):
        if "marmot" in text:
            erasure.erase_subject(scripted.session, scripted.name, "A", erasure.EraseOptions())
        return bag_of_words(text)

    model.embedding = erasing
    result = scripted.recall("word", subject="A")
    assert "word: The word is marmot." in model.embedded
    assert (result.hits, result.warnings) == ([], [])
    assert index_rows(owner, scripted.name) == (0, 0, 0)
