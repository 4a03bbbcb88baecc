"""The actions that a search tries from each state."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .arguments import concrete, is_offered, ranges
from .model import WorldModel
from .plugins import PolicyPlugin


@dataclass(frozen=True)
class Options:
    """Where the world leaves arguments open, the executable's `actions(state)` has first say."""

    model: WorldModel
    offered: Sequence[Any]
    usual: list[Any]
    """For a state of which the executable names none."""
    is_open: bool
    excluded: Sequence[Any] = ()
    seed: str | None = None
    """If there is one, it shuffles what the executable names."""

    @classmethod
    def at(
        cls, model: WorldModel, offered: Sequence[Any], seen: Any, plugins: Sequence[PolicyPlugin]
    ) -> "Options":
        """The options of a search that starts from this observation."""
        return cls(model, offered, concrete(offered, seen, plugins), any(map(ranges, offered)))

    def __call__(self, state: Any) -> list[Any]:
        if not self.is_open:
            return self.usual
        named = [
            action
            for action in self.model.actions(state)
            if action not in self.excluded and is_offered(action, self.offered)
        ]
        return (_shuffled(named, self.seed) if self.seed else named) or self.usual

    def without(self, actions: Sequence[Any]) -> "Options":
        """Leave these actions out, unless there are no others."""
        usual = [action for action in self.usual if action not in actions]
        return replace(self, usual=usual, excluded=actions) if usual else self

    def shuffled(self, seed: str) -> "Options":
        return replace(self, usual=_shuffled(self.usual, seed), seed=seed)


def _shuffled(actions: list[Any], seed: str) -> list[Any]:
    return random.Random(seed).sample(actions, len(actions))
