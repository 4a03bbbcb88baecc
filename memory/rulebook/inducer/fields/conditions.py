"""Conditions: every simple test that a guard might make, and the rows in which each holds."""

import itertools
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields import arithmetic, terms
from minutebook.memory.rulebook.inducer.fields.arithmetic import Formulas, number, significant
from minutebook.memory.rulebook.inducer.fields.features import (
    MAX_LABELS,
    Column,
    Features,
    Floats,
    constant_bits,
    is_date,
    is_label,
    is_number,
)
from minutebook.memory.rulebook.inducer.fields.terms import ABSENT, OPERATORS, Term, constant

Guard: TypeAlias = tuple[Term, ...]
"""Tests that must all hold."""
Words: TypeAlias = NDArray[np.uint64]

_ORDERINGS = ("<=", ">", ">=", "<")
_MAX_IN_SUMS, _MAX_IN_BOUNDED_SUMS = 14, 7
_MAX_THRESHOLDS, _MAX_THRESHOLDS_OF_SUMS = 200, 40


class Block(NamedTuple):
    """Tests of one shape: for each, the rows in which it holds and what it costs."""

    truth: NDArray[np.bool_]
    bits: Floats
    guard: Callable[[int], Guard]
    """Most tests are never chosen, so their terms are made on demand."""


class Conditions:
    """Of the tests that hold in the same rows, only the cheapest is kept."""

    def __init__(self, size: int, blocks: Iterable[Block]) -> None:
        self._blocks = [block for block in blocks if len(block.bits)]
        self._starts = [0, *itertools.accumulate(len(block.bits) for block in self._blocks)]
        packed = np.zeros((self._starts[-1], 8 * -(-size // 64)), dtype=np.uint8)
        for start, block in zip(self._starts, self._blocks, strict=False):
            rows = np.packbits(block.truth, axis=1, bitorder="little")
            packed[start : start + len(rows), : rows.shape[1]] = rows
        bits = np.concatenate([np.empty(0), *(block.bits for block in self._blocks)])
        order = np.argsort(bits, kind="stable")
        _, firsts = np.unique(packed[order].view(f"V{packed.shape[1]}"), return_index=True)
        self._kept = order[np.sort(firsts)]
        self.bits: Floats = bits[self._kept]
        """In rising order."""
        self.words: Words = np.ascontiguousarray(packed[self._kept].view("<u8").T)
        self._blocks = [block._replace(truth=block.truth[:0].copy()) for block in self._blocks]

    def guard(self, index: int) -> Guard:
        original = int(self._kept[index])
        block = bisect_right(self._starts, original) - 1
        return self._blocks[block].guard(original - self._starts[block])

    def rows(self, index: int) -> int:
        return int.from_bytes(self.words[:, index].tobytes(), "little")

    def counts(self, rows: int, affordable: int) -> NDArray[np.intp]:
        """In how many of some rows each of the first so many tests holds."""
        wanted = np.frombuffer(rows.to_bytes(8 * len(self.words), "little"), dtype="<u8")
        counts = np.zeros(affordable, dtype=np.intp)
        for words, word in zip(self.words, wanted, strict=True):
            if word:
                counts += np.bitwise_count(words[:affordable] & word)
        return counts


def basic(features: Features, columns: Sequence[Column]) -> Iterator[Block]:
    """Tests of the columns, and of sums and products of the cheapest."""
    numeric = [column for column in columns if column.is_numeric]
    ones = arithmetic.singles(numeric, len(features))
    few = arithmetic.singles(numeric[:_MAX_IN_SUMS], len(features))
    fewer = arithmetic.singles(numeric[:_MAX_IN_BOUNDED_SUMS], len(features))
    yield listed(features, (test for column in columns for test in _about(column)))
    yield listed(features, _between(columns, columns))
    yield from _compared(ones, ones, (*_ORDERINGS, "==", "!="), 1.0)
    yield from _thresholds(ones, _MAX_THRESHOLDS)
    yield from _compared(arithmetic.pairs(few, "+*"), few, _ORDERINGS, 2.5)
    yield from _compared(
        arithmetic.pairs(fewer, "+*"), arithmetic.pairs(fewer, "+-"), _ORDERINGS, 3.5
    )
    yield from _thresholds(arithmetic.pairs(fewer, "+-*/"), _MAX_THRESHOLDS_OF_SUMS, 2.0)


def derived(
    features: Features, new: Sequence[Column], columns: Sequence[Column]
) -> Iterator[Block]:
    """Tests of further columns, alone and against the others."""
    yield listed(features, (test for column in new for test in _about(column)))
    yield listed(features, _between(new, columns))
    ones = arithmetic.singles([column for column in new if column.is_numeric], len(features))
    others = arithmetic.singles([c for c in (*columns, *new) if c.is_numeric], len(features))
    negated = Formulas([("negative", t) for t in others.terms], -others.values, others.bits + 2)
    yield from _compared(ones, arithmetic.joined(others, negated), (*_ORDERINGS, "==", "!="), 1.0)
    yield from _thresholds(ones, _MAX_THRESHOLDS)


def numeric(features: Features, columns: Sequence[Column]) -> Iterator[Block]:
    """Only the comparisons of some numbers, with each other and with bounds."""
    ones = arithmetic.singles(columns, len(features))
    yield from _compared(ones, ones, (">", "<=", "==", "!="), 1.0)
    yield from _thresholds(ones, _MAX_THRESHOLDS)
    yield listed(features, ((("==", c.term, constant(0)), c.bits + 1.5) for c in columns))


def listed(features: Features, tests: Iterable[tuple[Term, float]]) -> Block:
    """Each test, and its opposite. Neither holds where the test makes no sense."""
    guards: list[Guard] = []
    truth, costs = [], []
    for (name, left, right), bits in tests:
        pairs = zip(features.values(left), features.values(right), strict=True)
        results = [_compare(name, *pair) for pair in pairs]
        guards += [((name, left, right),), ((terms.OPPOSITES[name], left, right),)]
        truth += [[r is True for r in results], [r is False for r in results]]
        costs += [bits, bits + 0.05]
    return Block(np.array(truth, dtype=bool), np.array(costs), guards.__getitem__)


def known_guards(features: Features, guards: Sequence[Guard], bits: float) -> Block:
    """Guards that are already known, each at one price."""
    truth = [
        [
            all(value is True for value in row)
            for row in zip(*map(features.values, guard), strict=True)
        ]
        for guard in guards
    ]
    return Block(np.array(truth, dtype=bool), np.full(len(guards), bits), guards.__getitem__)


def _compare(name: str, left: object, right: object) -> object:
    try:
        return None if left is ABSENT or right is ABSENT else OPERATORS[name].apply(left, right)
    except TypeError:
        return None


def _about(column: Column) -> Iterator[tuple[Term, float]]:
    term, bits, labels = column.term, column.bits, column.labels
    common = [
        label for label, count in labels.most_common(MAX_LABELS) if count > 1 or len(labels) < 9
    ]
    for label in itertools.filterfalse(is_date, common):
        if not is_number(label):
            yield ("==", term, constant(label)), bits + constant_bits(label)
        elif len(labels) < 9 or not label:  # A bound is likelier than one value, and extrapolates.
            yield ("==", term, constant(label)), bits + constant_bits(label) + 1.5
    if None in labels:
        yield ("==", term, constant(None)), bits + 1.5
    if column.holding(str) and len(labels) < 10:
        for size in range(2, min(3, len(labels) // 2) + 1):
            for chosen in itertools.combinations(sorted(labels, key=str), size):
                yield ("in", term, constant(chosen)), bits + 2 * size + 0.5
    yield from _about_contents(column)


def _about_contents(column: Column) -> Iterator[tuple[Term, float]]:
    term, bits = column.term, column.bits
    if (
        term[0] == "at"
        and any(value is ABSENT for value in column.values)
        and term[2][0] == "const"
    ):
        yield ("in", term[2], term[1]), bits + 2
    items = Counter(x for value in column.holding(list) for x in value if isinstance(x, str))
    for item, count in items.most_common(MAX_LABELS // 2):
        if count > 1:
            yield ("in", constant(item), term), bits + 4


def _between(some: Sequence[Column], others: Sequence[Column]) -> Iterator[tuple[Term, float]]:
    """Equalities, orderings of text such as dates, and membership."""
    contents = {column: _contents(column) for column in others}
    for one, other in itertools.product(some, others):
        bits = one.bits + other.bits + 1
        if one.term == other.term or not one.labels:
            continue
        if not one.is_numeric and one.labels.keys() & other.labels.keys() - {None}:
            yield ("==", one.term, other.term), bits + 2 * bool(one.holding(bool))
        if _is_dated(one) and _is_dated(other):
            yield ("<", one.term, other.term), bits
        if one.labels.keys() & contents[other]:
            yield ("in", one.term, other.term), bits - 1
        elif one.is_numeric and set(map(str, one.labels)) & contents[other]:
            yield ("in", ("str", one.term), other.term), bits - 1


def _contents(column: Column) -> set[Json]:
    """The labels that are items of its lists, or keys of its objects."""
    collections = *column.holding(list), *column.holding(dict)
    return {item for collection in collections for item in collection if is_label(item)}


def _is_dated(column: Column) -> bool:
    texts = column.holding(str)
    return bool(texts) and all(text[:4].isdigit() for text in texts)


def _compared(
    left: Formulas, right: Formulas, names: Sequence[str], bits: float
) -> Iterator[Block]:
    a, b = left.values[:, None], right.values[None]
    defined = np.isfinite(a) & np.isfinite(b)
    for name in names:

        def guard(index: int, name: str = name) -> Guard:
            i, j = divmod(index, len(right.terms))
            return ((name, left.terms[i], right.terms[j]),)

        truth = (OPERATORS[name].apply(a, b) & defined).reshape(-1, a.shape[-1])
        costs = left.bits[:, None] + right.bits + bits + (name not in _ORDERINGS)
        yield Block(truth, costs.ravel(), guard)


def _thresholds(bank: Formulas, most: int, extra: float = 0.0) -> Iterator[Block]:
    """Bounds at the round numbers next to each value."""
    for term, values, bits in zip(*bank, strict=True):
        seen = np.unique(values[np.isfinite(values)])
        if len(seen) < 2:
            continue
        near = [
            significant(seen, digits, way) for digits in (1, 2, 3) for way in (np.floor, np.ceil)
        ]
        found = dict.fromkeys(itertools.chain([0.0], *(np.unique(x).tolist() for x in near), seen))
        bounds = [number(bound) for bound in itertools.islice(found, most)]
        costs = np.array([constant_bits(bound) for bound in bounds]) + bits + extra + 0.5
        finite = np.where(np.isfinite(values), values, np.nan)
        column = np.array(bounds, dtype=np.float64)[:, None]
        truth = np.concatenate([OPERATORS[name].apply(finite, column) for name in _ORDERINGS])

        def guard(index: int, term: Term = term, bounds: list[float] = bounds) -> Guard:
            name, bound = divmod(index, len(bounds))
            return ((_ORDERINGS[name], term, constant(bounds[bound])),)

        yield Block(truth, np.tile(costs, len(_ORDERINGS)), guard)
