"""Two-stage retrieval: filter by operator, then score what is left."""

from collections.abc import Mapping, Sequence

from minutebook.memory.schemas.bank.hooks import FACETS, Hook, tags
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import Domain, Features, extract
from minutebook.memory.schemas.tuning import Weights


def candidates(bank: Sequence[Schema], operator: str) -> list[Schema]:
    """Return the operator's schemas and those with no operator; or all, if it has none."""
    if all(schema.content.operator != operator for schema in bank):
        return list(bank)
    return [schema for schema in bank if schema.content.operator in (operator, None)]


def likeness(
    domain: Domain, problem: Features, schema: Schema, hook: Hook, episodes: Mapping[int, Episode]
) -> dict[str, float]:
    """Score how well a hook matches a problem, in each facet except the embedding."""
    own = extract(domain, schema.revision.item.text)
    return {
        facet: _jaccard(tags(problem, facet), hook.shares(facet, episodes, own)) for facet in FACETS
    }


def score(parts: Mapping[str, float], weights: Weights) -> float:
    return round(sum(weight * float(parts[name]) for name, weight in weights), 6)


def _jaccard(wanted: Sequence[str], shares: Mapping[str, float]) -> float:
    """Jaccard's index, where one set has each of its members only in part."""
    common = sum(shares.get(tag, 0.0) for tag in wanted)
    either = len(wanted) + sum(shares.values()) - common
    return round(common / either, 6) if either else 0.0
