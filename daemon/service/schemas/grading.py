"""Turning a decision and its outcome into an episode, which the bank then learns from."""

from dataclasses import replace
from typing import Any

from minutebook.daemon.service.schemas.features import Extracted
from minutebook.events.errors import ErasedError
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.handling import FeedbackGiven
from minutebook.events.types.learning import RevisionWritten
from minutebook.events.types.schemas import Arm, EpisodeGraded
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.rulebook.observations import brief
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.episodes import as_json, packed
from minutebook.memory.schemas.tuning import Tuning
from minutebook.projections import counterexamples, decisions, proposals
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.schemas.upkeep import Scheduler


def record(
    tx: Transaction,
    decision: str,
    arm: Arm,
    found: Extracted,
    scheduler: Scheduler | None,
    **fields: Any,
) -> Record[EpisodeGraded]:
    """Record a decision's grade, unless it has one that still counts.

    `fields` go into the event. With no scheduler, the bank does not learn from the episode.
    """
    opened = decisions.find_handled(tx.log, decision)
    earlier = next(reversed(tx.log.caused_by([opened.position], EpisodeGraded)), None)
    if earlier and not _is_overruled(tx.log, opened.position, earlier):
        return earlier
    course = decisions.course(tx.log, opened.position)
    decided = decisions.record_of(tx.log, opened, course)
    recall = bank_recall(decided)
    hit = recall.reply[0] if recall and recall.reply else None
    replies = [c.reply for c in decided.calls if c.sort == "llm" and c.status == "returned"]
    graded = EpisodeGraded(
        arm=arm,
        learning=scheduler is not None,
        number=banks.learned(tx.log, arm) + 1 if scheduler else 0,
        size=banks.size(tx, decided.version, arm),
        used=tx.log.get(hit["revision"], RevisionWritten).event.key if hit else None,
        input_tokens=sum(reply["input_tokens"] for reply in replies),
        output_tokens=sum(reply["output_tokens"] for reply in replies),
        cost=sum(reply["cost"] or 0 for reply in replies),
        features=hit["data"]["features"] if hit else as_json(found.features),
        embedder=found.embedder.name if found.embedder else "",
        vector=packed(found.vector),
        sources=(opened.position, *(r.position for r in course.calls.values() if r.event.used)),
        **fields,
    )
    episode = tx.append(graded, cause=opened.position)
    if graded.outcome == "wrong":
        summary = f"{brief(graded.answer)} is wrong, for {brief(graded.problem)}"
        counterexamples.record(tx, episode.position, decided.version, summary)
    if scheduler and not tx.restraints().learning_stopped:
        _credit(tx, episode, earlier, scheduler.tuning)
        scheduler.request(tx, episode)
    return episode


def bank_recall(decided: DecisionRecord) -> Call | None:
    """Return a decision's first search of the bank, whose best hit gets the credit or the blame."""
    if decided.erased:
        raise ErasedError(f"Decision {decided.id} has been erased, and cannot be graded.")
    searches = (c for c in decided.calls if (c.sort, c.name) == ("recall", "bank"))
    return next((call for call in searches if call.status == "returned"), None)


def _is_overruled(log: Log, decision: int, grade: Record[EpisodeGraded]) -> bool:
    """Whether later feedback replaces a grade. A customer's replaces only a customer's."""
    given = log.caused_by([decision], FeedbackGiven, facts_only=True)
    later = [f.event for f in given if f.position > grade.position and not f.event.overruled]
    if not later or grade.event.stream:  # A stream's grade is its verifier's measurement.
        return False
    return later[-1].reviewer or given[0].position < grade.position


def _credit(
    tx: Transaction,
    episode: Record[EpisodeGraded],
    replaced: Record[EpisodeGraded] | None,
    tuning: Tuning,
) -> None:
    """Move the rate and the hook of the schema that the episode used."""
    graded = episode.event
    used = tx.revision(tx.version(), graded.used) if graded.used else None
    if used is None or graded.outcome == "undecided":
        return
    right = graded.outcome == "right"
    for schema in banks.updatable(tx, [Schema.of(used)]):
        stats, hook = schema.stats, banks.hook(tx.log, schema)
        if replaced and replaced.event.outcome != "undecided":
            stats = stats.before(replaced.event.outcome == "right", tuning)
            hook = Hook({p: weight for p, weight in hook.weights.items() if p != replaced.position})
        stats = stats.after(right, tuning)
        if "hooks" not in tuning.without:
            step = tuning.hook_on_success if right else tuning.hook_on_failure
            moved = hook.towards(Hook({episode.position: 1.0}), step).event()
            stats = replace(stats, hook=tx.append(moved, cause=episode.position).position)
        proposals.update_statistics(tx, [schema.restated(stats)], cause=episode.position)
