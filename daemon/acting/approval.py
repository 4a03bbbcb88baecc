"""Decides whether a chosen action may be taken."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from minutebook.events.encoding import Json
from minutebook.events.types.acting import ActionApproved, ActionWithheld
from minutebook.memory.rulebook.evidence import action_name
from minutebook.memory.rulebook.policy_client import Choice

Ask = Callable[[Json, Choice], bool]
"""Puts an observation and the choice made there to a person, and returns their answer."""


@dataclass(frozen=True, slots=True)
class Approver:
    """Withholds every action in shadow mode, and otherwise those that lack a needed approval."""

    shadow: bool = False
    allowed: Collection[str] = ()
    """The actions that the operator approved on starting the run."""
    ask: Ask | None = None
    """None if the run is unattended."""

    def check(
        self, observation: Json, choice: Choice, needs_approval: Collection[str]
    ) -> ActionApproved | ActionWithheld | None:
        """Approve or withhold the chosen action. Return None if it needs no approval."""
        name = str(action_name(choice.action))
        if self.shadow:
            return ActionWithheld(ground="shadow")
        if name not in needs_approval:
            return None
        if name in self.allowed:
            return ActionApproved(beforehand=True)
        if self.ask is None:
            return ActionWithheld(ground="unasked")
        agreed = self.ask(observation, choice)
        return ActionApproved(beforehand=False) if agreed else ActionWithheld(ground="refused")
