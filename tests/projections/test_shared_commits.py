"""Writers that race share a commit, and none is failed, reordered or answered early by another."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from minutebook.events.errors import DatabaseError, ErasedError, MinutebookError
from minutebook.events.storage import database
from minutebook.events.types import Event
from minutebook.events.types.control import EpochOpened, ItemPinned, ItemUnpinned, LearningPaused
from minutebook.events.types.learning import ReflectionFailed
from minutebook.ops.embedded.processes import wait_until
from minutebook.projections.folding.fold import Mark
from minutebook.projections.store import Store
from minutebook.projections.writing.queue import queue_of

WAITING = "SELECT pid FROM pg_stat_activity WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"


@pytest.fixture
def store(session):
    return session.store


@pytest.fixture
def agent(store, name):
    return store.find_or_create(name, "test")


@pytest.fixture
def elsewhere(installation):
    """A store that shares no queue with the first, as in another process."""
    engine = database.connect(installation.database_url())
    yield Store(engine)
    engine.dispose()


@pytest.fixture
def threads():
    with ThreadPoolExecutor(12) as pool:
        yield pool


def noting(text, **options):
    return lambda tx: tx.append(EpochOpened(reason=text), **options)


def logged(store, agent):
    with store.reading(agent) as memory:
        return list(memory.log.scan(Event, first=2))


def blocks_a_write(owner):
    owner.execute("SELECT pg_stat_clear_snapshot()")
    return owner.execute(WAITING).fetchone()


@contextmanager
def held_up(store, agent, owner, threads):
    """Keep a first write waiting in the database. Yield a function that queues more behind it."""
    queue = queue_of(store.engine, agent)

    def enqueue(work):
        count = len(queue._writes._open.items)
        future = threads.submit(store.write_optimistically, agent, "test", work)
        assert wait_until(lambda: len(queue._writes._open.items) > count, 30)
        return future

    with owner.transaction():
        owner.execute("SELECT FROM minutebook.heads WHERE agent = %s FOR UPDATE", [agent.id])
        enqueue.first = threads.submit(store.write_optimistically, agent, "test", noting("first"))
        assert wait_until(lambda: blocks_a_write(owner), 30)
        yield enqueue


def test_queued_writes_commit_together_in_order_and_only_then_return(store, agent, owner, threads):
    with held_up(store, agent, owner, threads) as enqueue:
        futures = [enqueue(noting(str(number))) for number in range(5)]
        assert not any(future.done() for future in futures)
        assert logged(store, agent) == []
    assert [future.result().position for future in futures] == [3, 4, 5, 6, 7]
    assert [record.event.reason for record in logged(store, agent)] == ["first", *"01234"]
    commits = "SELECT DISTINCT xmin::text FROM minutebook.events WHERE agent = %s AND position > 2"
    assert len(owner.execute(commits, [agent.id]).fetchall()) == 1


def test_a_write_that_the_database_refuses_fails_alone(store, agent, owner, threads):
    with held_up(store, agent, owner, threads) as enqueue:
        good, bad, other = map(enqueue, (noting("a"), noting("b", cause=-1), noting("c")))
    with pytest.raises(sa.exc.IntegrityError):
        bad.result()
    assert {good.result().position, other.result().position} == {3, 4}
    assert sorted(record.event.reason for record in logged(store, agent)) == ["a", "c", "first"]


def test_a_write_that_cannot_be_encoded_fails_alone(store, agent, owner, threads):
    with held_up(store, agent, owner, threads) as enqueue:
        good, bad = map(enqueue, (noting("a"), noting("b", cause=2**70)))
    assert good.result().position == 3
    with pytest.raises(MinutebookError, match="cannot be stored"):
        bad.result()


def test_a_callers_timeout_reaches_it_and_does_not_repeat_the_write(store, agent, owner, threads):
    def time_out(*_):
        owner.execute("COMMIT")
        assert wait_until(lambda: logged(store, agent), 30)
        raise TimeoutError

    def interrupt():
        wait_until(lambda: blocks_a_write(owner), 30)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    owner.execute("BEGIN")
    owner.execute("SELECT FROM minutebook.heads WHERE agent = %s FOR UPDATE", [agent.id])
    previous = signal.signal(signal.SIGUSR1, time_out)
    try:
        threads.submit(interrupt)
        with pytest.raises(TimeoutError):
            store.write_optimistically(agent, "test", noting("once"))
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert len(logged(store, agent)) == 1


def test_a_cut_connection_fails_only_the_write_that_was_on_it(store, agent, owner, threads):
    with held_up(store, agent, owner, threads) as enqueue:
        later = enqueue(noting("later"))
        owner.execute(f"SELECT pg_terminate_backend(pid) FROM ({WAITING}) AS waiting")
        with pytest.raises(DatabaseError):
            enqueue.first.result()
    assert later.result().position == 2


def test_a_locked_agent_delays_no_other(store, agent, name, owner, threads):
    other = store.find_or_create(f"{name}-other", "test")
    with held_up(store, agent, owner, threads):
        assert store.write_optimistically(other, "test", noting("free")).position == 2


def test_racing_threads_and_processes_each_get_the_positions_that_they_wrote_down(
    store, elsewhere, name, threads, cli
):
    agents = [store.find_or_create(f"{name}-{number}", "test") for number in range(2)]

    def write(number):
        def work(tx):
            first = tx.append(LearningPaused(reason=str(number)), subject=f"person {number % 3}")
            tx.append(ReflectionFailed(error=str(number), sources=(first.position,)))
            tx.append((ItemPinned if number % 5 else ItemUnpinned)(key="k"))
            return first

        agent = agents[number % 2]
        return (store if number % 7 else elsewhere).write_optimistically(agent, "test", work)

    firsts = list(threads.map(write, range(120)))
    for place, agent in enumerate(agents):
        events = {record.position: record.event for record in logged(store, agent)}
        assert len(events) == 180
        for first in firsts[place::2]:
            echo = ReflectionFailed(error=first.event.reason, sources=(first.position,))
            assert (events[first.position], events[first.position + 1]) == (first.event, echo)
        assert cli("verify", agent.name)["ok"]
        assert cli("rebuild", agent.name, "--check")["ok"]


def test_what_a_process_remembers_does_not_outlive_an_erasure(store, elsewhere, agent, name, cli):
    def write(work):
        return elsewhere.write_optimistically(agent, "test", work)

    source = write(noting("marmot", subject="ann")).position
    cli("erase", name, "--subject", "ann")
    with pytest.raises(ErasedError):
        write(lambda tx: tx.append(ReflectionFailed(error="marmot", sources=(source,))))
    again = write(noting("vole", subject="ann")).position
    cli("erase", name, "--subject", "ann")
    with store.reading(agent) as memory:
        assert memory.log.get(again, EpochOpened).erased


def test_work_that_appends_nothing_gets_no_stale_answer(store, elsewhere, agent):
    def caused(tx):
        return [record.position for record in tx.event_group(1)]

    def pinned(tx):
        return tx.cached("pinned", lambda memory: memory.marked(Mark.PINNED))

    assert [store.write_optimistically(agent, "test", w) for w in (caused, pinned)] == [[1], []]
    with elsewhere.writing(agent, "test") as tx:
        tx.append(ItemPinned(key="k"), cause=1)
    assert store.write_optimistically(agent, "test", pinned) == ["k"]
    assert store.write_optimistically(agent, "test", caused) == [1, 2]


def test_large_bodies_in_one_statement_share_their_parts(store, agent, name, owner, cli):
    text = ". ".join(hex(7**n % 2**64) for n in range(1000))

    def parts():
        query = "SELECT count(*) FROM minutebook.parts WHERE agent = %s"
        return owner.execute(query, [agent.id]).fetchone()[0]

    store.write_optimistically(agent, "test", lambda tx: [noting(text)(tx), noting(text)(tx)])
    stored = parts()
    store.write_optimistically(agent, "test", noting(text))
    assert 1 < stored == parts()
    assert [record.event.reason for record in logged(store, agent)] == [text] * 3
    assert cli("verify", name)["ok"]
