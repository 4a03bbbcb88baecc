"""The learner of skills: put a failure down to one skill and rewrite it, or discover a new one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.adoption import Restraints
from minutebook.memory.items import Revision
from minutebook.memory.model import Model
from minutebook.memory.skills import upkeep
from minutebook.memory.skills.gates import Precedent
from minutebook.memory.skills.skill import SKILL, Skill
from minutebook.memory.skills.writer import Attribution, Failure, Refusal, Writer
from minutebook.projections import skills
from minutebook.projections.memory import Memory
from minutebook.workers.learning import Context, Draft, Gate, Learner, Round, registry
from minutebook.workers.skills import precedents
from minutebook.workers.skills.gates import TaskGate, TestGate


@dataclass(frozen=True)
class SkillContext(Context):
    used: Sequence[Revision]
    """The skills that the failed attempt used, as they now read. Or the two to merge."""
    failure: Failure | None = None
    retest: Precedent | None = None
    """The failed task, if a skill that it used has been rewritten since and may now solve it."""
    names: Sequence[str] = ()
    """Of the whole library, which a new skill must not take."""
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
            pair = [
                r for position in self.merge for r in library.values() if r.position == position
            ]
            return SkillContext((), self.merge, pair) if len(pair) == len(self.merge) else None
        failures = memory.log.unerased((round_.lesson.evidence or round_.pending)[:1])
        if not (failures and round_.config.model):
            return None
        outcome = memory.log.get(failures[0], OutcomeReported)
        event, (_, made) = outcome.event, precedents.attempt(memory, outcome)
        opened = [position for position in (made.used if made else [event.revision]) if position]
        then = {revision.position: revision.key for revision in memory.written(opened)}
        used = [library[then[p]] for p in dict.fromkeys(opened) if then.get(p) in library]
        outdated = any(revision.position not in opened for revision in used)
        retest = precedents.precedent(memory, outcome) if outdated else None
        if outdated and retest is None:
            return Draft("The skill has changed since.", evidence=[outcome.position])
        quoted = (*used, *(r for rejection in round_.rejections for r in rejection.written))
        reasons = (rejection.record.position for rejection in round_.rejections)
        return SkillContext(
            evidence=[outcome.position],
            sources={outcome.position, *reasons, *(revision.position for revision in quoted)},
            used=used,
            failure=Failure(
                event.query,
                event.expected,
                event.note,
                *((made.answer, made.steps) if made else ()),
            ),
            retest=None if round_.rejections else retest,
            names=[revision.item.name for revision in library.values()],
            restraints=memory.restraints(),
        )

    def propose(self, round_: Round, context: SkillContext, model: Model) -> Draft:
        writer, failure = Writer(model), context.failure
        if failure is None:
            return _merge(writer if round_.config.model else None, *context.used)
        if (
            context.retest
            and precedents.solve(round_.work, model, context.used[-1], context.retest).after
        ):
            return Draft("The skill has been rewritten since, and now solves the task.")
        found = _attribute(writer, round_, context, failure)
        at_fault = [
            r for r in context.used if (found.attribution, found.skill) == ("item", r.item.name)
        ]
        draft = Draft(found.reasoning, attribution=found.attribution, blamed=at_fault)
        if found.attribution == "transient":
            return draft
        if at_fault and context.restraints.stop([at_fault[0].key]):
            return replace(draft, reasoning=f"{found.reasoning} The skill is pinned or paused.")
        refusals = [
            Refusal(one.reason, Skill.of(one.written[0].item) if one.written else None)
            for one in round_.rejections
        ]
        if at_fault:
            edit = writer.rewrite(failure, Skill.of(at_fault[0].item), refusals)
        else:
            edit = writer.discover(failure, context.names, refusals)
        return replace(
            draft,
            reasoning=f"{found.reasoning} {edit.reasoning}".strip(),
            write=[edit.skill.item()],
            derived_from=[revision.position for revision in at_fault],
            repair=bool(at_fault),
        )

    def gates(self) -> Sequence[Gate]:
        return [TestGate(), TaskGate()]


def _attribute(
    writer: Writer, round_: Round, context: SkillContext, failure: Failure
) -> Attribution:
    """A later round keeps to what the first found."""
    for tried in (revision for one in round_.rejections for revision in one.written):
        names = [used.item.name for used in context.used if used.key == tried.key]
        return Attribution(attribution="item" if names else "gap", skill=next(iter(names), None))
    if not context.used:
        return Attribution(attribution="gap", reasoning="No skill fitted.")
    found = writer.attribute(failure, [Skill.of(revision.item) for revision in context.used])
    hopeless = [r.item.name for r in context.used if upkeep.is_beyond_repair(r.stats)]
    if found.attribution == "item" and found.skill in hopeless:
        reasoning = f"{found.reasoning} Its success rate has stayed low, so it is not patched."
        return Attribution(attribution="gap", reasoning=reasoning)
    return found


def _merge(writer: Writer | None, kept: Revision, gone: Revision) -> Draft:
    """With no writer, the skill that stays must stand in for both as it is."""
    skill, reasoning = Skill.of(kept.item), f"{gone.item.name} duplicates {kept.item.name}."
    if writer:
        edit = writer.merge(skill, Skill.of(gone.item))
        skill, reasoning = edit.skill, edit.reasoning
    return Draft(reasoning, [skill.item()], [gone], derived_from=[kept.position, gone.position])
