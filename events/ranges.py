"""Sets of log positions, held as sorted, disjoint, inclusive ranges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import TypeAlias

Ranges: TypeAlias = tuple[tuple[int, int], ...]


def merge(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if first > last:
            continue
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return tuple(merged)


def of(positions: Iterable[int]) -> Ranges:
    return merge((position, position) for position in positions)


def subtract(ranges: Ranges, holes: Ranges) -> Ranges:
    kept, holes = [], merge(holes)
    for first, last in ranges:
        start = bisect_left(holes, first, key=lambda hole: hole[1])
        end = bisect_right(holes, last, key=lambda hole: hole[0])
        for hole_first, hole_last in holes[start:end]:
            kept.append((first, hole_first - 1))
            first = hole_last + 1
        kept.append((first, last))
    return merge(kept)


def clip(ranges: Ranges, first: int, last: int) -> Ranges:
    """Return the part of `ranges` from `first` to `last`."""
    return merge((max(low, first), min(high, last)) for low, high in ranges)


def positions(ranges: Ranges) -> Iterator[int]:
    for first, last in ranges:
        yield from range(first, last + 1)


def contains(ranges: Ranges, position: int) -> bool:
    index = bisect_right(ranges, position, key=lambda bounds: bounds[0])
    return index > 0 and position <= ranges[index - 1][1]
