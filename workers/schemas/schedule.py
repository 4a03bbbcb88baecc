"""ISM's schedule. Each job runs one mechanism, or starts one lesson that leads back here."""

import logging
from collections.abc import Iterator, Sequence

from minutebook.events.types.schemas import Mechanism, MechanismRan, UpkeepPlanned
from minutebook.memory.embedder import EmbedderError
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.upkeep.gates import RESTS_ON
from minutebook.memory.schemas.upkeep.proposer import Brief
from minutebook.memory.schemas.upkeep.survey import Survey
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks
from minutebook.workers.embedders import open_embedder
from minutebook.workers.learning.lessons import REFLECT, LearningConfig, NextJob
from minutebook.workers.schemas.hooks import Hooks
from minutebook.workers.schemas.learner import SchemaLearner
from minutebook.workers.schemas.maintenance import MAINTENANCE
from minutebook.workers.schemas.upkeep import UPKEEP, Upkeep
from minutebook.workers.work import Work

_logger = logging.getLogger(__name__)


def run(work: Work) -> None:
    upkeep = Upkeep.model_validate(work.job.payload)
    if upkeep.pending is None:
        return _plan(work, upkeep)
    if upkeep.pending[0] in RESTS_ON:
        return _start_lesson(work, upkeep, upkeep.pending[0])
    with work.finishing() as tx:
        MAINTENANCE[upkeep.pending[0]](tx, upkeep)
        if upkeep.onward().pending:
            work.then(tx, UPKEEP, upkeep.episode, upkeep.onward())
    return None


def _plan(work: Work, upkeep: Upkeep) -> None:
    """Find the mechanisms that are due. Episodes that came while workers were busy lose no turn."""
    with work.reading() as memory:
        last = memory.log.latest(UpkeepPlanned)
        after = last.event.number if last else 0
        due = upkeep.tuning.due(after, upkeep.number)
        if upkeep.config.model is None:
            due = [mechanism for mechanism in due if mechanism not in RESTS_ON]
        elif upkeep.tuning.may_evolve(upkeep.number) and any(
            _briefs(work, memory, upkeep, "evolve")
        ):
            due.append("evolve")
    with work.finishing() as tx:
        if due:
            tx.append(
                UpkeepPlanned(number=upkeep.number, mechanisms=tuple(due)), cause=upkeep.episode
            )
            planned = upkeep.model_copy(update={"pending": tuple(due), "after": after})
            work.then(tx, UPKEEP, upkeep.episode, planned)


def _start_lesson(work: Work, upkeep: Upkeep, mechanism: Mechanism) -> None:
    with work.reading() as memory:
        briefs = [] if memory.restraints().stop(()) else [*_briefs(work, memory, upkeep, mechanism)]
    following = upkeep.onward()
    if len(briefs) > 1:
        handled = (*upkeep.handled, *(schema.key for schema in briefs[0].schemas))
        following = upkeep.model_copy(update={"handled": handled})
    with work.finishing() as tx:
        if not briefs:
            return work.then(tx, UPKEEP, upkeep.episode, following) if following.pending else None
        shown = tuple(episode.position for episode in briefs[0].shown)
        ran = MechanismRan(mechanism=mechanism, number=upkeep.number, shown=shown)
        keys = tuple(schema.key for schema in briefs[0].schemas)
        learner = SchemaLearner(
            mechanism, shown, keys, upkeep.tuning, upkeep.episode, upkeep.number
        )
        back = NextJob(
            stage=UPKEEP, cause=upkeep.episode, payload=following.model_dump(mode="json")
        )
        lesson = learner.lesson(upkeep.config)
        lesson = lesson.but(may_retry=False, then=back if following.pending else None)
        return work.then(tx, REFLECT, tx.append(ran, cause=upkeep.episode).position, lesson)


def _briefs(work: Work, memory: Memory, upkeep: Upkeep, mechanism: Mechanism) -> Iterator[Brief]:
    """Yield what a mechanism would ask the model about."""
    survey = banks.survey(memory, upkeep.tuning, upkeep.episode, upkeep.number, upkeep.handled)
    match mechanism:
        case "correct":
            return survey.corrections()
        case "reinforce" | "antipattern":
            # Back to its last turn, also where several turns have joined one upkeep.
            period = survey.tuning.period(mechanism)
            advise = survey.reinforcements if mechanism == "reinforce" else survey.antipatterns
            return advise(upkeep.after - upkeep.after % period)
        case "merge":
            return survey.merges(_cosines(work, memory, upkeep.config, survey.free))
        case "evolve":
            return survey.evolutions(_answered(memory, survey))
    own = banks.episodes(memory.log, [upkeep.episode])
    return (Brief(mechanism, [episode]) for episode in own.values())


def _answered(memory: Memory, survey: Survey) -> set[int]:
    """Return the recent failures that have already called for a new schema."""
    window = survey.past[-survey.tuning.evolve_window :]
    if not window:
        return set()
    runs = memory.log.scan(MechanismRan, first=window[0].position, facts_only=True)
    return {shown for r in runs if r.event.mechanism == "evolve" for shown in r.event.shown}


def _cosines(
    work: Work, memory: Memory, config: LearningConfig, bank: Sequence[Schema]
) -> dict[tuple[int, int], float]:
    embedder = open_embedder(config.embedder, timeout=config.embedder_timeout)
    if embedder is None or len({schema.content.operator for schema in bank}) == len(bank):
        return {}
    try:
        size = embedder.embed([bank[0].name]).shape[1]
        hooks = Hooks.read(memory, bank)
        return hooks.centroids(work.worker.store, memory, embedder, size).pairwise()
    except EmbedderError as error:
        _logger.warning("No schemas are merged this time. %s", error)
        return {}
