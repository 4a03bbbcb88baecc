"""The first job: put bad feedback down to an item, a gap or chance, and propose a change."""

from minutebook.events.records import Record
from minutebook.events.types.handling import FeedbackConsidered
from minutebook.events.types.learning import ProposalMade, ReflectionFailed, ReflectionMade
from minutebook.memory.feedback.reflection import Reflection, draft
from minutebook.memory.replies import ReplyError
from minutebook.projections import proposals
from minutebook.projections.store import Transaction
from minutebook.workers import handlers
from minutebook.workers.feedback import briefing
from minutebook.workers.feedback.briefing import Triage
from minutebook.workers.feedback.lesson import NO_GATE, RERUN, Lesson, conclude, try_again
from minutebook.workers.metering import MeteredModel
from minutebook.workers.work import Work


def reflect(work: Work) -> None:
    lesson, cause = Lesson.model_validate(work.job.payload), work.job.cause
    with work.reading() as memory:
        base, paused = memory.version(), memory.restraints().stop(())
        gated = handlers.at_work(memory.connection, work.agent.id)
        triage = Triage([], [], {}) if paused else briefing.triage(memory)
        told = None
        if triage.cases:
            told = briefing.gather(memory, base, lesson, triage.cases, gated=gated)
    if told is None:
        with work.finishing() as tx:
            _set_aside(tx, triage, base, cause)
            if not paused:
                conclude(work, tx, lesson)
        return

    lesson = lesson.model_copy(update={"shown": (*told.bad, *told.good)})
    assert lesson.model is not None
    meter = MeteredModel(work, lesson.model, told.sources)
    try:
        reflection = draft(meter, told.brief)
    except ReplyError as error:
        with work.finishing() as tx:
            _set_aside(tx, triage, base, cause)
            failure = ReflectionFailed(error=str(error), sources=tuple(meter.calls))
            try_again(work, tx, lesson, tx.append(failure, cause=cause).position)
        return

    with work.finishing() as tx:
        _set_aside(tx, triage, base, cause)
        proposal = _propose(tx, reflection, base, told.bad, tuple(meter.calls))
        if proposal is None:
            conclude(work, tx, lesson)
        elif gated:
            work.then(tx, handlers.stage(RERUN, work.agent.id), proposal.position, lesson)
        else:
            proposals.settle(tx, proposal, [], doubt=NO_GATE)
            conclude(work, tx, lesson)


def _set_aside(tx: Transaction, triage: Triage, base: int, cause: int) -> None:
    """Record that the feedback which teaches nothing has been dealt with."""
    for feedback, step in triage.excused.items():
        reasoning = f"A call failed in a way that passes ({step}), so there is nothing to learn."
        kept = ReflectionMade(
            choice="keep", base=base, attribution="transient", reasoning=reasoning
        )
        tx.append(kept, cause=feedback)
    if positions := (*triage.void, *triage.excused):
        tx.append(FeedbackConsidered(positions=positions), cause=cause)


def _propose(
    tx: Transaction,
    reflection: Reflection,
    base: int,
    evidence: tuple[int, ...],
    calls: tuple[int, ...],
) -> Record[ProposalMade] | None:
    changed = bool(reflection.written or reflection.retired)
    made = ReflectionMade(
        choice="revise" if changed else "keep",
        base=base,
        attribution=reflection.attribution,
        blamed=tuple(revision.position for revision in reflection.blamed),
        reasoning=reflection.reasoning,
        sources=calls,
    )
    cause = tx.append(made, cause=evidence[-1]).position
    if not changed:
        return None
    changes = (
        *(proposals.write(tx, item, cause=cause).added() for item in reflection.written),
        *(revision.removed() for revision in reflection.retired),
    )
    reads = tuple(revision.key for revision in reflection.blamed)
    proposal = ProposalMade(
        proposer="model", base=base, changes=changes, reads=reads, evidence=evidence
    )
    return tx.append(proposal, cause=cause)
