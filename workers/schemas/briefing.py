"""Reads what a round's mechanisms work from."""

from minutebook.events.types.learning import ProposalMade
from minutebook.events.types.schemas import MechanismRan
from minutebook.memory.schemas.upkeep.survey import Survey
from minutebook.memory.schemas.verifiers import is_verifiable
from minutebook.projections import proposals
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks
from minutebook.workers.schemas.rounds import Round


def survey(memory: Memory, version: int, round_: Round) -> Survey:
    bank, restraints = banks.schemas(memory, version), memory.restraints()
    waiting = memory.log.many(proposals.waiting(memory), ProposalMade, facts_only=True)
    taken = {*round_.handled, *(change.key for r in waiting for change in r.event.changes)}
    free = [s for s in bank if s.key not in taken and not restraints.stop([s.key])]
    past = banks.evidence(memory.log, round_.episode)
    if is_verifiable(banks.configured(memory, version).domain):
        past = [episode for episode in past if episode.gold is not None]
    return Survey(round_.terms.tuning, round_.number, bank, free, past)


def answered(memory: Memory, surveyed: Survey) -> set[int]:
    """The recent failures that have already called for a new schema."""
    window = surveyed.past[-surveyed.tuning.evolve_window :]
    if not window:
        return set()
    runs = memory.log.scan(MechanismRan, first=window[0].position, facts_only=True)
    return {shown for r in runs if r.event.mechanism == "evolve" for shown in r.event.shown}
