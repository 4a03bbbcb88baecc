"""Gathers what a proposer is told, and chooses the proposer."""

import sys
from dataclasses import dataclass

from minutebook.events.log import Log
from minutebook.events.types import Event
from minutebook.events.types.learning import CompileAttempted, ReflectionFailed, VerdictGiven
from minutebook.memory.rulebook.checking import selection
from minutebook.memory.rulebook.evidence import BATCH
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.llm import ModelProposer
from minutebook.memory.rulebook.proposer import Attempt, Brief, Proposer
from minutebook.projections.rulebook import evidence, rulebooks
from minutebook.projections.rulebook.rulebooks import Edition
from minutebook.workers.metering import MeteredModel
from minutebook.workers.rulebook.lesson import Lesson
from minutebook.workers.work import Work


@dataclass(frozen=True, slots=True)
class Briefing:
    brief: Brief
    edition: Edition
    seen: int
    sources: frozenset[int]
    """The events whose text the brief holds, evidence aside."""


def gather(work: Work, lesson: Lesson, version: int) -> Briefing:
    with work.reading() as memory:
        seen = memory.log.size()
        edition = rulebooks.at(memory, version, lesson.member)
        first = rulebooks.at(memory, version) if lesson.member > 1 else Edition()
        epoch = evidence.epoch_start(memory.log, seen)
        drafts = [rulebooks.drafted(memory, s.rules, s.executable) for s in lesson.setbacks]
        feedback = [_feedback(memory.log, setback.feedback) for setback in lesson.setbacks]
        executables = [edition.source, *(draft.source for draft in drafts if draft.source)]
        batches = evidence.batches(memory.log, evidence.admitted(memory.log, seen))
        shown = selection.select(work.worker.sandbox, executables, batches, _share(lesson))
    misses = dict(zip(executables, shown.misses, strict=True))
    attempts = tuple(
        Attempt(
            text,
            draft.rulebook if draft.rules else None,
            misses[draft.source] if draft.source else (),
        )
        for text, draft in zip(feedback, drafts, strict=True)
    )
    sources = {revision.position for one in (edition, first, *drafts) for revision in one.revisions}
    sources.update(setback.feedback for setback in lesson.setbacks)
    named = zip(edition.rulebook.rules, edition.rules, strict=True)
    brief = Brief(
        edition.rulebook,
        shown.evidence,
        misses[edition.source],
        attempts,
        member=lesson.member,
        others=first.rulebook.rules,
        inherited=frozenset(rule.name for rule, revision in named if revision.position < epoch),
        partial=shown.partial,
    )
    return Briefing(brief, edition, seen, frozenset(sources))


def _share(lesson: Lesson) -> int:
    """The inducer's last round gets all the evidence, so that a selection never stops it."""
    return BATCH if lesson.terms.model or lesson.retries_left > 0 else sys.maxsize


def proposer(work: Work, lesson: Lesson, sources: frozenset[int]) -> tuple[Proposer, list[int]]:
    """Return the proposer, and a list that will gain the position of each model call it makes."""
    if lesson.terms.model is None:
        return Inducer(), []
    meter = MeteredModel(work, lesson.terms.model, sources)
    return ModelProposer(meter), meter.calls


def _feedback(log: Log, position: int) -> str:
    match log.get(position, Event).event:
        case VerdictGiven(gate=gate, reason=reason):
            return f"The {gate} gate refused it. {reason}"
        case ReflectionFailed(error=error) | CompileAttempted(error=error):
            return f"The reply could not be used: {error}"
        case other:
            raise TypeError(f"{other.type_name} carries no feedback")
