"""What real steps have tried and shown, expressed in one executable's states."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .model import NO_STATE, WorldModel
from .outlines import Outline, freeze

Edge = tuple[Outline, Hashable]


class Correction(NamedTuple):
    state: Any
    outcome: str


@dataclass
class Experience:
    model: WorldModel
    tried: set[Hashable] = field(default_factory=set)
    """The contexts of the experiments that have been made."""
    tested: set[str] = field(default_factory=set)
    """The goal guesses that have held without a win."""
    corrections: dict[Edge, Correction] = field(default_factory=dict)
    """The usual result of each step for which the executable predicts another."""
    seen: dict[Edge, tuple[tuple[Outline, str], ...]] = field(default_factory=dict)
    """The latest results of each step."""
    predicted_steps: dict[Edge, Any] = field(default_factory=dict)
    """Exploration's cache of predicted steps. It is cleared when a real step is a surprise."""

    def copy(self) -> "Experience":
        return Experience(
            self.model, set(self.tried), set(self.tested), dict(self.corrections), dict(self.seen)
        )

    def start(self, observation: Any) -> Any:
        state = self.model.start(observation)
        self.tested.update(self.model.guesses(state))
        return state

    def record(self, state: Any, action: Any, observation: Any, outcome: str) -> tuple[Any, bool]:
        """Take in a real step. Return the state that it led to, and whether a plan foresaw it."""
        model = self.model
        predicted, prediction = model.predict(state, action)
        shown = prediction["observation"]
        missed = prediction["outcome"] != outcome or (
            shown != observation and freeze(shown) != freeze(observation)
        )
        after = model.follow(predicted, observation, missed=missed)
        if outcome != "won":
            self.tested.update(model.guesses(after))
        if state is NO_STATE:
            return after, False
        self.tried.update(context for context, *_ in model.experiments(state, action, predicted))

        edge = model.outline(state), freeze(action)
        real = model.outline(after), outcome
        modelled = model.outline(predicted), prediction["outcome"]
        correction = self.corrections.get(edge)
        expected = (model.outline(correction.state), correction.outcome) if correction else modelled
        results = self.seen[edge] = (*self.seen.get(edge, ())[-31:], real)
        if results.count(real) >= results.count(expected):
            if real == modelled:
                self.corrections.pop(edge, None)
            else:
                self.corrections[edge] = Correction(after, outcome)
        self.predicted_steps.pop(
            edge, None
        )  # Or an experiment foreseen in error would never be done.
        if real != expected:
            self.predicted_steps.clear()
        return after, real == expected

    def step(self, state: Any, outline: Outline, action: Any) -> tuple[Any, str]:
        """Predict a step, trusting what has really happened over the executable."""
        if self.corrections and (result := self.corrections.get((outline, freeze(action)))):
            return result
        return self.model.step(state, action)
