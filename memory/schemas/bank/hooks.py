"""A schema's hook: the moving average of embeddings and features by which it is retrieved.

A moving average is a weighted sum, so a hook is kept as the weight of each episode in it. What
weight is left, the anchor, belongs to the schema's own text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from minutebook.events.types.schemas import HookMoved

_MAX_EPISODES = 64
_WARM_START = 0.5


@dataclass(frozen=True, slots=True)
class Hook:
    weights: Mapping[int, float] = field(default_factory=dict)
    """The weight of each episode, by its position."""

    @classmethod
    def warm(cls, episodes: Sequence[int]) -> "Hook":
        """Make a new schema's hook, halfway between its text and the problems behind it."""
        return cls({episode: _WARM_START / len(episodes) for episode in episodes})

    def towards(self, other: "Hook", step: float) -> "Hook":
        """Take one step of the moving average. Only the heaviest episodes are kept."""
        weights = {episode: (1 - step) * weight for episode, weight in self.weights.items()}
        for episode, weight in other.weights.items():
            weights[episode] = weights.get(episode, 0) + step * weight
        heaviest = sorted(weights, key=lambda episode: (weights[episode], episode))
        return Hook({episode: weights[episode] for episode in sorted(heaviest[-_MAX_EPISODES:])})

    def event(self) -> HookMoved:
        weights = tuple(round(weight, 5) for weight in self.weights.values())
        return HookMoved(episodes=tuple(self.weights), weights=weights)
