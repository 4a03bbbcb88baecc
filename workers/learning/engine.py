"""The learning loop, for every kind of item.

    failure ─▶ reflect ─▶ [compile] ─▶ verify ─▶ adopted, rejected or waiting
                  ▲──────────────────────┘ another round, or the next failures in the queue

`reflect` and `verify` are Celery jobs. Each works outside any transaction, and then records its
result and queues what follows in the one transaction that closes it.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic import RootModel

from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.types.learning import (
    AdoptionMade,
    ProposalMade,
    ProposalRejected,
    ReflectionFailed,
    ReflectionMade,
)
from minutebook.memory.drafts import Draft
from minutebook.memory.model import Message, Model, ModelError, Reply, Request
from minutebook.memory.replies import ReplyError
from minutebook.projections import counterexamples, proposals
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers import handlers, jobs
from minutebook.workers.jobs import Publisher
from minutebook.workers.learning import candidates, registry
from minutebook.workers.learning.lessons import REFLECT, VERIFY, FailedRound, LearningConfig, Lesson
from minutebook.workers.learning.protocols import Candidate, Context, Learner, Rejection, Round
from minutebook.workers.metering import MeteredModel
from minutebook.workers.work import Work

_MAX_RECHECKED = 20
"""How many of the latest waiting proposals are judged again."""


def request(tx: Transaction, publisher: Publisher, lesson: Lesson, cause: int) -> None:
    """Start a lesson, or join one of the same learner that has not started yet."""
    jobs.request(tx, publisher, _learner(lesson).lane, REFLECT, cause, lesson)


def request_verdict(
    tx: Transaction,
    publisher: Publisher,
    proposal: Record[ProposalMade],
    config: LearningConfig,
    *,
    rebase: bool = False,
) -> str:
    """Send one proposal to its gates, apart from any lesson. Return the lane of that job."""
    lesson = registry.load(registry.name_for(proposal.event)).lesson(config)
    lesson = lesson.replace(proposals=(proposal.position,), may_retry=False, rebase=rebase)
    lane = f"proposal:{proposal.position}"
    jobs.follow(tx, publisher, lane, _verify_stage(tx, lesson), proposal.position, lesson)
    return lane


def reflect(work: Work) -> None:
    """Have the learner draft a change, and send it to the gates."""
    lesson = Lesson.model_validate(work.job.payload)
    learner = _learner(lesson)
    with work.reading() as memory:
        paused = memory.restraints().learning_stopped
        waiting = [] if paused else candidates.waiting(memory, learner)
        due = [] if lesson.failed_rounds else _next_to_recheck(memory, lesson, waiting)
        round_, void = _round(work, memory, lesson, waiting)
        can_propose = lesson.config.model or not learner.needs_model
        context = learner.context(round_, memory) if can_propose and not (paused or due) else None

    if due:  # New feedback may settle a waiting proposal, and so leave less to learn.
        with work.finishing() as tx:
            return send_to_gates(tx, work, lesson, due)
    if not isinstance(context, Context):
        with work.finishing() as tx:
            counterexamples.close(tx, learner.name, void, cause=work.job.cause)
            lesson = lesson.replace(evidence=tuple(context.evidence or ()) if context else ())
            if context:
                _record(tx, round_, context, lesson.evidence, ())
            return _end(tx, work, lesson)

    lesson = lesson.replace(evidence=tuple(context.evidence))
    config = lesson.config.model
    model = MeteredModel(work, config, context.sources) if config else _NoModel()
    try:
        draft = learner.propose(round_, context, model)
    except ReplyError as error:
        with work.finishing() as tx:
            return _ask_again(tx, work, lesson, error, model.calls)
    except ModelError as error:
        if not (error.bad_request and round_.pending and _accepts_ping(model)):
            raise
        with work.finishing() as tx:
            return _retry_with_half(tx, work, lesson, error)

    with work.finishing() as tx:
        return _submit(tx, replace(round_, lesson=lesson), context, draft, model.calls)


def _submit(
    tx: Transaction, round_: Round, context: Context, draft: Draft, calls: Sequence[int]
) -> None:
    """Record a draft, and send it to the gates if it changes anything."""
    work, lesson, learner = round_.work, round_.lesson, _learner(round_.lesson)
    if duplicate := _duplicate_of(tx, draft, candidates.waiting(tx, learner)):
        draft = Draft(f"{draft.reasoning} Proposal p{duplicate} already makes this change.")
    sources = calls or sorted({*lesson.evidence, *context.sources})
    reflection = _record(tx, round_, draft, lesson.evidence, sources)
    if duplicate:  # These failures may be the support that it lacked.
        counterexamples.close(tx, learner.name, lesson.evidence, cause=reflection)
        return send_to_gates(tx, work, lesson.replace(evidence=(), may_retry=False), [duplicate])
    if learner.compile(tx, round_, context, draft, reflection):
        return None
    if draft.choice == "keep":
        return _end(tx, work, lesson, proceed=True)
    proposal = proposals.propose(
        tx,
        "model" if calls else "librarian",
        proposals.changes_of(tx, draft, reflection),
        base=round_.base,
        cause=reflection,
        learner=learner.name,
        reads=tuple(revision.key for revision in draft.blamed),
        evidence=tuple(lesson.evidence if draft.evidence is None else draft.evidence),
    )
    return send_to_gates(tx, work, lesson, [proposal.position])


def send_to_gates(tx: Transaction, work: Work, lesson: Lesson, proposed: Sequence[int]) -> None:
    """Queue the job that judges some rival proposals, in order, as the next of this chain."""
    sent = lesson.replace(proposals=tuple(proposed), judged=(*lesson.judged, *proposed))
    work.then(tx, _verify_stage(tx, lesson), proposed[0], sent)


def verify(work: Work) -> None:
    """Run the gates, settle the proposal, and go on as its outcome requires."""
    lesson = Lesson.model_validate(work.job.payload)
    learner, refused = _learner(lesson), []
    for position in lesson.proposals:
        candidate = candidates.judge(work, lesson, learner, position)
        if not candidate.failed or position == lesson.proposals[-1]:
            break
        refused.append(candidate)

    # Catch up with the agent outside its lock, so that little is left to check under it.
    with work.reading() as memory:
        candidate = candidates.catch_up(memory, learner, candidate)
    with work.finishing() as tx:
        if proposals.is_settled(tx, position):  # A person has settled it meanwhile.
            return _end(tx, work, lesson, proceed=True)
        candidate = candidates.catch_up(tx, learner, candidate)
        settled = [candidates.settle(tx, learner, one) for one in (*refused, candidate)][-1]
        for untried in lesson.proposals[len(refused) + 1 :]:
            outdone = ProposalRejected(ground="outdone", reason="A smaller candidate came first.")
            tx.append(outdone, cause=untried)
        return _follow_up(tx, work, candidate, settled)


def _follow_up(
    tx: Transaction, work: Work, candidate: Candidate, settled: proposals.Settled
) -> None:
    """Give a refused draft another round. Otherwise move on to the next lesson."""
    lesson, made, outcome = candidate.lesson, candidate.proposal.event, settled.event
    if isinstance(outcome, ProposalRejected) and made.learner:
        outdated = (
            outcome.ground in ("stale", "undone", "erased") or tx.restraints().learning_stopped
        )
        if not outdated:
            given = proposals.verdicts_on(tx, candidate.proposal.position)
            reason = next((given[v.gate] for v in candidate.verdicts if v.failed), settled)
            written = tuple(revision.position for revision in candidate.written)
            failed = FailedRound(position=reason.position, revisions=written)
            return retry(
                tx, work, lesson.replace(evidence=lesson.evidence or made.evidence), failed
            )
    # An adoption has closed its failures. Those of a proposal that waits or was overtaken stay.
    more = isinstance(outcome, AdoptionMade) and any(v.more_to_learn for v in candidate.verdicts)
    return _end(tx, work, lesson.replace(evidence=()), proceed=True, more=more)


def retry(tx: Transaction, work: Work, lesson: Lesson, failed: FailedRound) -> None:
    """Start another round, which is told why this one failed. After the last, end the lesson."""
    rounds = (*lesson.failed_rounds, failed)
    if lesson.may_retry and len(rounds) < lesson.config.rounds:
        work.then(tx, REFLECT, failed.position, lesson.replace(failed_rounds=rounds, proposals=()))
    else:
        _end(tx, work, lesson)


def _ask_again(
    tx: Transaction, work: Work, lesson: Lesson, error: ReplyError, calls: Sequence[int]
) -> None:
    """Retry after an unusable reply. Failures leave the queue once three lessons have ended so."""
    failed = ReflectionFailed(error=str(error), sources=(*calls, *lesson.evidence[:1]))
    position = tx.append(failed, cause=work.job.cause).position
    rounds = lesson.config.rounds
    if lesson.evidence and len(lesson.failed_rounds) + 1 >= rounds:
        since = tx.log.scan(ReflectionFailed, first=lesson.evidence[0], facts_only=True)
        if sum(lesson.evidence[0] in one.event.sources for one in since) <= 2 * rounds:
            lesson = lesson.replace(evidence=())
    retry(tx, work, lesson, FailedRound(position=position))


def _accepts_ping(model: Model) -> bool:
    """Whether the model takes a trivial request, so that it refused a prompt for its content."""
    try:
        model.complete(Request("ping", (Message("user", "Answer with one word: yes."),)))
    except ModelError:
        return False
    return True


def _retry_with_half(tx: Transaction, work: Work, lesson: Lesson, error: ModelError) -> None:
    """Try again with half of the failures. One that is refused by itself leaves the queue."""
    failed = ReflectionFailed(error=str(error), sources=lesson.evidence)
    position = tx.append(failed, cause=work.job.cause).position
    if half := min(lesson.limit or len(lesson.evidence), len(lesson.evidence)) // 2:
        work.then(tx, REFLECT, position, lesson.successor().replace(limit=half))
    else:
        _end(tx, work, lesson)


def _end(
    tx: Transaction, work: Work, lesson: Lesson, *, proceed: bool = False, more: bool = False
) -> None:
    """Close the lesson's failures, and start what follows it.

    The next failures in the queue get a lesson if this one closed any, or if `proceed` is set.
    With `more`, a lesson follows even if the queue is empty.
    """
    learner, cause = _learner(lesson), work.job.cause
    proceed |= counterexamples.close(tx, learner.name, lesson.evidence, cause=cause)
    if lesson.then:
        work.then(tx, lesson.then.stage, lesson.then.cause, RootModel(lesson.then.payload))
    elif proceed and work.job.lane == learner.lane:
        queued = counterexamples.queues(tx).get(learner.name)
        if (
            more
            or queued
            or learner.tidies
            or _next_to_recheck(tx, lesson, candidates.waiting(tx, learner))
        ):
            work.then(tx, REFLECT, cause, lesson.successor())


def _verify_stage(memory: Memory, lesson: Lesson) -> str:
    """Return the name under which the lesson's gates are queued, which decides their worker."""
    served = _has_rerun_gate(_learner(lesson)) and handlers.has_worker(
        memory.connection, memory.agent.id
    )
    return handlers.stage(VERIFY, memory.agent.id) if served else VERIFY


def _next_to_recheck(
    memory: Memory, lesson: Lesson, waiting: Sequence[Record[ProposalMade]]
) -> list[int]:
    """Return the next waiting proposal, if any, that feedback could settle in this chain."""
    due = [p for p in waiting[-_MAX_RECHECKED:] if p.position not in lesson.judged]
    if not (due and uses_feedback(memory, _learner(lesson))):
        return []
    return list(islice((p.position for p in due if not candidates.is_rewritten(memory, p)), 1))


def uses_feedback(memory: Memory, learner: Learner[Any]) -> bool:
    """Whether one of a learner's gates reruns scored decisions, and a worker can do that now."""
    return _has_rerun_gate(learner) and handlers.can_rerun(memory)


def _has_rerun_gate(learner: Learner[Any]) -> bool:
    return any(gate.needs_handlers for gate in learner.gates())


def _learner(lesson: Lesson) -> Learner[Any]:
    return registry.load(lesson.learner, lesson.settings)


def _round(
    work: Work, memory: Memory, lesson: Lesson, waiting: Sequence[Record[ProposalMade]]
) -> tuple[Round, list[int]]:
    """Return the round, and the failures in the queue that no longer count."""
    queued = counterexamples.queues(memory).get(lesson.learner, [])
    void = counterexamples.invalid(memory, queued)
    answered = proposals.answered(memory, waiting).union(void)
    pending = [position for position in queued if position not in answered][: lesson.limit]
    rejections = [Rejection.read(memory, failed) for failed in lesson.failed_rounds]
    return Round(work, lesson, memory.version(), pending, rejections), void


def _record(
    tx: Transaction, round_: Round, draft: Draft, evidence: Sequence[int], sources: Sequence[int]
) -> int:
    """Record the reasoning behind a draft. Return that event's position."""
    made = ReflectionMade(
        choice=draft.choice,
        base=round_.base,
        attribution=draft.attribution,
        blamed=tuple(revision.position for revision in draft.blamed),
        owners=draft.owners,
        reasoning=draft.reasoning,
        sources=tuple(sources),
    )
    queued = [position for position in evidence if position in round_.pending]
    return tx.append(made, cause=queued[-1] if queued else round_.work.job.cause).position


def _duplicate_of(
    memory: Memory, draft: Draft, waiting: Sequence[Record[ProposalMade]]
) -> int | None:
    """Return a waiting proposal that already makes just this change."""
    for proposal in waiting:
        changes = proposal.event.changes
        written = [r.item for r in memory.written(c.revision for c in changes if c.revision)]
        retired = {change.key for change in changes if change.revision is None}
        if written == list(draft.write) and retired == {old.key for old in draft.retire}:
            return None if candidates.is_rewritten(memory, proposal) else proposal.position
    return None


class _NoModel:
    """Stands in for the model where none is configured."""

    calls: Sequence[int] = ()

    def complete(self, request: Request) -> Reply:
        raise MinutebookError("This lesson needs a model. Set MINUTEBOOK_MODEL.")
