"""An attempt takes no lock, and must come to the same as a transaction that does."""

import pytest

from minutebook.events.errors import ErasedError
from minutebook.events.types.control import LearningPaused, PolicySet
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.learning import ReflectionFailed
from minutebook.projections.folding.fold import Mark
from minutebook.projections.store import OptimisticWriter, Transaction

KEYED = DecisionOpened(version=0, code=None, key_hash="k", input="A refund?")
FIRST_READS = {
    "a thread": lambda tx: tx.event_group(1),
    "a thread that is not there": lambda tx: tx.event_group(2),
    "the log": lambda tx: tx.log.size(),
    "a projection": lambda tx: tx.version(),
}


def attempted(
    session, name, event, meanwhile=lambda: None, read=lambda tx: tx.event_group(2), **options
):
    """Return the record, and the sorts of writer that were tried."""
    tried = []

    def work(tx):
        tried.append(type(tx))
        if isinstance(tx, OptimisticWriter):
            read(tx)
            meanwhile()
        return tx.append(event, **options)

    return session.write_optimistically(name, work), tried


def test_it_appends_and_folds_in_one_statement(session, pupil, name, cli):
    record, tried = attempted(session, name, KEYED)
    assert (record.position, tried) == (2, [OptimisticWriter])
    with pupil.reading() as memory:
        assert memory.marked(Mark.KEYED) == ["k:2"]
    assert cli("verify", name)["ok"]


@pytest.mark.parametrize("appends", [0, 1])
@pytest.mark.parametrize("read", FIRST_READS.values(), ids=FIRST_READS)
def test_it_gives_way_to_whoever_held_the_lock_and_leaves_no_trace(
    session, pupil, name, appends, read
):
    def rival():
        with pupil.writing() as tx:
            for _ in range(appends):
                tx.append(LearningPaused())

    record, tried = attempted(session, name, KEYED, rival, read)
    assert (record.position, tried) == (2 + appends, [OptimisticWriter, Transaction])
    with pupil.reading() as memory:
        assert memory.marked(Mark.KEYED) == [f"k:{record.position}"]


def test_events_that_name_each_other_commit_together_with_a_new_subject(session, pupil, name, cli):
    def work(tx):
        first = tx.append(KEYED, subject="ann")
        echo = ReflectionFailed(error="marmot", sources=(first.position,))
        return type(tx), first, tx.append(echo, cause=first.position)

    writer, first, second = session.write_optimistically(name, work)
    assert (writer, first.position, second.position) == (OptimisticWriter, 2, 3)
    with pupil.reading() as memory:
        assert memory.marked(Mark.KEYED) == ["k:2"]
        assert [r.time for r in memory.event_group(2)] == [first.time, second.time]
    assert cli("verify", name)["ok"]
    cli("erase", name, "--subject", "ann")
    assert pupil.events(ReflectionFailed) == [ReflectionFailed(sources=(2,))]


def test_text_that_is_erased_after_it_was_read_is_not_written_back(session, pupil, name, cli):
    with pupil.writing() as tx:
        source = tx.append(LearningPaused(reason="marmot"), subject="ann").position
    echo = ReflectionFailed(error="marmot", sources=(source,))
    with pytest.raises(ErasedError):
        attempted(session, name, echo, lambda: cli("erase", name, "--subject", "ann"))
    assert not pupil.events(ReflectionFailed)


def test_what_takes_several_statements_takes_the_lock(session, pupil, name, cli):
    event = PolicySet(policy="approve")
    assert attempted(session, name, event)[1] == [OptimisticWriter, Transaction]
    assert pupil.events(type(event)) == [event]
    assert cli("verify", name)["ok"]
    assert cli("rebuild", name, "--check")["ok"]
