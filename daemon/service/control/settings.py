"""What an operator has set for an agent, and the check that it has not been set again since."""

from dataclasses import dataclass

from minutebook.daemon.session import Session
from minutebook.events.errors import ConflictError
from minutebook.events.log import Log
from minutebook.events.types import Event
from minutebook.events.types.control import BudgetSet, FactsSet, LearningPolicy, PolicySet
from minutebook.projections import spending
from minutebook.projections.folding.fold import FACTS, Mark

POLICY = (PolicySet, FactsSet)
BUDGET = (BudgetSet,)


@dataclass(frozen=True, slots=True)
class AgentSettings:
    policy: LearningPolicy
    facts: bool
    limits: BudgetSet
    policy_set: int
    budget_set: int
    """The positions at which each was last set, or 0. The setters take them as `expect`."""


def current(session: Session, agent: str) -> AgentSettings:
    with session.store.snapshot(session.store.find(agent)) as memory:
        return AgentSettings(
            policy=memory.restraints().policy,
            facts=bool(memory.marked(Mark.FEATURE, FACTS)),
            limits=spending.budget(memory.log),
            policy_set=memory.log.last_position(*POLICY),
            budget_set=memory.log.last_position(*BUDGET),
        )


def require_unchanged(log: Log, setting: tuple[type[Event], ...], expect: int | None) -> None:
    if expect is not None and expect != log.last_position(*setting):
        raise ConflictError(
            "Someone has changed this setting since it was shown. Nothing was done. "
            "Check what is in force now, and save again."
        )
