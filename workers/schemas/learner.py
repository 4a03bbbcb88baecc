"""The learner of schemas. The schedule tells it which mechanism to apply, and to what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from minutebook.events.types.learning import Figures
from minutebook.events.types.schemas import EpisodeGraded, Mechanism
from minutebook.memory.model import Model
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.schema import SCHEMA, Stats
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.upkeep import proposer
from minutebook.memory.schemas.upkeep.survey import Brief, Survey
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.learning import Candidate, Context, Draft, Gate, Learner, Round, registry
from minutebook.workers.learning.quotation import QuotationGate
from minutebook.workers.schemas.gates import CitationGate, ProblemGate, PromotionGate


@dataclass(frozen=True)
class SchemaContext(Context):
    brief: Brief
    survey: Survey


@dataclass(frozen=True)
class SchemaLearner(Learner[SchemaContext]):
    name: ClassVar[str] = registry.SCHEMAS
    kind: ClassVar[str] = SCHEMA
    can_rebase: ClassVar[bool] = False

    mechanism: Mechanism = "correct"
    shown: tuple[int, ...] = ()
    """The episodes that its proposer is to see."""
    schemas: tuple[str, ...] = ()
    """The keys of the schemas that the update is about."""
    tuning: Tuning = field(default_factory=Tuning)
    episode: int = 0
    """The position of the last episode that counts as evidence."""

    def context(self, round_: Round, memory: Memory) -> SchemaContext | None:
        survey = banks.survey(memory, self.tuning, self.episode)
        schemas = [schema for key in self.schemas for schema in survey.bank if schema.key == key]
        shown = banks.episodes(memory.log, self.shown)
        if len(schemas) < len(self.schemas) or not shown:
            return None  # They were retired or erased since the schedule chose them.
        evidence = [episode.position for episode in shown]
        sources = [*evidence, *(schema.revision.position for schema in schemas)]
        return SchemaContext(evidence, sources, Brief(shown, schemas), survey)

    def propose(self, round_: Round, context: SchemaContext, model: Model) -> Draft:
        return proposer.draft(model, self.mechanism, context.brief, context.survey)

    def gates(self) -> Sequence[Gate]:
        if not self.episode:  # No episode of this agent's led to the proposal.
            return [QuotationGate(), PromotionGate(self.tuning)]
        problems = ProblemGate(self.mechanism, self.shown, self.tuning, self.episode)
        return [QuotationGate(), CitationGate(self.mechanism), problems]

    def statistics(self, tx: Transaction, candidate: Candidate) -> Mapping[str, Figures]:
        """New content starts from the statistics that are in force as it is settled."""
        keys = [change.key for change in candidate.proposal.event.changes]
        bank = {schema.key: schema for schema in banks.schemas(tx, tx.version())}

        def placed(hook: Hook) -> int:
            return tx.append(hook.event(), cause=candidate.proposal.position).position

        match self.mechanism, [bank[key] for key in keys if key in bank]:
            case "evolve", _:
                born = tx.log.get(self.episode, EpisodeGraded).event.number
                stats = Stats(born=born, hook=placed(Hook.warm(self.shown)))
            case "merge", [kept, absorbed]:
                share = kept.stats.share(absorbed.stats)
                hook = banks.hook(tx.log, absorbed).towards(banks.hook(tx.log, kept), share)
                stats = replace(kept.stats.joined(absorbed.stats), hook=placed(hook))
            case "correct", [old]:
                stats = old.stats.corrected()
            case _, [old]:
                stats = old.stats
            case _:
                return {}
        return {keys[0]: stats.figures()}
