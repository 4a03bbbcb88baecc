"""The log keeps what it is given, in order, and no role can change it."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.daemon.files.spool import Spool
from minutebook.daemon.service.rulebooks import transitions
from minutebook.events.encoding import encode
from minutebook.events.errors import DatabaseError, ErasedError
from minutebook.events.subjects import tokens
from minutebook.events.types import TYPES, Event
from minutebook.events.types.acting import EpisodeEnded, EpisodeStarted, TransitionLogged
from minutebook.events.types.control import LearningPaused
from minutebook.events.types.learning import ModelCalled, ReflectionFailed
from minutebook.ops.embedded.processes import wait_until
from tests.support.odd_values import ODD, ODD_TEXT

CHANGES = [
    statement.format(f"minutebook.{table}")
    for table in ("events", "bodies")
    for statement in ("UPDATE {} SET agent = agent", "DELETE FROM {}", "TRUNCATE {}")
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(st.characters()), inner),
    max_leaves=8,
)


def through_the_log(pupil, event, **options):
    with pupil.writing() as tx:
        position = tx.append(event, **options).position
    with pupil.reading() as memory:
        return memory.log.get(position, Event)


def subjects_of(pupil, position):
    with pupil.reading() as memory:
        return set(next(memory.log.stored(None, position)).body.subjects)


@pytest.mark.parametrize("key", ODD, ids=ascii)
def test_an_odd_value_is_read_back_the_same(pupil, cli, name, key):
    record = through_the_log(pupil, EpisodeStarted(seed=0, observation={key: [ODD[key]]}))
    assert repr(record.event.observation) == repr({key: [ODD[key]]})
    assert cli("verify", name)["ok"]


def test_odd_values_survive_in_typed_fields_and_in_facts(pupil):
    messages = ({"role": "user", "content": ODD_TEXT},)
    call = ModelCalled(purpose="judge", finish="stop", seconds=0, messages=messages, reply=ODD_TEXT)
    ended = EpisodeEnded(won=False, reward=float("nan"), actions=2**63, mispredictions=0)
    for event in (call, ended):
        assert repr(through_the_log(pupil, event).event) == repr(event)


@settings(max_examples=60)
@given(JSON)
def test_any_json_is_read_back_the_same(pupil, value):
    record = through_the_log(pupil, EpisodeStarted(seed=0, observation=value))
    assert encode(record.event.observation) == encode(value)


def test_a_large_body_is_stored_compressed(pupil):
    grid = [[0] * 100] * 100
    record = through_the_log(pupil, EpisodeStarted(seed=0, observation=grid))
    with pupil.reading() as memory:
        stored = next(memory.log.stored(None, record.position))
    assert record.event.observation == grid
    assert len(stored.body.data) < len(encode(grid)) / 50


def test_the_database_and_python_agree_on_leaf_hashes(pupil):
    with pupil.session.store.writing(pupil.agent, "user:zoë") as tx:
        tx.append(LearningPaused(reason="Why not."), cause=1)
        events = list(tx.log.stored())
    assert [stored.leaf_hash for stored in events] == [s.envelope.leaf_hash() for s in events]


@pytest.mark.parametrize("cls", TYPES.values(), ids=TYPES.keys())
def test_every_type_can_be_read_without_its_body(cls):
    assert not [name for name in cls.body_fields if cls.model_fields[name].is_required()]


def test_a_tailing_reader_misses_nothing_behind_a_stalled_writer(pupil, owner):
    def tail(after):
        with pupil.reading() as memory:
            return [(r.position, r.event.reason) for r in memory.log.scan(Event, first=after + 1)]

    def someone_waits_for(pid):
        query = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
        return owner.execute(query, [pid]).fetchone()

    def in_another_process():
        with pupil.reading():  # A thread that has a connection does not wait for its turn.
            return through_the_log(pupil, LearningPaused(reason="B"))

    with ThreadPoolExecutor() as pool, pupil.writing() as stalled:
        stalled.append(LearningPaused(reason="A"))
        pid = stalled.connection.scalar(sa.func.pg_backend_pid().select())
        second = pool.submit(in_another_process)
        assert wait_until(lambda: someone_waits_for(pid), 30)
        assert tail(after=1) == []
    assert second.result().position == 3
    assert tail(after=1) == [(2, "A"), (3, "B")]


def test_a_writer_that_gives_up_leaves_no_gap(pupil):
    def give_up():
        with pupil.writing() as tx:
            tx.append(LearningPaused())
            raise InterruptedError

    with pytest.raises(InterruptedError):
        give_up()
    assert through_the_log(pupil, LearningPaused()).position == 2


def test_writers_at_once_make_one_dense_log_that_reads_both_ways(pupil):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: through_the_log(pupil, LearningPaused()), range(149)))
    with pupil.reading() as memory:
        records = list(memory.log.scan(Event))
        assert list(memory.log.scan(Event, backwards=True)) == records[::-1]
    assert [record.position for record in records] == list(range(1, 151))
    assert records == sorted(records, key=lambda record: record.time)


@pytest.mark.parametrize("statement", CHANGES)
def test_the_application_has_no_right_to_change_the_log(session, statement):
    refused = pytest.raises(DatabaseError, match="permission denied")
    with session.store.engine.connect() as connection, refused:
        connection.exec_driver_sql(statement)


@pytest.mark.parametrize("statement", CHANGES)
def test_triggers_stop_the_owner_too(session, installation, statement):
    refused = pytest.raises(psycopg.errors.InsufficientPrivilege, match="append-only")
    url = installation.database_url()
    with psycopg.connect(url) as connection, refused, connection.transaction(force_rollback=True):
        connection.execute(statement)


def test_an_event_inherits_the_subjects_of_its_sources_and_passes_them_on(pupil):
    ann, bob, _ = (
        through_the_log(pupil, LearningPaused(), subject=who).position
        for who in ("ann", "bob", "cat")
    )
    prompt = through_the_log(pupil, ReflectionFailed(sources=(ann, bob))).position
    reply = through_the_log(pupil, ReflectionFailed(sources=(prompt,))).position
    with pupil.reading() as memory:
        both = {tokens(memory.connection, pupil.agent.family, who)[0] for who in ("ann", "bob")}
    assert subjects_of(pupil, prompt) == subjects_of(pupil, reply) == both


def test_text_cannot_be_written_back_from_a_source_that_is_gone(pupil, owner):
    source = through_the_log(pupil, LearningPaused(reason="marmot"), subject="ann").position
    owner.execute("DELETE FROM bodies WHERE agent = %s", [pupil.agent.id])
    with pytest.raises(ErasedError, match=f"position {source}"):
        through_the_log(pupil, ReflectionFailed(error="marmot", sources=(source,)))


def test_odd_values_survive_an_ingest(session, pupil, cli, name):
    rows = [{"before": 0, "action": "go", "after": value} for value in ODD.values()]
    transitions.ingest(session, name, Spool(rows))
    stored = [event.after for event in pupil.events(TransitionLogged)]
    assert encode(stored) == encode(list(ODD.values()))
    assert cli("verify", name)["ok"]


def test_an_integer_that_could_not_be_read_back_is_refused(pupil):
    with pytest.raises(ValueError, match="digits"), pupil.writing() as tx:
        tx.append(TransitionLogged(outcome="playing", after=10**5000))
