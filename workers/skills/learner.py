"""The learner of skills: attribute a failure to one skill and rewrite it, or discover a new one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.adoption import Restraints
from minutebook.memory.items import Revision
from minutebook.memory.model import Model
from minutebook.memory.skills import upkeep
from minutebook.memory.skills.past_tasks import PastTask
from minutebook.memory.skills.skill import SKILL, Skill
from minutebook.memory.skills.writer import Attribution, Writer
from minutebook.projections import skills
from minutebook.projections.memory import Memory
from minutebook.workers.learning import Context, Draft, Gate, Learner, Round, registry
from minutebook.workers.learning.quotation import QuotationGate
from minutebook.workers.skills import past_tasks
from minutebook.workers.skills.gates import TaskGate, TestGate


@dataclass(frozen=True)
class SkillContext(Context):
    used: Sequence[Revision]
    """The skills that the failed attempt used, as they now read. Or the two to merge."""
    failure: PastTask | None = None
    retest: bool = False
    """Whether a skill that it used has been rewritten since, and may now solve the task."""
    names: Sequence[str] = ()
    """The names in the library, which a new skill must not take."""
    restraints: Restraints = field(default_factory=Restraints)


@dataclass(frozen=True)
class SkillLearner(Learner[SkillContext]):
    name: ClassVar[str] = registry.SKILLS
    kind: ClassVar[str] = SKILL
    needs_model: ClassVar[bool] = False

    merge: tuple[int, ...] = ()
    """In place of a failure: the revision to keep, and the duplicate to merge into it."""

    def context(self, round_: Round, memory: Memory) -> SkillContext | Draft | None:
        library = {r.key: r for r in skills.library(memory, round_.base)}
        if self.merge:
            pair = [r for wanted in self.merge for r in library.values() if r.position == wanted]
            return SkillContext((), self.merge, pair) if len(pair) == len(self.merge) else None
        oldest = memory.log.unerased((round_.lesson.evidence or round_.pending)[:1])
        if not (oldest and round_.config.model):
            return None
        failure = past_tasks.read(memory, memory.log.get(oldest[0], OutcomeReported))
        opened = failure.result.used if failure.result else [failure.outcome.revision or 0]
        then = {revision.position: revision.key for revision in memory.written(opened)}
        used = [library[then[p]] for p in dict.fromkeys(opened) if then.get(p) in library]
        if then and not used:
            return Draft("The skill has been retired or merged since.", evidence=oldest)
        if (path := failure.outcome.attachment) and not Path(path).is_file():
            return Draft("The task's attachment is gone, so it cannot be tried.", evidence=oldest)
        outdated = any(revision.position not in opened for revision in used)
        if outdated and failure.outcome.expected is None:
            return Draft("The skill has changed since.", evidence=oldest)
        quoted = (*used, *(r for rejection in round_.rejections for r in rejection.written))
        reasons = (rejection.record.position for rejection in round_.rejections)
        return SkillContext(
            evidence=oldest,
            sources={*oldest, *reasons, *(revision.position for revision in quoted)},
            used=used,
            failure=failure,
            retest=outdated and not round_.rejections,
            names=[revision.item.name for revision in library.values()],
            restraints=memory.restraints(),
        )

    def propose(self, round_: Round, context: SkillContext, model: Model) -> Draft:
        refused = [Skill.of(r.item) for last in round_.rejections[-1:] for r in last.written]
        writer = Writer(model, [one.reason for one in round_.rejections], *refused)
        if (failure := context.failure) is None:
            return _merge(writer if round_.config.model else None, *context.used)
        if context.retest and past_tasks.solve(round_.work, model, context.used[-1], failure).after:
            return Draft("The skill has been rewritten since, and now solves the task.")
        found = _attribute(writer, round_, context.used, failure)
        name = found.skill if found.attribution == "item" else None
        blamed = [revision for revision in context.used if revision.item.name == name]
        draft = Draft(found.reasoning, attribution=found.attribution, blamed=blamed)
        if found.attribution == "transient":
            return draft
        if blamed and context.restraints.blocks([blamed[0].key]):
            return replace(draft, reasoning=f"{found.reasoning} The skill is pinned or paused.")
        if blamed:
            skill, reasoning = writer.rewrite(failure, Skill.of(blamed[0].item))
        else:
            skill, reasoning = writer.discover(failure, context.names)
        return replace(
            draft,
            reasoning=f"{found.reasoning} {reasoning}".strip(),
            write=[skill.item()],
            derived_from=[revision.position for revision in blamed],
            repair=bool(blamed),
        )

    def gates(self) -> Sequence[Gate]:
        return [QuotationGate(), TestGate(), TaskGate()]


def _attribute(
    writer: Writer, round_: Round, used: Sequence[Revision], failure: PastTask
) -> Attribution:
    """Attribute a failure to a skill, a gap or chance. Later rounds keep to the first finding."""
    for tried in (revision for one in round_.rejections for revision in one.written):
        name = next((r.item.name for r in used if r.key == tried.key), None)
        return Attribution(attribution="item" if name else "gap", skill=name)
    if not used:
        return Attribution(attribution="gap", reasoning="No skill fitted.")
    found = writer.attribute(failure, [Skill.of(revision.item) for revision in used])
    hopeless = [r.item.name for r in used if upkeep.is_beyond_repair(r.stats)]
    if found.attribution == "item" and found.skill in hopeless:
        reasoning = f"{found.reasoning} Its success rate has stayed low, so it is not patched."
        return Attribution(attribution="gap", reasoning=reasoning)
    return found


def _merge(writer: Writer | None, kept: Revision, gone: Revision) -> Draft:
    """Merge two skills. With no writer, the one that stays must stand in for both as it is."""
    skill, reasoning = Skill.of(kept.item), f"{gone.item.name} duplicates {kept.item.name}."
    if writer:
        skill, reasoning = writer.merge(skill, Skill.of(gone.item))
    return Draft(reasoning, [skill.item()], [gone], derived_from=[kept.position, gone.position])
