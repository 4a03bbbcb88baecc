"""Counterexamples, and each learner's queue of the failures that it has yet to answer.

A failure is bad feedback, a skill's failed outcome, a wrong answer or a missed prediction. It stays
in a queue until a lesson closes it, so a proposal that is lost leaves it to be tried again.
"""

from collections.abc import Collection, Hashable, Sequence

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import CounterexampleFound
from minutebook.events.types.handling import FailuresClosed, Scoring
from minutebook.events.types.skills import OutcomeReported
from minutebook.events.types.tools import ToolObserved
from minutebook.projections.folding.fold import Mark
from minutebook.projections.memory import Memory
from minutebook.projections.quarantine import quarantined
from minutebook.projections.store import Transaction


def record(
    tx: Transaction, failure: int, version: int, summary: str, learners: Collection[str] = ()
) -> Record[CounterexampleFound]:
    """Record a failure of some version of memory, and add it to the learners' queues."""
    found = CounterexampleFound(
        version=version,
        match="wrong",
        learners=tuple(sorted(learners)),
        summary=summary,
        sources=(failure,),
    )
    return tx.append(found, cause=failure)


def queues(memory: Memory) -> dict[str, list[int]]:
    """Return the positions of the failures in each learner's queue, oldest first."""
    found: dict[str, list[int]] = {}
    for target in memory.marked(Mark.QUEUED):
        learner, _, position = target.rpartition(":")
        found.setdefault(learner, []).append(int(position))
    return {learner: sorted(positions) for learner, positions in found.items()}


def close(tx: Transaction, learner: str, failures: Collection[int], *, cause: int) -> bool:
    """Take failures out of a learner's queue. Return whether any was in it."""
    queued = queues(tx).get(learner, ()) if failures else ()
    if closed := tuple(position for position in queued if position in failures):
        tx.append(FailuresClosed(learner=learner, positions=closed), cause=cause)
    return bool(closed)


def invalid(memory: Memory, failures: Sequence[int]) -> list[int]:
    """Return the failures that are erased, in quarantine, or replaced by a later report."""
    if not failures:
        return []
    log, held = memory.log, quarantined(memory.log)
    reports, unerased = log.many(failures, Event, facts_only=True), set(log.unerased(failures))
    outdated = replaced(log, reports)
    return [
        report.position
        for report in reports
        if report.position not in unerased
        or ranges.contains(held, report.position)
        or report.position in outdated
    ]


def replaced(log: Log, reports: Sequence[Record[Event]]) -> set[int]:
    """Return the positions of the reports, such as scores, that a later one has replaced."""
    latest = {
        _topic(later): later.position
        for later in log.caused_by({r.cause for r in reports if r.cause}, Event, facts_only=True)
        if not (isinstance(later.event, Scoring) and later.event.overruled)
    }
    return {
        one.position for one in reports if latest.get(_topic(one), one.position) != one.position
    }


def _topic(report: Record[Event]) -> Hashable:
    """Return what a report is about. Of the reports on one topic, only the latest counts."""
    if isinstance(report.event, ToolObserved):
        return report.position
    skill = report.event.key if isinstance(report.event, OutcomeReported) else None
    return report.cause, type(report.event), skill
