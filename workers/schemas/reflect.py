"""The jobs that propose content. Each asks the model once, and hands its proposal to the gates."""

import logging
from collections.abc import Iterator, Sequence

from minutebook.events.types.learning import ProposalMade, ReflectionFailed, ReflectionMade
from minutebook.events.types.schemas import MechanismRan
from minutebook.memory.embedder import EmbedderError
from minutebook.memory.model import ModelError
from minutebook.memory.replies import ReplyError
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.upkeep.gates import RESTS_ON
from minutebook.memory.schemas.upkeep.proposer import Brief, Draft, Proposer, example
from minutebook.memory.schemas.upkeep.survey import Survey
from minutebook.projections import proposals
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.embedders import open_embedder
from minutebook.workers.metering import MeteredModel
from minutebook.workers.schemas import briefing
from minutebook.workers.schemas.hooks import Hooks
from minutebook.workers.schemas.rounds import Round, Trial, go_on
from minutebook.workers.work import Work

MECHANISMS = tuple(RESTS_ON)

_logger = logging.getLogger(__name__)


def reflect(work: Work) -> None:
    round_ = Round.model_validate(work.job.payload)
    with work.reading() as memory:
        base = memory.version()
        domain = banks.configured(memory, base).domain
        survey = briefing.survey(memory, base, round_)
        briefs = [] if memory.restraints().stop(()) else [*_briefs(work, memory, round_, survey)]
    if not briefs:
        with work.finishing() as tx:
            return go_on(work, tx, round_.onward())

    brief, *others = briefs
    assert round_.terms.model is not None
    meter = MeteredModel(work, round_.terms.model, [episode.position for episode in brief.shown])
    outcome = _ask(Proposer(meter, domain), brief, survey)
    handled = (*round_.handled, *(schema.key for schema in brief.schemas))
    following = round_.model_copy(update={"handled": handled}) if others else round_.onward()
    shown = tuple(episode.position for episode in brief.shown)
    sources = tuple(meter.calls) or shown
    with work.finishing() as tx:
        ran = MechanismRan(mechanism=brief.mechanism, number=round_.number, shown=shown)
        cause = tx.append(ran, cause=round_.episode).position
        if isinstance(outcome, str):
            tx.append(ReflectionFailed(error=outcome, sources=sources), cause=cause)
        elif proposal := _propose(tx, brief, outcome, survey, base, sources, cause):
            trial = Trial(mechanism=brief.mechanism, proposal=proposal, shown=shown)
            following = following.model_copy(update={"trial": trial})
        return go_on(work, tx, following)


def _briefs(work: Work, memory: Memory, round_: Round, survey: Survey) -> Iterator[Brief]:
    match mechanism := round_.pending[0]:
        case "correct":
            return survey.corrections()
        case "reinforce" | "antipattern":
            # Back to its last turn, also where several turns have joined one round.
            period = survey.tuning.period(mechanism)
            advise = survey.reinforcements if mechanism == "reinforce" else survey.antipatterns
            return advise(round_.after - round_.after % period)
        case "merge":
            return survey.merges(_cosines(work, memory, round_, survey.free))
        case "evolve":
            return survey.evolutions(briefing.answered(memory, survey))
    own = banks.episodes(memory.log, [round_.episode])
    return (Brief(mechanism, [episode]) for episode in own.values())


def _cosines(
    work: Work, memory: Memory, round_: Round, bank: Sequence[Schema]
) -> dict[tuple[int, int], float]:
    embedder = open_embedder(round_.terms.embedder, timeout=round_.terms.timeout)
    if embedder is None or len({schema.content.operator for schema in bank}) == len(bank):
        return {}
    try:
        size = embedder.embed([bank[0].name]).shape[1]
        hooks = Hooks.read(memory, bank)
        return hooks.centroids(work.worker.store, memory, embedder, size).pairwise()
    except EmbedderError as error:
        _logger.warning("No schemas are merged this time. %s", error)
        return {}


def _ask(proposer: Proposer, brief: Brief, survey: Survey) -> Draft | str:
    """Return a draft, or why there is none."""
    if brief.mechanism == "exemplify":
        return example(brief.shown[0])
    try:
        return proposer.draft(brief, survey.past)
    except ReplyError as error:
        return str(error)
    except ModelError as error:
        if error.bad_request:
            return str(error)
        raise


def _propose(
    tx: Transaction,
    brief: Brief,
    made: Draft,
    survey: Survey,
    base: int,
    sources: tuple[int, ...],
    cause: int,
) -> int | None:
    """Return the proposal's position, or None where the draft changes nothing."""
    evolving = brief.mechanism == "evolve"
    parents = [] if evolving else brief.schemas
    same = [schema.revision.item for schema in parents] == [made.item]
    reflection = ReflectionMade(
        choice="keep" if same else "revise",
        base=base,
        reasoning=f"{brief.mechanism.capitalize()}: {made.reasoning}",
        sources=sources,
    )
    cause = tx.append(reflection, cause=cause).position
    if same:
        return None
    derived_from = [schema.revision.position for schema in parents]
    revision = proposals.write(tx, made.item, cause=cause, derived_from=derived_from)
    leaving = (survey.evicted() or []) if evolving else parents[1:]
    proposal = ProposalMade(
        proposer="model",
        base=base,
        changes=(revision.added(), *(schema.revision.removed() for schema in leaving)),
        evidence=made.cites,
    )
    return tx.append(proposal, cause=cause).position
