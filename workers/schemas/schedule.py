"""ISM's schedule. Each job runs one mechanism, or starts one lesson that leads back here."""

import logging
from collections.abc import Iterator, Sequence

from minutebook.events.types.schemas import Mechanism, MechanismRan, UpkeepPlanned
from minutebook.memory.embedder import EmbedderError
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.upkeep.gates import RESTS_ON
from minutebook.memory.schemas.upkeep.survey import Brief
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks
from minutebook.projections.schemas.centroids import Centroids
from minutebook.projections.store import Transaction
from minutebook.workers.embedders import open_embedder
from minutebook.workers.learning.lessons import REFLECT, LearningConfig, NextJob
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
        return _continue(tx, work, upkeep.advanced())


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
            planned = UpkeepPlanned(number=upkeep.number, mechanisms=tuple(due))
            tx.append(planned, cause=upkeep.episode)
            _continue(tx, work, upkeep.model_copy(update={"pending": tuple(due), "after": after}))


def _start_lesson(work: Work, upkeep: Upkeep, mechanism: Mechanism) -> None:
    """Start a lesson on the mechanism's first brief. The schedule goes on when that ends."""
    with work.reading() as memory:
        briefs = (
            []
            if memory.restraints().learning_stopped
            else [*_briefs(work, memory, upkeep, mechanism)]
        )
    if not briefs:
        with work.finishing() as tx:
            return _continue(tx, work, upkeep.advanced())
    shown = tuple(episode.position for episode in briefs[0].shown)
    keys, rest = tuple(schema.key for schema in briefs[0].schemas), upkeep.advanced()
    if len(briefs) > 1:
        rest = upkeep.model_copy(update={"handled": (*upkeep.handled, *keys)})
    back = NextJob(stage=UPKEEP, cause=upkeep.episode, payload=rest.model_dump(mode="json"))
    learner = SchemaLearner(mechanism, shown, keys, upkeep.tuning, upkeep.episode)
    lesson = learner.lesson(upkeep.config).replace(
        may_retry=False, then=back if rest.pending else None
    )
    with work.finishing() as tx:
        ran = MechanismRan(mechanism=mechanism, number=upkeep.number, shown=shown)
        return work.then(tx, REFLECT, tx.append(ran, cause=upkeep.episode).position, lesson)


def _continue(tx: Transaction, work: Work, upkeep: Upkeep) -> None:
    if upkeep.pending:
        work.then(tx, UPKEEP, upkeep.episode, upkeep)


def _briefs(work: Work, memory: Memory, upkeep: Upkeep, mechanism: Mechanism) -> Iterator[Brief]:
    """Yield what a mechanism would ask the model about."""
    survey = banks.survey(memory, upkeep.tuning, upkeep.episode, upkeep.handled)
    match mechanism:
        case "correct":
            return survey.corrections()
        case "reinforce" | "antipattern":
            # Back to its last turn, also where several turns have joined one upkeep.
            last_turn = upkeep.after - upkeep.after % survey.tuning.period(mechanism)
            return survey.advice(RESTS_ON[mechanism], last_turn)
        case "merge":
            return survey.merges(_cosines(work, memory, upkeep.config, survey.free))
        case "evolve":
            window = survey.past[-survey.tuning.evolve_window :]
            first = window[0].position if window else upkeep.episode
            runs = (r.event for r in memory.log.scan(MechanismRan, first=first, facts_only=True))
            return survey.evolutions({p for r in runs if r.mechanism == "evolve" for p in r.shown})
    return (Brief([episode]) for episode in banks.episodes(memory.log, [upkeep.episode]))


def _cosines(
    work: Work, memory: Memory, config: LearningConfig, bank: Sequence[Schema]
) -> dict[tuple[int, int], float]:
    """Return the cosine of each pair of hooks, by revision."""
    embedder = open_embedder(config.embedder, timeout=config.embedder_timeout)
    if embedder is None or len({schema.content.operator for schema in bank}) == len(bank):
        return {}
    hooks = {schema.revision.position: banks.weighted(memory.log, schema) for schema in bank}
    try:
        size = embedder.embed([bank[0].name]).shape[1]
        return Centroids(work.worker.store, memory, hooks, embedder, size).pairwise()
    except EmbedderError as error:
        _logger.warning("No schemas are merged this time. %s", error)
        return {}
