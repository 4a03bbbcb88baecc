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

_MOST_BAD, _MOST_GOOD = 8, 4
"""How many decisions the proposer is shown."""
_MOST_ASIDE = 10
"""How many waiting proposals it is shown, and how many items that were undone."""
_MOST_NEW_ITEMS = 40
_RECENT = 20
"""How many decisions, or versions, count as recent."""
_FEEDBACK_SEARCHED = 200


@dataclass(frozen=True, slots=True)
class Case:
    """A decision with feedback."""

    feedback: int
    """The feedback's position."""
    record: DecisionRecord
    sources: frozenset[int]
    """The events whose text the record holds."""


@dataclass(frozen=True, slots=True)
class Briefing:
    brief: Brief
    bad: tuple[int, ...]
    good: tuple[int, ...]
    """Both are the positions of feedback that the brief holds."""
    sources: frozenset[int]


@dataclass(frozen=True, slots=True)
class Triage:
    """The bad feedback that waits, sorted by what is to be done with it."""

    cases: list[Case]
    void: list[int]
    """Erased, quarantined, or followed by later feedback."""
    excused: dict[int, str]
    """Put down to a tool's transient failure."""


def case_of(memory: Memory, given: Record[FeedbackGiven]) -> Case | None:
    """None if the decision or its feedback is erased."""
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
    memory: Memory, version: int, lesson: Lesson, cases: list[Case], *, gated: bool
) -> Briefing:
    """With a gate to come, a third of the bad cases and half of the good ones are kept back.

    A second try is shown what the first was.
    """
    bad, good = _bad_shown(lesson, cases, gated), _good_shown(memory, lesson, gated)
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
    return Briefing(
        brief,
        bad=tuple(case.feedback for case in bad),
        good=tuple(case.feedback for case in good),
        sources=frozenset(sources),
    )


def _bad_shown(lesson: Lesson, cases: list[Case], gated: bool) -> list[Case]:
    if again := [case for case in cases if case.feedback in lesson.shown]:
        return again
    return [case for n, case in enumerate(cases, 1) if n % 3 or not gated][:_MOST_BAD]


def _good_shown(memory: Memory, lesson: Lesson, gated: bool) -> list[Case]:
    latest = islice(feedback.standing(memory.log), _FEEDBACK_SEARCHED)
    good = [given for given in latest if given.event.score >= GOOD]
    if lesson.shown:
        chosen = [given for given in good if given.position in lesson.shown]
    else:
        chosen = (good[1::2] if gated else good)[:_MOST_GOOD]
    return [case for given in chosen if (case := case_of(memory, given))]


def _bearing_on(
    memory: Memory, version: int, cases: list[Case], subjects: set[str | None]
) -> list[Revision]:
    """What the decisions recalled, as it now reads, and what memory has gained since."""
    used = {revision for case in cases for call in case.record.calls for revision in call.used}
    oldest = min(case.record.version for case in cases)
    newer = list(memory.touched(max(oldest, version - _RECENT), version))[:_MOST_NEW_ITEMS]
    keys = {*(revision.key for revision in memory.written(used)), *newer}
    found = _text_items(memory.contents(memory.states(version, keys).values()), subjects)
    return sorted(found, key=lambda revision: revision.item.name)


def _written_by(memory: Memory, positions: list[int], subjects: set[str | None]) -> list[Revision]:
    made = memory.log.many(positions, ProposalMade, facts_only=True)
    return _text_items(memory.contents(c for one in made for c in one.event.changes), subjects)


def _text_items(revisions: list[Revision], subjects: set[str | None]) -> list[Revision]:
    return [
        r for r in revisions if r.item.kind not in MACHINERY and any(map(r.item.is_for, subjects))
    ]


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
