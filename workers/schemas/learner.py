"""The learner of schemas. The schedule tells it which mechanism to apply, and to what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from minutebook.events.types.learning import Figures
from minutebook.events.types.schemas import Mechanism
from minutebook.memory.model import Model, ModelError
from minutebook.memory.replies import ReplyError
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.schema import SCHEMA, Stats
from minutebook.memory.schemas.features import Domain
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.upkeep.proposer import Brief, Proposer, example
from minutebook.memory.schemas.upkeep.survey import Survey
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.learning import (
    Candidate,
    Context,
    Draft,
    Gate,
    Learner,
    Round,
    registry,
)
from minutebook.workers.schemas.gates import CitationGate, ProblemGate


@dataclass(frozen=True)
class SchemaContext(Context):
    brief: Brief
    survey: Survey
    domain: Domain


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
    number: int = 0
    """That episode's number."""

    def context(self, round_: Round, memory: Memory) -> SchemaContext | None:
        survey = banks.survey(memory, self.tuning, self.episode, self.number)
        schemas = [schema for key in self.schemas for schema in survey.bank if schema.key == key]
        episodes = banks.episodes(memory.log, self.shown)
        if len(schemas) < len(self.schemas) or not episodes:
            return None  # They were retired or erased since the schedule chose them.
        brief = Brief(self.mechanism, [episodes[p] for p in self.shown if p in episodes], schemas)
        domain = banks.configured(memory, round_.base).domain
        return SchemaContext(list(episodes), list(episodes), brief, survey, domain)

    def propose(self, round_: Round, context: SchemaContext, model: Model) -> Draft:
        brief, survey = context.brief, context.survey
        try:
            if self.mechanism == "exemplify":
                update = example(brief.shown[0])
            else:
                update = Proposer(model, context.domain).update(brief, survey.past)
        except ModelError as error:
            if error.bad_request:
                raise ReplyError(str(error)) from error
            raise
        evolving = self.mechanism == "evolve"
        parents = [] if evolving else [schema.revision for schema in brief.schemas]
        reasoning = f"{self.mechanism.capitalize()}: {update.reasoning}"
        if [parent.item for parent in parents] == [update.item]:
            return Draft(reasoning)
        evicted = [schema.revision for schema in survey.evicted() or []]
        return Draft(
            reasoning,
            write=[update.item],
            retire=evicted if evolving else parents[1:],
            derived_from=[parent.position for parent in parents],
            evidence=update.cites,
        )

    def gates(self) -> Sequence[Gate]:
        problems = ProblemGate(self.mechanism, self.shown, self.tuning, self.episode)
        return [CitationGate(self.mechanism), problems]

    def statistics(self, tx: Transaction, candidate: Candidate) -> Mapping[str, Figures]:
        """New content starts from the statistics that are in force as it is settled."""
        keys = [change.key for change in candidate.proposal.event.changes]
        bank = {schema.key: schema for schema in banks.schemas(tx, tx.version())}

        def placed(hook: Hook) -> int:
            return tx.append(hook.event(), cause=candidate.proposal.position).position

        match self.mechanism, [bank[key] for key in keys if key in bank]:
            case "evolve", _:
                stats = Stats(born=self.number, hook=placed(Hook.warm(self.shown)))
            case "merge", [kept, absorbed]:
                hooks, share = (
                    banks.hooks(tx.log, [kept, absorbed]),
                    kept.stats.share(absorbed.stats),
                )
                hook = hooks[absorbed.key].towards(hooks[kept.key], share)
                stats = replace(kept.stats.joined(absorbed.stats), hook=placed(hook))
            case "correct", [old]:
                stats = old.stats.corrected()
            case _, [old]:
                stats = old.stats
            case _:
                return {}
        return {keys[0]: stats.figures()}
