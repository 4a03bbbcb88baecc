"""Chooses what the proposer is shown of the feedback, and what is kept back for the gate."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.handling import GOOD, DecisionOpened, FeedbackGiven
from minutebook.events.types.learning import ProposalMade, ReflectionFailed, VerdictGiven
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.feedback import transient
from minutebook.memory.feedback.reflection import Brief
from minutebook.memory.items import MACHINERY, Item, Revision
from minutebook.projections import decisions, feedback, proposals
from minutebook.projections.memory import Memory
from minutebook.workers.feedback.lesson import Lesson

_MOST_BAD, _MOST_GOOD, _MOST_ASIDE = 8, 4, 10
_RECENT = 20


@dataclass(frozen=True, slots=True)
class Case:
    feedback: int
    record: DecisionRecord
    sources: frozenset[int]
    """The events whose text the record holds."""


@dataclass(frozen=True, slots=True)
class Briefing:
    brief: Brief
    bad: tuple[int, ...]
    good: tuple[int, ...]
    sources: frozenset[int]


@dataclass(frozen=True, slots=True)
class Triage:
    """The bad feedback that waits, sorted by what is to be done with it."""

    cases: list[Case]
    void: list[int]
    """Erased, quarantined, or followed by later feedback."""
    excused: dict[int, str]
    """Put down to a tool's passing failure."""


def case_of(memory: Memory, given: Record[FeedbackGiven]) -> Case | None:
    assert given.cause is not None
    opened = memory.log.get(given.cause, DecisionOpened)
    course = decisions.course(memory.log, opened.position)
    record = decisions.record_of(memory.log, opened, course)
    if record.erased or course.feedback is None or course.feedback.erased:
        return None
    parts = (opened, *course.calls.values(), course.closed, course.feedback)
    return Case(given.position, record, frozenset(part.position for part in parts if part))


def triage(memory: Memory) -> Triage:
    pending = feedback.unconsidered(memory)[: 2 * _MOST_BAD]
    standing = feedback.standing(memory.log, first=min(pending, default=1))
    found = [case_of(memory, given) for given in standing if given.position in pending]
    cases = sorted(filter(None, found), key=lambda case: case.feedback)
    excused = {}
    if any(transient.unrecovered(case.record) for case in cases):
        latest = islice(memory.log.scan(DecisionOpened, backwards=True), _RECENT)
        recent = [decisions.record_of(memory.log, opened) for opened in latest]
        for case in cases:
            if call := transient.excuse(case.record, recent):
                excused[case.feedback] = f"step {call.ordinal} of {case.record.id}"
    void = sorted(set(pending).difference(case.feedback for case in cases))
    return Triage([case for case in cases if case.feedback not in excused], void, excused)


def gather(
    memory: Memory, version: int, lesson: Lesson, cases: list[Case], gated: bool
) -> Briefing:
    """With a gate to come, a third of the bad cases and half of the good ones are kept back."""
    bad = [case for n, case in enumerate(cases) if not (gated and n % 3 == 2)][:_MOST_BAD]
    bad = [case for case in cases if case.feedback in lesson.shown] or bad
    standing = islice(feedback.standing(memory.log), 10 * _RECENT)
    well = [given for given in standing if given.event.score >= GOOD]
    chosen = [given for given in well if given.position in lesson.shown]
    chosen = chosen if lesson.shown else (well[1::2] if gated else well)[:_MOST_GOOD]
    good = [case for given in chosen if (case := case_of(memory, given))]

    restraints, shown = memory.restraints(), [*bad, *good]
    subjects = {None, *(case.record.subject for case in shown)}
    items = _bearing_on(memory, version, shown, subjects)
    free = [r for r in items if r.item.data is None and not restraints.stop([r.key])]
    waiting = _written_by(memory, proposals.waiting(memory)[-_MOST_ASIDE:], subjects)
    undone = _text_items(memory.written(sorted(restraints.barred)[-_MOST_ASIDE:]), subjects)
    setbacks = [_setback(memory, position) for position in lesson.setbacks]
    brief = Brief(
        bad=[case.record for case in bad],
        good=[case.record for case in good],
        items=free,
        fixed=_items(revision for revision in items if revision not in free),
        waiting=_items(waiting),
        undone=_items(undone),
        setbacks=setbacks,
    )
    sources = {position for case in shown for position in case.sources}.union(
        lesson.setbacks, (revision.position for revision in (*items, *waiting, *undone))
    )
    bad_ones, good_ones = (tuple(case.feedback for case in side) for side in (bad, good))
    return Briefing(brief, bad_ones, good_ones, frozenset(sources))


def _bearing_on(
    memory: Memory, version: int, cases: list[Case], subjects: set[str | None]
) -> list[Revision]:
    """What the decisions recalled, as it now reads, and what memory has gained since."""
    used = {revision for case in cases for call in case.record.calls for revision in call.used}
    oldest = min(case.record.version for case in cases)
    newer = list(memory.touched(max(oldest, version - _RECENT), version))[: 2 * _RECENT]
    keys = {*(revision.key for revision in memory.written(used)), *newer}
    found = _text_items(memory.contents(memory.states(version, keys).values()), subjects)
    return sorted(found, key=lambda revision: revision.item.name)


def _written_by(memory: Memory, positions: list[int], subjects: set[str | None]) -> list[Revision]:
    made = memory.log.many(positions, ProposalMade, facts_only=True)
    return _text_items(memory.contents(c for one in made for c in one.event.changes), subjects)


def _text_items(revisions: list[Revision], subjects: set[str | None]) -> list[Revision]:
    return [r for r in revisions if r.item.kind not in MACHINERY and r.item.subject in subjects]


def _items(revisions: Iterable[Revision]) -> list[Item]:
    return [revision.item for revision in revisions]


def _setback(memory: Memory, position: int) -> str:
    record = memory.log.get(position, Event)
    match record.event:
        case VerdictGiven(reason=reason) if record.cause:
            tried = _written_by(memory, [record.cause], {None})
            texts = "".join(f"\n- {r.item.name}: {r.item.text}" for r in tried)
            return f"You wrote:{texts}\nRerunning past decisions refused it: {reason}"
        case ReflectionFailed(error=error):
            return f"Your reply could not be used: {error}"
    raise TypeError(f"{record.event.type_name} is no setback")
