"""Ranges behave as the sets that they stand for."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from minutebook.events import ranges

SETS = st.sets(st.integers(1, 30))


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30))))
def test_merging_gives_the_union_in_the_fewest_ranges(pairs):
    merged = ranges.merge(pairs)
    union = {n for first, last in pairs for n in range(first, last + 1)}
    assert list(ranges.positions(merged)) == sorted(union)
    assert all(last + 1 < first for (_, last), (first, _) in pairwise(merged))


@given(SETS, SETS)
def test_subtraction(some, holes):
    assert ranges.subtract(ranges.of(some), ranges.of(holes)) == ranges.of(some - holes)


@given(SETS, st.integers(0, 31), st.integers(0, 31))
def test_clipping(some, first, last):
    inside = some.intersection(range(first, last + 1))
    assert ranges.clip(ranges.of(some), first, last) == ranges.of(inside)


@given(SETS)
def test_membership(some):
    assert {n for n in range(32) if ranges.contains(ranges.of(some), n)} == some
