"""Two-stage retrieval: filter by operator, then score what is left against each schema's hook."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from minutebook.memory.embedder import Vectors
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import Features
from minutebook.memory.schemas.tuning import Weights

Weighted: TypeAlias = Sequence[tuple[float, Episode]]
"""The episodes in a hook, each with its weight."""

_FACETS = ("structure", "heuristics", "quantities")
_MIN_ANCHOR = 0.01
"""The least weight of a schema's own text in its hook. `offset` divides by that weight."""


def candidates(bank: Sequence[Schema], operator: str) -> list[Schema]:
    """Return the operator's schemas and those with no operator; or all, if it has none."""
    if all(schema.content.operator != operator for schema in bank):
        return list(bank)
    return [schema for schema in bank if schema.content.operator in (operator, None)]


def offset(hook: Weighted, embedder: str, size: int) -> Vectors:
    """Return what to add to the unit vector of a schema's text to point at its hook."""
    pull, anchor = np.zeros(size, np.float32), 1.0
    for weight, episode in hook:
        if (vector := episode.embedding(embedder)) is not None and len(vector) == size:
            pull += weight * vector
            anchor -= weight
    return pull / np.float32(max(anchor, _MIN_ANCHOR))


def similarity(problem: Features, own: Features, hook: Weighted) -> dict[str, float]:
    """Match a problem to a hook, in each facet but the embedding. `own` is of the schema's text."""
    anchor = max(0.0, 1 - sum(weight for weight, _ in hook))
    weighted = [*((weight, episode.features) for weight, episode in hook), (anchor, own)]
    return {facet: _jaccard(facet, problem, weighted) for facet in _FACETS}


def score(parts: Mapping[str, float], weights: Weights) -> float:
    return round(sum(weight * float(parts[name]) for name, weight in weights), 6)


def _jaccard(facet: str, problem: Features, hook: Sequence[tuple[float, Features]]) -> float:
    """Jaccard's index, where the hook has each tag by the share of its weight that has it."""
    wanted = _tags(problem, facet)
    common = sum(weight * len(wanted & _tags(features, facet)) for weight, features in hook)
    held = sum(weight * len(_tags(features, facet)) for weight, features in hook)
    either = len(wanted) + held - common
    return round(common / either, 6) if either else 0.0


def _tags(features: Features, facet: str) -> set[str]:
    return {features.structure} if facet == "structure" else set(getattr(features, facet))
