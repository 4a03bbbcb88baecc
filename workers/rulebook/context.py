"""Gathers what a proposer of rules is shown."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace

from minutebook.events.types.learning import ProposalMade
from minutebook.memory.rulebook.checking import selection
from minutebook.memory.rulebook.evidence import BATCH, Evidence
from minutebook.memory.rulebook.proposer import EXECUTABLE, Brief, FailedDraft
from minutebook.memory.sandbox import Sandbox
from minutebook.projections import counterexamples
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import evidence, rulebooks, tools
from minutebook.projections.rulebook.rulebooks import StoredRulebook
from minutebook.workers.learning import registry
from minutebook.workers.learning.lessons import Lesson
from minutebook.workers.learning.protocols import Context, Rejection
from minutebook.workers.rulebook import impasses

_MAX_CITED = 1000


@dataclass(frozen=True)
class RuleContext(Context):
    """Its `evidence` is the transitions that the rulebook in force misses."""

    brief: Brief
    edition: StoredRulebook
    log_size: int


def gather(
    memory: Memory, sandbox: Sandbox, lesson: Lesson, member: int, version: int
) -> RuleContext:
    size = memory.log.size()
    edition = rulebooks.at(memory, version, member)
    first = rulebooks.at(memory, version) if member > 1 else StoredRulebook()
    epoch = evidence.epoch_start(memory.log, size)
    rejections = [Rejection.read(memory, failed) for failed in lesson.failed_rounds]
    drafts = [_drafted(memory, rejection) for rejection in rejections]
    executables = [edition.source, *(draft.source for draft in drafts if draft.source)]
    shown = selection.select(sandbox, executables, _batches(memory, size), _share(lesson))
    misses = dict(zip(executables, shown.misses, strict=True))
    attempts = tuple(
        FailedDraft(
            rejection.reason,
            draft.rulebook if draft.rules else None,
            misses[draft.source] if draft.source else (),
        )
        for rejection, draft in zip(rejections, drafts, strict=True)
    )
    sources = {revision.position for one in (edition, first, *drafts) for revision in one.revisions}
    sources.update(rejection.record.position for rejection in rejections)
    named = zip(edition.rulebook.rules, edition.rules, strict=True)
    episodes = shown.evidence.episodes
    if lesson.config.model and (opening := evidence.opening(memory.log, size)):
        episodes += (opening,)
    queued = counterexamples.queues(memory).get(registry.RULES, ())
    brief = Brief(
        edition.rulebook,
        replace(shown.evidence, episodes=episodes),
        misses[edition.source],
        attempts,
        member=member,
        others=first.rulebook.rules,
        inherited=frozenset(rule.name for rule, revision in named if revision.position < epoch),
        partial=shown.partial,
        impasse=impasses.latest(memory.log, queued, member),
    )
    cited = [miss.transition.position for miss in brief.misses[:_MAX_CITED]]
    cited += [brief.impasse.position] if brief.impasse and lesson.config.model else []
    return RuleContext(cited, sources if lesson.config.model else (), brief, edition, size)


def _batches(memory: Memory, end: int) -> Iterable[Evidence]:
    if tools.is_world(memory):
        return [tools.evidence(memory.log, end)]
    return evidence.batches(memory.log, evidence.admitted(memory.log, end))


def _drafted(memory: Memory, rejection: Rejection) -> StoredRulebook:
    """Return the whole rulebook that a failed round would have put in force."""
    if any(revision.item.kind == EXECUTABLE for revision in rejection.written):
        assert rejection.record.cause is not None
        return rulebooks.proposed(
            memory, memory.log.get(rejection.record.cause, ProposalMade).event
        )
    return rulebooks.drafted(memory, tuple(revision.position for revision in rejection.written))


def _share(lesson: Lesson) -> int:
    """Return how much evidence to select. The inducer's last round gets all of it."""
    last = len(lesson.failed_rounds) + 1 >= lesson.config.rounds
    return sys.maxsize if last and not lesson.config.model else BATCH
