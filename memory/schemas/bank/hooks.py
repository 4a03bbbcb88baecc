"""A schema's hook: the moving average of embeddings and features by which it is retrieved.

A moving average is a weighted sum, so a hook is kept as the weight of each episode in it. What
weight is left, the anchor, belongs to the schema's own text.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from minutebook.events.types.schemas import HookMoved
from minutebook.memory.embedder import Vectors
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import Features

_MOST_EPISODES = 64
_WARM_START = 0.5
_LEAST_ANCHOR = 0.01
"""Keeps an offset finite."""

FACETS = ("structure", "heuristics", "quantities")
"""The features that a hook is matched on, besides the embedding."""


@dataclass(frozen=True, slots=True)
class Hook:
    weights: Mapping[int, float] = field(default_factory=dict)
    """The weight of each episode, by its position."""

    @classmethod
    def of(cls, moved: HookMoved) -> "Hook":
        return cls(dict(zip(moved.episodes, moved.weights, strict=True)))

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
        return Hook({episode: weights[episode] for episode in sorted(heaviest[-_MOST_EPISODES:])})

    def event(self) -> HookMoved:
        weights = tuple(round(weight, 5) for weight in self.weights.values())
        return HookMoved(episodes=tuple(self.weights), weights=weights)

    def offset(self, episodes: Mapping[int, Episode], embedder: str, size: int) -> Vectors:
        """Return what to add to the unit vector of the schema's text to point at the centroid."""
        pull, anchor = np.zeros(size, np.float32), 1.0
        for weight, episode in self._surviving(episodes):
            if (vector := episode.vector(embedder)) is not None and len(vector) == size:
                pull += weight * vector
                anchor -= weight
        return pull / np.float32(max(anchor, _LEAST_ANCHOR))

    def shares(
        self, facet: str, episodes: Mapping[int, Episode], own: Features
    ) -> dict[str, float]:
        """Return the share of the hook's weight that has each tag of a facet."""
        weighted = [(weight, episode.features) for weight, episode in self._surviving(episodes)]
        anchor = max(0.0, 1 - sum(weight for weight, _ in weighted))
        shares: defaultdict[str, float] = defaultdict(float)
        for weight, features in (*weighted, (anchor, own)):
            for tag in tags(features, facet):
                shares[tag] += weight
        return shares

    def _surviving(self, episodes: Mapping[int, Episode]) -> list[tuple[float, Episode]]:
        return [(weight, episodes[p]) for p, weight in self.weights.items() if p in episodes]


def tags(features: Features, facet: str) -> list[str]:
    return [features.structure] if facet == "structure" else sorted({*getattr(features, facet)})
