"""A plan that the agent is following, and whether it would still work."""

from dataclasses import dataclass
from typing import Any

from .experience import Experience
from .model import NO_STATE


@dataclass
class ActivePlan:
    mode: str
    reason: str
    plan: list[Any]

    def works(self, experience: Experience, state: Any) -> bool:
        """Simulate it from this state. It must not lose, and must reach any goal that it has."""
        model = experience.model
        for action in self.plan:
            state, outcome = experience.step(state, model.outline(state), action)
            if outcome in ("won", "lost"):
                return outcome == "won"
            if state is NO_STATE:
                break
        if self.mode == "guess":
            return not experience.tested.issuperset(model.guesses(state))
        return self.mode != "plan"
