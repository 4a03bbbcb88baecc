"""A process that has cached memory answers as one that has not, whatever happens meanwhile."""

import os
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from operator import itemgetter
from random import Random
from unittest.mock import patch

import numpy as np
import pytest
import sqlalchemy as sa
from cachetools import LRUCache

from minutebook.daemon.service.control import erasure, items, undoing
from minutebook.daemon.service.search.embedding import EmbeddedQuery
from minutebook.events.storage.statements import Statement
from minutebook.projections.search import blocks, cache, catalogs, checking, entries, spaces, tables
from minutebook.projections.search.state import read_state
from minutebook.projections.store import Store
from tests.support.recalling import Shelf
from tests.support.scripted_model import Answer, bag_of_words

WORDS = ["tea", "cake", "bread", "jam", "milk", "rice", "soup", "salt", "plum", "fig"]


@contextmanager
def another_process(size=cache.MAX_BYTES):
    """Set this process's cache aside, so that it learns nothing of what happens meanwhile."""
    with (
        patch.object(cache, "_entries", LRUCache(size, itemgetter(1))) as kept,
        patch.object(cache, "MAX_BYTES", size),
    ):
        yield kept


def shortlisted(shelf, query, **options):
    with another_process(), patch.object(catalogs.CatalogReader, "at", return_value=None):
        return shelf.recall(query, **options)


@pytest.fixture
def work(monkeypatch):
    """Count the statements that are run, and the entries that are read from the index."""
    counts, run, read = Counter(), Statement.__call__, entries.read

    def running(*arguments, **parameters):
        counts["statements"] += 1
        return run(*arguments, **parameters)

    def reading(memory, space, subjects, revisions):
        counts["entries"] += len(revisions)
        return read(memory, space, subjects, revisions)

    monkeypatch.setattr(Statement, "__call__", running)
    monkeypatch.setattr(entries, "read", reading)
    return counts


def test_a_cached_recall_runs_one_statement_and_a_change_reads_one_entry(using, work):
    shelf = using("none")
    shelf.stock({word: f"We sell {word}." for word in WORDS})
    shelf.recall("tea")
    work.clear()
    assert shelf.names("tea") == ["tea"]
    assert work == Counter(statements=1)
    shelf.remember("tea", "We sell green tea.")
    work.clear()
    assert shelf.texts("tea") == ["We sell green tea."]
    assert work["entries"] == 1


def test_a_catalog_follows_any_history_as_a_shortlist_does(scripted, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_ROWS", 3)
    random, shelf = Random(0), scripted
    version = shelf.stock({word: f"We sell {word}." for word in WORDS})
    for step in range(24):
        subject, name = random.choice([None, None, "ann", "bob"]), random.choice(WORDS)
        with another_process():
            if step % 8 == 7:
                back = undoing.UndoOptions("Back.")
                undoing.rollback(shelf.session, shelf.name, version - 4, back)
                version += 1
            else:
                text = f"{step} " + " ".join(random.sample(WORDS, 3))
                kind = random.choice(["note", "rule"])
                version = shelf.remember(name, text, kind=kind, subject=subject)
            if step % 8 == 3:
                version = items.retire(
                    shelf.session, shelf.name, name, "Gone.", kind=kind, subject=subject
                ).version
        query = " ".join(random.sample(WORDS, 2))
        at = random.choice([None, None, random.randint(1, version)])
        options = {"k": 50, "subject": random.choice([None, "ann", "bob"]), "at": at}
        assert shelf.recall(query, **options) == shortlisted(shelf, query, **options)


@pytest.mark.parametrize("in_force", [True, False])
def test_an_erasure_elsewhere_reaches_the_cache_of_an_agent_and_its_fork(using, in_force):
    shelf = using("none")
    shelf.remember("word", "The word is marmot.", subject="ann")
    if not in_force:
        items.retire(shelf.session, shelf.name, "word", "Gone.", subject="ann")
    fork = Shelf(shelf.session, f"{shelf.name}-fork")
    undoing.fork(shelf.session, shelf.name, fork.name)
    with another_process() as kept:
        for one in (shelf, fork):
            assert one.names("marmot", subject="ann", at=1) == ["word"]
        with another_process():
            erasure.erase_subject(shelf.session, shelf.name, "ann", erasure.EraseOptions())
        assert "marmot" in repr(dict(kept))
        for one in (shelf, fork):
            assert one.names("marmot", subject="ann", at=1) == []
        assert "marmot" not in repr(dict(kept))


def test_vectors_that_come_late_are_used(scripted, model):
    scripted.stock({"tea": "We sell tea."})
    scripted.recall("tea")
    model.embedding = lambda text: Answer(status=401) if ":" in text else bag_of_words(text)
    scripted.remember("cake", "We sell cake.")
    assert scripted.names("tea") == ["tea"]
    model.embedding = bag_of_words
    with another_process():
        expected = scripted.recall("tea")
    assert len(expected.hits) == 2
    assert scripted.recall("tea") == expected


def test_a_large_memory_is_read_a_page_at_a_time_from_the_second_recall(using, monkeypatch, work):
    monkeypatch.setattr(catalogs, "PAGE", 10)
    shelf = using("none")
    shelf.stock({f"n{number}": f"ticket{number}" for number in range(25)})
    read = []
    for _ in range(5):
        work.clear()
        assert shelf.names("ticket7", k=1) == ["n7"]
        read.append(work["entries"])
    assert read == [1, 1 + 10, 1 + 10, 5, 0]  # Until it is whole, one more for the shortlist.


def test_no_page_is_read_for_a_past_version_that_it_would_not_complete(using, monkeypatch, work):
    monkeypatch.setattr(catalogs, "PAGE", 10)
    shelf = using("none")
    past = shelf.stock({f"n{number}": f"ticket{number}" for number in range(35)})
    shelf.remember("tea", "We sell tea.")
    shelf.recall("tea")
    shelf.recall("tea")
    work.clear()
    assert shelf.names("ticket7", at=past) == ["n7"]
    assert work["entries"] == 1


def test_a_page_that_waits_for_its_vectors_is_not_read_again_and_again(scripted, monkeypatch):
    monkeypatch.setattr(catalogs, "PAGE", 10)
    scripted.stock({"tea": "We sell tea."})
    scripted.recall("tea")
    scripted.stock({f"n{number}": f"ticket T-{number}" for number in range(25)})
    reader = catalogs.CatalogReader
    with (
        patch.object(EmbeddedQuery, "advance"),
        patch.object(reader, "entries", autospec=True, side_effect=reader.entries) as read,
    ):
        for _ in range(4):
            assert scripted.names("T-24", k=1) == ["n24"]
    assert [len(call.args[1]) for call in read.call_args_list] == [10]
    for _ in range(3):
        scripted.recall("tea")
    with patch("minutebook.projections.search.shortlist.best", side_effect=AssertionError):
        assert scripted.names("T-24", k=1) == ["n24"]


def lose_the_index_after(shelf, version):
    """Do as a crash does to the index's last commits, which did not wait for the disk."""
    store = shelf.session.store
    with store.reading(store.find(shelf.name)) as memory:
        agent, last = memory.agent.id, memory.version_event(version).position
        terms, marks = tables.terms, tables.spaces
        memory.connection.execute(
            sa.delete(terms).where(terms.c.agent == agent, terms.c.revision > last)
        )
        memory.connection.execute(
            sa.update(marks).where(marks.c.agent == agent).values(version=version)
        )


@pytest.mark.parametrize("before", [(Store, "writing"), (EmbeddedQuery, "advance")])
def test_what_a_crash_takes_from_the_index_during_a_recall_is_indexed_again(using, before):
    shelf, real = using("none"), getattr(*before)
    durable = shelf.remember("tea", "We sell tea.")
    shelf.remember("jam", "We sell jam.")
    shelf.recall("jam")
    shelf.remember("fig", "We sell figs.")

    def crash_first(*arguments):
        if crashing.call_count == 1:
            lose_the_index_after(shelf, durable)
        return real(*arguments)

    with another_process():  # A restart changes the stamp.
        with patch.object(*before, autospec=True, side_effect=crash_first) as crashing:
            shelf.recall("jam")
        assert sorted(shelf.names("sell")) == ["fig", "jam", "tea"]


def test_a_stamp_does_not_come_back_when_a_space_is_discarded(scripted):
    scripted.stock({"tea": "We sell tea."})
    scripted.recall("tea")
    store, stamps = scripted.session.store, []
    for discarding in (False, True):
        checking.repair(store, store.find(scripted.name))
        with scripted.session.writing(scripted.name) as tx:
            if discarding:
                spaces.discard(tx, scripted.space())
            stamps.append(read_state(tx, "none", "tea", None).stamp)
    assert stamps[0] != stamps[1]


def test_a_search_that_an_erasure_overtook_leaves_nothing_in_the_cache(using):
    shelf = using("none")
    shelf.remember("tea", "We sell tea.")
    agent = shelf.session.store.find(shelf.name)
    with another_process() as kept:
        overtaken = cache.Cache(agent, "before")
        cache.Cache(agent, "after")
        overtaken.put(1, "marmot", 6)
        assert "marmot" not in repr(dict(kept))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_process_can_use_the_cache_that_a_thread_was_using(using):
    shelf = using("none")
    shelf.remember("tea", "We sell tea.")
    agent = shelf.session.store.find(shelf.name)
    cache._lock.acquire()
    (thread := threading.Timer(0.05, cache._lock.release)).start()
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(5)
            cache.Cache(agent, "stamp")
        finally:
            os._exit(0)
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_a_memory_that_outgrows_the_cache_is_still_searched(scripted):
    scripted.stock({f"n{number}": f"ticket T-{number}" for number in range(40)})
    with another_process(size=8_000) as kept:
        for number in range(10):
            assert scripted.names(f"T-{number}", k=1) == [f"n{number}"]
        assert 0 < kept.currsize <= 8_000


def talk(random, turns):
    """Return texts whose subject drifts: each shares most of its words with the one before."""
    words = ["".join(random.choices("bcdfgklmnp", k=7)) for _ in range(turns + 6)]
    return [" ".join(words[turn : turn + 6]) for turn in range(turns)]


@pytest.mark.parametrize("ordered", [True, False])
def test_neighbours_count_only_where_order_matters_and_only_within_a_subject(
    scripted, model, ordered
):
    def embedding(text):
        """The odd ones out are near to nothing."""
        vector = np.array(bag_of_words(text))
        return np.append(vector * ("odd" not in text), "odd" in text).tolist()

    model.embedding = embedding
    random = Random(0)
    texts = talk(random, 80)
    if not ordered:
        random.shuffle(texts)
    scripted.stock({f"n{turn}": text for turn, text in enumerate(texts[:40])})
    scripted.remember("question", "Where do marmots sleep?")
    scripted.remember("private", "An odd remark.", subject="ann")
    scripted.remember("answer", "In odd burrows.")
    scripted.stock({f"n{turn}": text for turn, text in enumerate(texts[40:], 40)})

    options = {"k": 100, "subject": "ann"}
    recalled = scripted.recall("where do marmots sleep", **options)

    scores = {hit.name: hit.score for hit in recalled.hits}
    assert recalled.hits[0].name == "question"
    assert scores["private"] == 0
    assert scores["answer"] == pytest.approx(scores["question"] / 2 * ordered, abs=1e-5)
    assert shortlisted(scripted, "where do marmots sleep", **options).hits[:9] == recalled.hits[:9]
