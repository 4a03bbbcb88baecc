"""Proposes formulas that may explain some numbers. The caller checks them on every row."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.rulebook.inducer.fields.features import Column, Floats, constant_bits
from minutebook.memory.rulebook.inducer.fields.terms import OPERATORS, Term, constant, parts

MAX_OPERANDS = 18
_SCREENED_ROWS = 20
_MAX_FACTORS = 8
"""Of the operands whose products may be scaled by a rate from a table."""
_KEPT = 5
_EXACT = 1e-6
_ARRAY: dict[str, Callable[[Floats, Floats], Floats]] = {
    **{name: OPERATORS[name].apply for name in ("+", "-", "*", "/", "//", "%")},
    "min": np.minimum,
    "max": np.maximum,
}
_SYMMETRIC = ("+", "*", "min", "max")


class Formulas(NamedTuple):
    """Formulas, with a row of values for each."""

    terms: list[Term]
    values: Floats
    bits: Floats

    def at(self, rows: Sequence[int] | NDArray[np.intp]) -> "Formulas":
        return self._replace(values=self.values[:, rows])


def singles(columns: Sequence[Column], size: int) -> Formulas:
    values = np.array([column.numbers for column in columns]).reshape(len(columns), size)
    return Formulas([c.term for c in columns], values, np.array([c.bits for c in columns]))


def pairs(bank: Formulas, operators: Sequence[str]) -> Formulas:
    found = []
    for name in operators:
        choose = itertools.combinations if name in _SYMMETRIC else itertools.permutations
        indices = np.array(list(choose(range(len(bank.terms)), 2)), dtype=np.intp)
        left, right = indices.reshape(-1, 2).T
        found.append(
            Formulas(
                [(name, bank.terms[i], bank.terms[j]) for i, j in zip(left, right, strict=True)],
                _ARRAY[name](bank.values[left], bank.values[right]),
                bank.bits[left] + bank.bits[right] + OPERATORS[name].bits,
            )
        )
    return joined(*found)


def joined(*banks: Formulas) -> Formulas:
    return Formulas(
        [term for bank in banks for term in bank.terms],
        np.concatenate([bank.values for bank in banks]),
        np.concatenate([bank.bits for bank in banks]),
    )


def significant(values: Floats, digits: int, rounding: Callable[[Floats], Floats]) -> Floats:
    unit = 10.0 ** (np.floor(np.log10(np.abs(values))) - digits + 1)
    return np.where(values == 0, 0.0, rounding(values / unit) * unit)


def number(value: float) -> int | float:
    tidy = float(f"{value:.12g}")
    return int(tidy) if tidy.is_integer() else tidy


class Residual(NamedTuple):
    """What is left to explain once a formula's outer steps, `(operator, left side)`, are undone."""

    steps: tuple[tuple[str, Term], ...]
    rest: Floats
    bits: float

    def around(self, term: Term) -> Term:
        for name, left in reversed(self.steps):
            term = name, left, term
        return term

    def inside(self, bank: Formulas, indices: Sequence[int]) -> Iterator["Residual"]:
        for i in indices:
            values, bits = bank.values[i], self.bits + bank.bits[i] + 1
            yield Residual((*self.steps, ("+", bank.terms[i])), self.rest - values, bits)
            yield Residual((*self.steps, ("-", bank.terms[i])), values - self.rest, bits)


Guess = tuple[float, Residual, Term]
"""The bits that it saves, and the term that fills a frame."""


@dataclass(frozen=True)
class FormulaSearch:
    """A search for the formula of one field. A `deep` one tries the costlier shapes."""

    operands: Sequence[Column]
    own: Sequence[Term]
    """The terms for the field's own old value."""
    keys: Sequence[Column]
    target: Floats
    places: int
    """Of decimals, in the target."""
    tolerance: float
    value_bits: float
    """What explaining one row is worth."""

    def guesses(self, rows: Sequence[int], *, deep: bool) -> Iterator[Term]:
        sample = rows[:: -(-len(rows) // _SCREENED_ROWS)]
        everywhere = singles(self.operands, len(self.target))
        ones = everywhere.at(sample)
        bank = joined(ones, pairs(ones, list(_ARRAY)))
        near = self._near(ones, sample)
        if deep:
            every = range(len(ones.terms))
            far = [inner for residual in near for inner in residual.inside(ones, every)]
            found = [*self._products(near, ones, bank), *self._tables(everywhere, rows)]
            found += self._scaled(near, bank) + self._scaled(far[: 2 * len(every)], ones)
            found += self._lines(near, ones) + self._plain(far, bank)
        else:
            found = self._plain(near, bank) + self._shifted(near, bank)
        found.sort(key=lambda guess: -guess[0])
        for _, residual, term in found[: 6 * _KEPT]:
            yield from self._roundings(residual, term)

    def _near(self, ones: Formulas, rows: Sequence[int]) -> list[Residual]:
        """Return the target itself, and its differences from the field's old value."""
        whole = Residual((), self.target[rows], 0.0)
        return [whole, *whole.inside(ones, [i for i, t in enumerate(ones.terms) if t in self.own])]

    def _hits(self, values: Floats, rest: Floats, *, rough: bool = True) -> Floats:
        """Count the rows that each formula gets right. If `rough`, a rounding error counts 0.9."""
        error, slack = np.abs(values - rest), self.tolerance + _EXACT
        hits = error <= slack
        if rough:
            hits = hits + 0.9 * (~hits & (error < 10.0**-self.places - _EXACT))
        return np.asarray(hits.sum(axis=-1), dtype=np.float64)

    def _best(self, hits: Floats, bits: Floats) -> Iterator[tuple[float, int]]:
        gains = hits * self.value_bits - bits
        for index in np.argsort(-gains, kind="stable")[:_KEPT] if (gains > 0).any() else ():
            if gains[index] > 0:
                yield gains[index], index

    def _plain(self, residuals: list[Residual], bank: Formulas) -> list[Guess]:
        return [
            (gain, residual, bank.terms[i])
            for residual in residuals
            for hits in [self._hits(bank.values, residual.rest, rough=len(residual.steps) < 2)]
            for gain, i in self._best(hits, bank.bits + residual.bits)
        ]

    def _products(
        self, residuals: list[Residual], ones: Formulas, bank: Formulas
    ) -> Iterator[Guess]:
        for residual, (term, values, bits) in itertools.product(residuals, zip(*ones, strict=True)):
            hits = self._hits(values * bank.values, residual.rest)
            for gain, i in self._best(hits, bank.bits + residual.bits + bits + 2):
                yield gain, residual, ("*", term, bank.terms[i])

    def _shifted(self, residuals: list[Residual], bank: Formulas) -> list[Guess]:
        """Guess a formula plus a constant."""
        found: list[Guess] = []
        bank = _with_constant(bank, 0)
        for residual in residuals:
            shifts, hits = self._shifts(bank.values, residual.rest)
            for gain, i in self._best(hits, bank.bits + residual.bits + 6):
                found.append((gain, residual, _plus(bank.terms[i], number(shifts[i]))))
        return found

    def _scaled(self, residuals: list[Residual], bank: Formulas) -> list[Guess]:
        """Guess a formula times a constant."""
        found: list[Guess] = []
        for residual in residuals:
            scales, hits = self._scales(bank.values, residual.rest)
            for gain, i in self._best(hits, bank.bits + residual.bits + 9):
                found.append((gain, residual, _times(bank.terms[i], scales[i])))
        return found

    def _lines(self, residuals: list[Residual], bank: Formulas) -> list[Guess]:
        """A multiple of one operand, plus a constant."""
        found: list[Guess] = []
        for residual, digits in itertools.product(residuals, (2, 4)):
            low, high = np.argsort(residual.rest)[[0, -1]]
            slopes = (residual.rest[high] - residual.rest[low]) / (
                bank.values[:, high] - bank.values[:, low]
            )
            slopes = significant(slopes, digits, np.rint)
            rests = np.round(residual.rest - slopes[:, None] * bank.values, self.places)
            shifts = np.sort(rests)[:, len(residual.rest) // 2]
            hits = self._hits(slopes[:, None] * bank.values + shifts[:, None], residual.rest)
            for gain, i in self._best(hits, bank.bits + residual.bits + 16):
                found.append(
                    (gain, residual, _plus(_times(bank.terms[i], slopes[i]), number(shifts[i])))
                )
        return found

    def _tables(self, everywhere: Formulas, rows: Sequence[int]) -> Iterator[Guess]:
        """An amount, or a rate, that depends on a category."""
        ones, share = everywhere.at(rows), min(1.0, _SCREENED_ROWS / len(rows))
        few = Formulas(
            ones.terms[:_MAX_FACTORS], ones.values[:_MAX_FACTORS], ones.bits[:_MAX_FACTORS]
        )
        fits = {
            "+": (self._shifts, _with_constant(ones, 0)),
            "*": (self._scales, joined(ones, pairs(few, ["*"]))),
        }
        for key, residual, name in itertools.product(self.keys, self._near(ones, rows), fits):
            (fit, bank), labels = fits[name], [key.values[row] for row in rows]
            groups = {label: np.flatnonzero([x == label for x in labels]) for label in key.labels}
            fitted = {
                k: fit(bank.values[:, g], residual.rest[g]) for k, g in groups.items() if len(g)
            }
            hits = sum((count - 1 for _, count in fitted.values()), np.zeros(len(bank.terms)))
            for gain, i in self._best(hits * share, bank.bits + residual.bits + key.bits):
                entries = [[k, number(c[i])] for k, (c, n) in fitted.items() if n[i]]
                table = "table", key.term, constant(entries)
                yield (
                    gain,
                    residual,
                    table if bank.terms[i] == constant(0) else (name, bank.terms[i], table),
                )

    def _shifts(self, values: Floats, rest: Floats) -> tuple[Floats, Floats]:
        anchors = range(0, len(rest), -(-len(rest) // 6))
        tried = np.array([np.round(rest[row] - values[:, row], 9) for row in anchors])
        return _likeliest(tried, self._hits(values + tried[..., None], rest, rough=False))

    def _scales(self, values: Floats, rest: Floats) -> tuple[Floats, Floats]:
        largest = np.argsort(-np.abs(rest))[: 1 + len(rest) // 2 : 1 + len(rest) // 5]
        ratios = rest[largest, None] / values[:, largest].T
        rounded = [significant(ratios, digits, np.rint) for digits in (1, 2, 3, 4)]
        tried = np.concatenate([*rounded, 1 / np.rint(1 / ratios)])
        return _likeliest(tried, self._hits(values * tried[..., None], rest))

    def _roundings(self, residual: Residual, term: Term) -> Iterator[Term]:
        whole = residual.around(term)
        if self.places:
            places = constant(self.places)
            yield ("places", whole, places) if self.places <= 6 and whole[0] in _ARRAY else whole
            yield residual.around(("places", term, places))
            return
        yield whole
        if not any(map(self._may_be_fractional, parts(whole))):
            return
        match term:  # In whole numbers, so that no float falls just short of one.
            case ("*", factor, ("const", text)) if (ratio := Fraction(text)).denominator > 1:
                top = factor if ratio.numerator == 1 else ("*", factor, constant(ratio.numerator))
                yield residual.around(("//", top, constant(ratio.denominator)))
            case ("/", top, bottom):
                yield residual.around(("//", top, bottom))
        for rounding in ("floor", "round", "ceil"):
            yield from (residual.around((rounding, term)), (rounding, whole))

    def _may_be_fractional(self, term: Term) -> bool:
        if term[0] == "const":
            return "." in term[1] or "e-" in term[1]
        return term[0] == "/" or term in self._fractional

    @cached_property
    def _fractional(self) -> set[Term]:
        return {column.term for column in self.operands if column.holding(float)}


def _likeliest(tried: Floats, hits: Floats) -> tuple[Floats, Floats]:
    best, formulas = hits.argmax(axis=0), np.arange(tried.shape[1])
    return tried[best, formulas], hits[best, formulas]


def _with_constant(bank: Formulas, value: int) -> Formulas:
    values = np.full((1, bank.values.shape[1]), float(value))
    return joined(Formulas([constant(value)], values, np.array([-4.0])), bank)


def _plus(term: Term, amount: float) -> Term:
    if term == constant(0):
        return constant(amount)
    return ("+" if amount > 0 else "-", term, constant(abs(amount))) if amount else term


def _times(term: Term, factor: float) -> Term:
    if factor and constant_bits(number(1 / factor)) + 6 < constant_bits(number(factor)):
        return "/", term, constant(number(1 / factor))
    return term if number(factor) == 1 else ("*", term, constant(number(factor)))
