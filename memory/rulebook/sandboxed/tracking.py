"""Keeps one executable's state in step with an episode."""

from collections.abc import Iterable, Sequence
from typing import Any

from .misses import is_nearly_right
from .model import NO_STATE, WorldModel


class Tracker:
    def __init__(self, source: str | None, start: Any, steps: Iterable[Sequence[Any]]) -> None:
        self.source, self.model = source, WorldModel(source)
        self.state = self.model.start(start)
        self._foreseen = True
        self._expected: Any = NO_STATE
        """After a small miss, the state that was predicted."""
        for action, observation, outcome in steps:
            self.observe(action, observation, outcome)

    def predict(self, action: Any) -> dict[str, Any]:
        return self.model.predict(self.state, action)[1]

    def observe(self, action: Any, observation: Any, outcome: str) -> None:
        state, prediction = self.model.predict(self.state, action)
        self._foreseen = claim(prediction) == (observation, outcome)
        is_small = not self._foreseen and is_nearly_right(prediction, observation, outcome)
        self._expected = state if is_small else NO_STATE
        self.state = self.model.follow(state, observation, missed=not self._foreseen)

    def holds(self, plan: Sequence[Any]) -> bool:
        """Whether the last step was foreseen, or so nearly that the rest of a plan ends alike."""
        if self._expected is NO_STATE:
            return self._foreseen
        return self._ending(self.state, plan) == self._ending(self._expected, plan)

    def _ending(self, state: Any, plan: Sequence[Any]) -> tuple[str, list[str]]:
        """Return the outcome of a plan, and the guesses at the goal that then hold."""
        outcome = "playing"
        for action in plan:
            state, outcome = self.model.step(state, action)
            if outcome != "playing":
                break
        return outcome, self.model.guesses(state)


def claim(prediction: dict[str, Any]) -> tuple[Any, Any]:
    return prediction["observation"], prediction["outcome"]
