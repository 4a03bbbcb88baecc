"""The learner of rulebooks. Its failures are the transitions that the executable misses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from minutebook.memory.adoption import rejection_for
from minutebook.memory.items import Item
from minutebook.memory.model import Model
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.checking import contradictions, trial
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.llm import ModelProposer, ProposerTools
from minutebook.memory.rulebook.proposer import (
    RULE,
    Proposer,
    ProposerError,
    Reflection,
    is_induced,
)
from minutebook.memory.rulebook.team.patching import patch
from minutebook.memory.rulebook.team.workspace import Library
from minutebook.projections import proposals
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import rulebooks, workspaces
from minutebook.projections.rulebook.rulebooks import EXECUTABLE_KEY, StoredRulebook
from minutebook.projections.store import Transaction
from minutebook.workers.learning import Draft, Gate, Learner, Round, registry
from minutebook.workers.learning.lessons import COMPILE
from minutebook.workers.models import rates_of
from minutebook.workers.rulebook import compile, impasses, team_proposals
from minutebook.workers.rulebook.compile import Compilation
from minutebook.workers.rulebook.context import RuleContext, gather
from minutebook.workers.rulebook.gates import FidelityGate, ReplayGate
from minutebook.workers.rulebook.privacy import PrivacyGate


@dataclass(frozen=True)
class _RuleDraft(Draft):
    """Its `write` is the whole rulebook."""

    reflection: Reflection | None = None


@dataclass(frozen=True)
class RuleLearner(Learner[RuleContext]):
    name: ClassVar[str] = registry.RULES
    kind: ClassVar[str] = RULE
    needs_model: ClassVar[bool] = False
    can_rebase: ClassVar[bool] = False

    member: int = 1
    """Whose rulebook it keeps, in a population."""
    seen: int | None = None
    """Where the log ended when its proposer read the evidence."""
    partial: bool = False
    """Whether its proposer was given only some of the evidence."""

    @property
    def lane(self) -> str:
        """Each member has its own, so that they learn at the same time."""
        return self.name if self.member == 1 else f"{self.name}:{self.member}"

    def context(self, round_: Round, memory: Memory) -> RuleContext | Draft:
        if memory.restraints().blocks([EXECUTABLE_KEY, population.executable_key(self.member)]):
            return Draft("Learning is paused.")
        sandbox = round_.work.worker.sandbox
        context = gather(memory, sandbox, round_.lesson, self.member, round_.base)
        pending = impasses.without_others(memory.log, round_.pending, self.member)
        if not context.evidence:
            explained = "The rulebook in force already explains all the evidence."
            return Draft(explained, evidence=pending)
        context = replace(context, evidence=sorted({*context.evidence, *pending}))
        for waiting in rulebooks.waiting(memory, self.member)[-1:]:
            lost = rejection_for(proposals.conflicts(memory, waiting.event, waiting.event.base))
            source = rulebooks.proposed(memory, waiting.event).source
            if not (lost or trial.run_trial(sandbox, source, context.brief.evidence).misses):
                return Draft(f"Proposal p{waiting.position} answers the misses, and awaits review.")
        if library := self._team_library(round_, memory):
            return replace(context, sources={*context.sources, *library.positions})
        return context

    def propose(self, round_: Round, context: RuleContext, model: Model) -> Draft:
        with round_.work.reading() as memory:
            library = self._team_library(round_, memory)
        if library:
            reflection = patch(model, round_.work.worker.sandbox, library, context.brief)
        else:
            reflection = _proposer(round_, model, context.brief.evidence).reflect(context.brief)
        keeps = reflection.choice == "keep"
        return _RuleDraft(
            reflection.reasoning,
            write=() if keeps else self._rules(round_, reflection, context.edition),
            repair=reflection.choice == "repair",
            owners=reflection.owners,
            reflection=reflection,
        )

    def gates(self) -> Sequence[Gate]:
        return [PrivacyGate(), ReplayGate(self.seen, self.partial), FidelityGate()]

    def compile(
        self, tx: Transaction, round_: Round, context: RuleContext, draft: Draft, reflection: int
    ) -> bool:
        assert isinstance(draft, _RuleDraft)
        assert draft.reflection is not None
        work, made, brief = round_.work, draft.reflection, context.brief
        # Two conversations can differ in what they do not show, so calls contradict nothing.
        if not (round_.rejections or brief.evidence.of_tools) and (
            groups := contradictions.involving(brief.evidence, context.evidence)
        ):
            tx.append(contradictions.verdict(groups).event(), cause=reflection)
        if draft.write:
            rules = rulebooks.write_rules(tx, draft.write, context.edition, reflection)
            judging = replace(self, seen=context.log_size, partial=brief.partial)
            lesson = round_.lesson.replace(
                settings=judging.lesson(round_.config).settings,
                evidence=tuple(context.evidence),
                # On the same evidence, the inducer would repeat itself.
                may_retry=bool(round_.config.model or brief.partial),
            )
            compilation = Compilation(
                lesson=lesson,
                member=self.member,
                base=round_.base,
                rules=tuple(rule.position for rule in rules),
            )
            if made.executable is None:
                work.then(tx, COMPILE, reflection, compilation)
            else:  # The rules and their code were written together.
                compile.submit(tx, work, compilation, reflection, [made.executable], [reflection])
        if made.notes or made.retired:
            team_proposals.notes(tx, round_.base, made.notes, made.retired, reflection)
        return True

    def _team_library(self, round_: Round, memory: Memory) -> Library | None:
        in_team = round_.config.team and round_.config.model and self.member == 1
        return workspaces.library(memory, round_.base) if in_team else None

    def _rules(self, round_: Round, reflection: Reflection, edition: StoredRulebook) -> list[Item]:
        """Return the proposer's rules, with those put back that it may not touch."""
        if not reflection.rules:
            raise ProposerError("it leaves the rulebook empty")
        with round_.work.reading() as memory:
            restraints = memory.restraints()
        compiled = edition.executable.derived_from if edition.executable else ()
        # The inducer cannot read a rule that an operator wrote, so it has no cause to drop one.
        foreign = [r for r in edition.rules if not (is_induced(r.item) or r.position in compiled)]
        kept = {
            rule.item.name: rule.item
            for rule in edition.rules
            if restraints.blocks([rule.key]) or (not round_.config.model and rule in foreign)
        }
        written = (population.stored(self.member, rule) for rule in reflection.rules)
        return list(({rule.name: rule for rule in written} | kept).values())


def _proposer(round_: Round, model: Model, evidence: Evidence) -> Proposer:
    """Choose the proposer. A model writes code as it reflects, unless there are many candidates."""
    config = round_.config
    if config.model is None:
        return Inducer()
    tools = ProposerTools(round_.work.worker.sandbox, evidence) if config.candidates == 1 else None
    return ModelProposer(model, tools, rates_of(config.model.name).takes_images)
