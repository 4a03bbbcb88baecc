"""The rules of upkeep that need no model: what each mechanism picks, and how statistics move."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from minutebook.memory.schemas.bank.schema import Schema, Stats
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.tuning import Tuning


def audited(stats: Stats, accuracy: float) -> Stats:
    """Set the lift: how far the schema's share of wins is above the whole bank's `accuracy`."""
    return replace(stats, lift=stats.wins / stats.uses - accuracy if stats.uses else None)


def promotion(stats: Stats, tuning: Tuning) -> Literal["promoted", "demoted"] | None:
    """Return whether these statistics earn a schema promotion, demotion or neither."""
    if stats.uses < tuning.least_uses:
        return None
    if stats.rate >= tuning.promote_rate:
        return "promoted"
    return "demoted" if stats.rate <= tuning.demote_rate else None


def promoted(stats: Stats, tuning: Tuning) -> Stats:
    """Apply a promotion or demotion. A rate that is already past its limit stays where it is."""
    rate = stats.rate
    match promotion(stats, tuning):
        case "promoted" if rate < tuning.highest_rate:
            rate = min(rate * tuning.promote_factor, tuning.highest_rate)
        case "demoted" if rate > tuning.lowest_rate:
            rate = max(rate * tuning.demote_factor, tuning.lowest_rate)
    return replace(stats, rate=rate)


def needs_correcting(stats: Stats, tuning: Tuning) -> bool:
    return stats.health(tuning) == "weak" and stats.uses >= tuning.least_uses


def ground_for_pruning(stats: Stats, number: int, tuning: Tuning) -> str | None:
    """Return why to prune a schema at episode `number`, if at all. A new one gets one period."""
    if not (stats.uses or stats.corrections) and number - stats.born >= tuning.prune_every:
        return f"No problem has used it in {number - stats.born} episodes."
    if stats.corrections and stats.uses >= tuning.least_uses and stats.rate < tuning.prune_rate:
        return f"Its success rate is {stats.rate:.2f} after a correction and {stats.uses} uses."
    return None


def dispensable(bank: Sequence[Schema], doomed: Collection[Schema]) -> list[Schema]:
    """Choose among the `doomed`, weakest first, so that each operator keeps one schema."""
    left = Counter(schema.content.operator for schema in bank)
    chosen = []
    for schema in sorted(doomed, key=lambda s: (s.stats.rate, s.stats.uses, s.name)):
        if left[schema.content.operator] > 1:
            left[schema.content.operator] -= 1
            chosen.append(schema)
    return chosen


def duplicates(
    bank: Sequence[Schema], cosines: Mapping[tuple[int, int], float], tuning: Tuning
) -> list[tuple[Schema, Schema]]:
    """Disjoint pairs to merge, the closest first. In each, the more used schema leads."""
    free = {schema.revision.position: schema for schema in bank}
    pairs = []
    for (one, other), cosine in sorted(cosines.items(), key=lambda pair: (-pair[1], pair[0])):
        if cosine < tuning.merge_cosine or not free.keys() >= {one, other}:
            continue
        if free[one].content.operator == free[other].content.operator:
            first, second = sorted((free.pop(one), free.pop(other)), key=lambda s: -s.stats.uses)
            pairs.append((first, second))
    return pairs


def recurring_failures(window: Sequence[Episode], tuning: Tuning) -> list[Episode]:
    """The failures of the operator that fails most, if they are enough to call for a schema."""
    failures = defaultdict(list)
    for episode in window:
        if episode.outcome == "wrong":
            failures[episode.features.operator].append(episode)
    worst: list[Episode] = max(failures.values(), key=len, default=[])
    return worst if len(worst) >= tuning.evolve_failures else []
