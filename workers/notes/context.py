"""Chooses what the proposer of notes is shown of the feedback, and what is kept for the gate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from minutebook.events.encoding import encode
from minutebook.events.types.handling import GOOD, DecisionOpened
from minutebook.events.types.learning import VerdictGiven
from minutebook.memory.feedback import transient
from minutebook.memory.feedback.reflection import Brief
from minutebook.memory.items import INTERNAL_KINDS, Item, Revision
from minutebook.projections import decisions, feedback, proposals
from minutebook.projections.feedback import ScoredDecision
from minutebook.projections.memory import Memory
from minutebook.workers import handlers
from minutebook.workers.learning import Context, Draft, Round
from minutebook.workers.learning.protocols import Rejection

_MAX_BAD, _MAX_GOOD = 16, 8
"""How many decisions the proposer is shown, if they are short."""
_CHARACTERS_EACH = 2000
"""The average size allowed. Fewer long decisions are shown, down to a quarter as many."""
_MAX_LISTED = 10
"""How many waiting proposals it is shown, and how many items that were undone."""
_MAX_NEW_ITEMS = 40
_RECENT = 20
"""How many decisions, or versions, count as recent."""
_FEEDBACK_SEARCHED = 200


@dataclass(frozen=True)
class NoteContext(Context):
    brief: Brief
    retirement: Draft | None = None
    """The retirement of a note that keeps hurting, which needs no model."""


def gather(round_: Round, memory: Memory) -> NoteContext | Draft:
    """Build the proposer's brief. If a worker can rerun decisions, a third of the bad ones and
    half of the good ones are held out for the gate.
    """
    again = [position for position in round_.lesson.evidence if position in round_.pending]
    wanted = again or round_.pending[: 2 * _MAX_BAD]
    bad = feedback.scored(memory.log, wanted)
    if erased := set(wanted).difference(one.position for one in bad):
        return Draft("The decisions that were scored have been erased.", evidence=sorted(erased))
    if draft := _transient_draft(memory, bad):
        return draft
    gated = handlers.can_rerun(memory)
    if not again:
        bad = _fitting([one for n, one in enumerate(bad, 1) if n % 3 or not gated], _MAX_BAD)
    good = [] if round_.lesson.limit else _good(memory, round_.rejections, gated)

    restraints, shown = memory.restraints(), [*bad, *good]
    subjects = {None, *(one.record.subject for one in shown)}
    items = _relevant_items(memory, round_.base, shown, subjects)
    free = [r for r in items if r.item.data is None and not restraints.blocks([r.key])]
    proposed = (c for one in proposals.waiting(memory)[-_MAX_LISTED:] for c in one.event.changes)
    waiting = _visible(memory.contents(proposed), subjects)
    undone = _visible(memory.written(sorted(restraints.barred)[-_MAX_LISTED:]), subjects)
    tried = [_visible(rejection.written, subjects) for rejection in round_.rejections]
    brief = Brief(
        bad=[one.record for one in bad],
        good=[one.record for one in good],
        items=free,
        fixed=_items(revision for revision in items if revision not in free),
        waiting=_items(waiting),
        undone=_items(undone),
        rejected=[
            (_items(written), rejection.reason)
            for written, rejection in zip(tried, round_.rejections, strict=True)
        ],
    )
    quoted = (*items, *waiting, *undone, *(revision for written in tried for revision in written))
    sources = {position for one in shown for position in one.sources}.union(
        (revision.position for revision in quoted),
        (rejection.record.position for rejection in round_.rejections),
    )
    return NoteContext([one.position for one in bad], sources, brief)


def _transient_draft(memory: Memory, bad: Sequence[ScoredDecision]) -> Draft | None:
    """Return an empty draft for the first failure that a tool's transient fault explains."""
    if not any(transient.unrecovered(one.record) for one in bad):
        return None
    latest = islice(memory.log.scan(DecisionOpened, backwards=True), _RECENT)
    recent = [decisions.record_of(memory.log, opened) for opened in latest]
    for one in bad:
        if call := transient.explanation(one.record, recent):
            step = f"step {call.ordinal} of {one.record.id}"
            reasoning = (
                f"A call failed in a way that passes ({step}), so there is nothing to learn."
            )
            return Draft(reasoning, attribution="transient", evidence=[one.position])
    return None


def _good(memory: Memory, rejections: Sequence[Rejection], gated: bool) -> list[ScoredDecision]:
    """Return recent good decisions, and those that the last round's draft broke.

    A few breaks among many fixes are probably wrong labels, which would only mislead.
    """
    verdicts = [r.record.event for r in rejections if isinstance(r.record.event, VerdictGiven)]
    cases = verdicts[-1].cases if verdicts else ()
    broken = [case.feedback for case in cases if case.before and case.after is False]
    if 4 * len(broken) < sum(case.before is False and case.after is True for case in cases):
        broken = []
    latest = islice(feedback.effective(memory.log), _FEEDBACK_SEARCHED)
    good = [given.position for given in latest if given.event.score >= GOOD]
    recent = [one for one in (good[1::2] if gated else good) if one not in broken]
    return [
        decision
        for positions in (broken, recent)
        for decision in _fitting(feedback.scored(memory.log, positions[:_MAX_GOOD]), _MAX_GOOD)
    ]


def _fitting(scored: Sequence[ScoredDecision], most: int) -> list[ScoredDecision]:
    """Return as many of the first decisions as there is room for."""
    records = (one.record for one in scored)
    sizes = accumulate(len(encode([r.input, [c.reply for c in r.calls]])) for r in records)
    fit = sum(size <= most * _CHARACTERS_EACH for size in sizes)
    return list(scored[: min(most, max(fit, most // 4))])


def _relevant_items(
    memory: Memory, version: int, shown: Sequence[ScoredDecision], subjects: set[str | None]
) -> list[Revision]:
    """Return what the decisions recalled, as it now reads, and what memory has gained since."""
    used = {revision for one in shown for call in one.record.calls for revision in call.used}
    oldest = min(one.record.version for one in shown)
    newer = list(memory.touched(max(oldest, version - _RECENT), version))[:_MAX_NEW_ITEMS]
    keys = {*(revision.key for revision in memory.written(used)), *newer}
    found = _visible(memory.contents(memory.states(version, keys).values()), subjects)
    return sorted(found, key=lambda revision: revision.item.name)


def _visible(revisions: Iterable[Revision], subjects: set[str | None]) -> list[Revision]:
    """Keep the items that a recall for one of these subjects could find."""
    return [
        r
        for r in revisions
        if r.item.kind not in INTERNAL_KINDS and any(map(r.item.is_for, subjects))
    ]


def _items(revisions: Iterable[Revision]) -> list[Item]:
    return [revision.item for revision in revisions]
