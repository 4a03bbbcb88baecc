"""Keeps one executable's state in step with an episode."""

from collections.abc import Iterable, Sequence
from typing import Any

from .model import WorldModel


class Tracker:
    def __init__(self, source: str | None, start: Any, steps: Iterable[Sequence[Any]]) -> None:
        self.source, self.model = source, WorldModel(source)
        self.state = self.model.start(start)
        for action, observation, outcome in steps:
            self.observe(action, observation, outcome)

    def predict(self, action: Any) -> dict[str, Any]:
        return self.model.predict(self.state, action)[1]

    def observe(self, action: Any, observation: Any, outcome: str) -> bool:
        """Return whether the executable foresaw it."""
        state, prediction = self.model.predict(self.state, action)
        foreseen = claim(prediction) == (observation, outcome)
        self.state = self.model.follow(state, observation, missed=not foreseen)
        return foreseen


def claim(prediction: dict[str, Any]) -> tuple[Any, Any]:
    return prediction["observation"], prediction["outcome"]
