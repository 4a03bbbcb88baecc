"""Sets of rows. The searches hold one as an integer, in which bit `n` stands for row `n`."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import TypeVar

T = TypeVar("T")


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def indices(rows: int) -> list[int]:
    return select(range(rows.bit_length()), rows)


def select(values: Iterable[T], rows: int) -> list[T]:
    """Given a value for every row, return those of the rows in the set."""
    return [value for row, value in enumerate(values) if rows >> row & 1]


def thinned(rows: Sequence[T], limit: int) -> list[T]:
    """Return an evenly spaced sample of at most `limit` rows."""
    return list(rows[:: 1 + len(rows) // limit])
