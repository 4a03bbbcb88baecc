"""The job that answers a failure: put it down to one skill and rewrite that, or discover one."""

from dataclasses import dataclass
from typing import Literal

from minutebook.events.errors import ErasedError
from minutebook.events.types import Event
from minutebook.events.types.learning import (
    ProposalMade,
    ReflectionFailed,
    ReflectionMade,
    VerdictGiven,
)
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.items import Revision
from minutebook.memory.replies import ReplyError
from minutebook.memory.skills import upkeep
from minutebook.memory.skills.skill import Skill
from minutebook.memory.skills.writer import Attribution, Draft, Failure, Setback, Writer
from minutebook.projections import proposals, skills
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.metering import MeteredModel
from minutebook.workers.skills import briefing
from minutebook.workers.skills.lesson import CHECK, WRITE, Lesson
from minutebook.workers.work import Work


@dataclass(frozen=True)
class _Brief:
    base: int
    outcome: int
    """The position of the failure."""
    failure: Failure
    used: list[Revision]
    """The skills that the attempt used, if they are still in force. Or the one already blamed."""
    outdated: bool
    """One of them has been rewritten or retired since."""
    names: list[str]
    """Of the whole library, which a new skill must not take."""
    setbacks: list[Setback]
    sources: set[int]


def reflect(work: Work) -> None:
    lesson = Lesson.model_validate(work.job.payload)
    assert lesson.model is not None
    assert lesson.failure is not None
    with work.reading() as memory:
        brief, restraints = _brief(memory, lesson, lesson.failure), memory.restraints()
    if brief.outdated or restraints.stop(()):
        reason = "The skill has changed since." if brief.outdated else "Learning is paused."
        _keep(work, ReflectionMade(choice="keep", base=brief.base, reasoning=reason))
        return

    meter = MeteredModel(work, lesson.model, brief.sources)
    writer = Writer(meter)
    try:
        found = _attribute(writer, brief, lesson)
        blamed = _blamed(brief, found)
        stopped = blamed is not None and restraints.stop([blamed.key])
        if found.attribution == "transient" or stopped:
            remark = "The skill is pinned or paused." if stopped else ""
            _keep(work, _reflection("keep", brief, found, remark, meter))
            return
        attributed = {"attributed": True, "blamed": blamed and blamed.position}
        lesson = lesson.model_copy(update=attributed)
        draft = _draft(writer, brief, blamed)
    except ReplyError as error:
        with work.finishing() as tx:
            failed = ReflectionFailed(error=str(error), sources=tuple(meter.calls))
            try_again(work, tx, lesson, tx.append(failed, cause=brief.outcome).position)
        return

    made = _reflection("repair" if blamed else "revise", brief, found, draft.reasoning, meter)
    with work.finishing() as tx:
        work.then(tx, CHECK, _propose(tx, brief, made, draft.skill), lesson)


def try_again(work: Work, tx: Transaction, lesson: Lesson, setback: int) -> None:
    setbacks = (*lesson.setbacks, setback)
    if lesson.failure and len(setbacks) < lesson.tries:
        work.then(tx, WRITE, setback, lesson.model_copy(update={"setbacks": setbacks}))


def _attribute(writer: Writer, brief: _Brief, lesson: Lesson) -> Attribution:
    if not brief.used:
        return Attribution(attribution="gap", reasoning="No skill fitted.")
    last = brief.used[-1]
    if lesson.attributed:
        return Attribution(attribution="item", skill=last.item.name)
    found = writer.attribute(brief.failure, [Skill.of(revision.item) for revision in brief.used])
    hopeless = [r.item.name for r in brief.used if upkeep.is_beyond_repair(r.stats)]
    if found.attribution == "item" and found.skill in hopeless:
        reasoning = f"{found.reasoning} Its success rate has stayed low, so it is not patched."
        return Attribution(attribution="gap", reasoning=reasoning)
    return found


def _blamed(brief: _Brief, found: Attribution) -> Revision | None:
    if found.attribution != "item":
        return None
    return next((revision for revision in brief.used if revision.item.name == found.skill), None)


def _draft(writer: Writer, brief: _Brief, blamed: Revision | None) -> Draft:
    if blamed:
        return writer.rewrite(brief.failure, Skill.of(blamed.item), brief.setbacks)
    return writer.discover(brief.failure, brief.names, brief.setbacks)


def _brief(memory: Memory, lesson: Lesson, position: int) -> _Brief:
    outcome = memory.log.get(position, OutcomeReported)
    if outcome.erased:
        raise ErasedError("The failure was erased before it was learned from.")
    event, base = outcome.event, memory.version()
    _, made = briefing.attempt(memory, outcome)
    answer, steps = (made.answer, made.steps) if made else (None, [])
    used = made.used if made else [event.revision]
    wanted = [p for p in ([lesson.blamed] if lesson.attributed else used) if p]
    library = {revision.position: revision for revision in skills.library(memory, base)}
    setbacks = [_setback(memory, setback) for setback in lesson.setbacks]
    return _Brief(
        base=base,
        outcome=position,
        failure=Failure(event.query, event.expected, event.note, answer, steps),
        used=[library[p] for p in dict.fromkeys(wanted) if p in library],
        outdated=not library.keys() >= set(wanted),
        names=[revision.item.name for revision in library.values()],
        setbacks=[setback for setback, _ in setbacks],
        sources={position, *wanted, *(p for _, quoted in setbacks for p in quoted)},
    )


def _setback(memory: Memory, position: int) -> tuple[Setback, list[int]]:
    """With the events that it quotes."""
    event = memory.log.get(position, Event).event
    if isinstance(event, ReflectionFailed):
        return Setback(f"Your reply was of no use: {event.error}"), [position]
    assert isinstance(event, ProposalMade)
    verdict = memory.log.caused_by([position], VerdictGiven)[-1]
    tried = memory.written(change.revision for change in event.changes if change.revision)
    setback = Setback(verdict.event.reason, Skill.of(tried[0].item) if tried else None)
    return setback, [verdict.position, *(revision.position for revision in tried)]


def _reflection(
    choice: Literal["keep", "repair", "revise"],
    brief: _Brief,
    found: Attribution,
    remark: str,
    meter: MeteredModel,
) -> ReflectionMade:
    blamed = _blamed(brief, found)
    return ReflectionMade(
        choice=choice,
        base=brief.base,
        attribution=found.attribution,
        blamed=(blamed.position,) if blamed else (),
        reasoning=f"{found.reasoning} {remark}".strip(),
        sources=tuple(meter.calls),
    )


def _propose(tx: Transaction, brief: _Brief, reflection: ReflectionMade, skill: Skill) -> int:
    """Return the proposal's position."""
    cause = tx.append(reflection, cause=brief.outcome).position
    revision = proposals.write(tx, skill.item(), cause=cause, derived_from=reflection.blamed)
    proposal = ProposalMade(
        proposer="model", base=brief.base, changes=(revision.added(),), evidence=(brief.outcome,)
    )
    return tx.append(proposal, cause=cause).position


def _keep(work: Work, reflection: ReflectionMade) -> None:
    with work.finishing() as tx:
        tx.append(reflection, cause=work.job.cause)
