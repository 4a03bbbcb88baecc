"""Turning a decision and its outcome into an episode, which the bank then learns from."""

from dataclasses import dataclass, replace
from typing import Self

from minutebook.daemon.service.schemas.features import Extracted
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import ErasedError
from minutebook.events.records import Record
from minutebook.events.types.learning import RevisionWritten
from minutebook.events.types.schemas import Arm, EpisodeGraded, Outcome
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.rulebook.observations import brief
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.episodes import as_json, packed
from minutebook.memory.schemas.tuning import Tuning
from minutebook.projections import counterexamples, decisions, proposals
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.jobs import Publisher
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.metering import ModelConfig
from minutebook.workers.schemas import upkeep


@dataclass(frozen=True, slots=True)
class GradedAnswer:
    """A decision's answer, and how it came out."""

    decision: str
    arm: Arm
    problem: str
    extracted: Extracted
    solution: str
    answer: str
    gold: str | None
    outcome: Outcome
    note: str = ""
    task: str = ""
    stream: int | None = None
    ticket: str | None = None
    probe: bool = False


@dataclass(frozen=True, slots=True)
class Workers:
    """The workers that learn from episodes, and how they are to."""

    publisher: Publisher
    config: LearningConfig
    tuning: Tuning

    @classmethod
    def summon(
        cls, session: Session, agent: Agent, tuning: Tuning, model: ModelConfig | None
    ) -> Self:
        settings = session.facilities.settings
        config = LearningConfig(
            model=model, embedder=settings.embedder, embedder_timeout=settings.model_timeout
        )
        return cls(session.facilities.summon_workers(agent), config, tuning)


def record(
    tx: Transaction, attempt: GradedAnswer, workers: Workers | None
) -> Record[EpisodeGraded]:
    """With no workers, the episode is not evidence. A decision is graded once: the first stands."""
    opened = decisions.find_handled(tx.log, attempt.decision)
    for earlier in tx.log.caused_by([opened.position], EpisodeGraded):
        return earlier
    course = decisions.course(tx.log, opened.position)
    decided = decisions.record_of(tx.log, opened, course)
    if decided.erased:
        raise ErasedError(f"Decision {decided.id} has been erased, and cannot be graded.")
    recall, found = bank_recall(decided), attempt.extracted
    hit = recall.reply[0] if recall and recall.reply else None
    replies = [c.reply for c in decided.calls if c.sort == "llm" and c.status == "returned"]
    graded = EpisodeGraded(
        arm=attempt.arm,
        outcome=attempt.outcome,
        learning=workers is not None,
        number=banks.learned(tx.log, attempt.arm) + 1 if workers else 0,
        size=banks.size(tx, decided.version, attempt.arm),
        used=tx.log.get(hit["revision"], RevisionWritten).event.key if hit else None,
        stream=attempt.stream,
        ticket=attempt.ticket,
        probe=attempt.probe,
        input_tokens=sum(reply["input_tokens"] for reply in replies),
        output_tokens=sum(reply["output_tokens"] for reply in replies),
        cost=sum(reply["cost"] or 0 for reply in replies),
        problem=attempt.problem,
        task=attempt.task,
        solution=attempt.solution,
        answer=attempt.answer,
        gold=attempt.gold,
        note=attempt.note,
        features=hit["data"]["features"] if hit else as_json(found.features),
        embedder=found.embedder.name if found.embedder else "",
        vector=packed(found.vector),
        sources=(opened.position, *(r.position for r in course.calls.values() if r.event.used)),
    )
    episode = tx.append(graded, cause=opened.position)
    if attempt.outcome == "wrong":
        summary = f"{brief(attempt.answer)} is wrong, for {brief(attempt.problem)}"
        counterexamples.record(tx, episode.position, decided.version, summary)
    if workers and not tx.restraints().stop(()):
        _credit(tx, episode, workers.tuning)
        upkeep.request(tx, workers.publisher, episode, workers.config, workers.tuning)
    return episode


def bank_recall(decided: DecisionRecord) -> Call | None:
    """A decision's first search of the bank. Its best hit gets the credit or the blame."""
    searches = (c for c in decided.calls if (c.sort, c.name) == ("recall", "bank"))
    return next((call for call in searches if call.status == "returned"), None)


def _credit(tx: Transaction, episode: Record[EpisodeGraded], tuning: Tuning) -> None:
    """Move the rate and the hook of the schema that the episode used."""
    graded = episode.event
    used = tx.revision(tx.version(), graded.used) if graded.used else None
    if used is None or graded.outcome == "undecided":
        return
    right = graded.outcome == "right"
    for schema in banks.counting(tx, [Schema.of(used)]):
        stats = schema.stats.after(right, tuning)
        if "hooks" not in tuning.without:
            step = tuning.hook_on_success if right else tuning.hook_on_failure
            hook = banks.hooks(tx.log, [schema])[schema.key]
            moved = hook.towards(Hook({episode.position: 1.0}), step).event()
            stats = replace(stats, hook=tx.append(moved, cause=episode.position).position)
        proposals.restate(tx, [schema.restated(stats)], cause=episode.position)
