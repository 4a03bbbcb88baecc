"""The columns that a tool's rules may read, and the tests that they may make of them."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields import conditions, terms
from minutebook.memory.rulebook.inducer.fields.conditions import Conditions, Guard
from minutebook.memory.rulebook.inducer.fields.features import Column, Features, is_label, is_number
from minutebook.memory.rulebook.inducer.fields.terms import (
    ABSENT,
    ARGS,
    NEW,
    OLD,
    Term,
    at,
    constant,
)
from minutebook.memory.rulebook.inducer.tools.runtime import EARLIER, ITEM, tried
from minutebook.memory.rulebook.inducer.tools.vocabulary import (
    Vocabulary,
    is_id,
    is_personal,
)
from minutebook.memory.rulebook.leniency import Leniency

LEAST_CASES = 3
"""A rule, or a word in one, must rest on this many different records."""

_FORMULAS = ("+", "-", "*", "places")
_MOST_WORDS, _MOST_AMOUNTS, _DEEPEST = 8, 18, 3


@dataclass(frozen=True)
class Row:
    scope: dict[str, Json]
    case: str
    """The ids in the call. Calls about the same records are no independent evidence."""
    customer: str


class Table(Features):
    """A row for each call, or for each item of a list in it."""

    def __init__(
        self, rows: Sequence[Row], vocabulary: Vocabulary, new: Sequence[str] = ()
    ) -> None:
        """`new` has the fields of the result that are worked out already."""
        self.rows, self.vocabulary, self.new = rows, vocabulary, new
        self.all = (1 << len(rows)) - 1
        super().__init__((), Leniency(), 1)

    def values(self, term: Term) -> list[Json]:
        if term not in self._values and (term[0] not in terms.OPERATORS or term[1] == OLD):
            self._values[term] = [tried(term, scope) for scope in self.scopes]
        return super().values(term)

    def within(self, rows: int) -> list[Row]:
        return [row for index, row in enumerate(self.rows) if rows >> index & 1]

    def cases(self, rows: int) -> int:
        return len({row.case for row in self.within(rows)})

    def where(self, truths: Iterable[object]) -> int:
        return sum(bool(truth) << index for index, truth in enumerate(truths))

    def holding(self, guard: Guard) -> int:
        rows = self.all
        for test in guard:
            rows &= self.where(value is True for value in self.values(test))
        return rows

    def is_word(self, value: Json, rows: int) -> bool:
        """Whether a rule may hold a value that these rows have."""
        if isinstance(value, str):
            customers = {row.customer for row in self.within(rows)}
            return len(customers) >= LEAST_CASES and self.vocabulary.allows(value)
        return value is None or isinstance(value, bool) or value in ([], {})

    def surplus(self, taken: int, others: int, bits: float) -> float:
        """By how many bits a guard that tells some rows from others beats chance."""
        some, rest = self.cases(taken), self.cases(others)
        return math.log2(math.comb(some + rest, some)) - bits

    def price(self, guard: Guard) -> float:
        """About how many bits it takes to pick a guard from all that could be made."""
        operands = (operand for test in guard for operand in test[1:])
        return sum(min(self.bits(o), 3.0) if o[0] in _FORMULAS else self.bits(o) for o in operands)

    def bits(self, term: Term) -> float:
        if term[0] == "const" and not is_number(terms.literal(term)):
            return min(super().bits(term), 4.0) - 1
        return super().bits(term)

    @cached_property
    def amounts(self) -> list[Column]:
        return [c for c in self.cheapest() if c.is_numeric and not self.is_name(c.term)]

    def is_name(self, term: Term) -> bool:
        """Whether a column holds identifiers."""
        links = self.scopes[0]["links"]
        if term == at(OLD, ITEM) or any(term == link.source for link in links):
            return True
        if term[0] == "at" and term[2] in (constant(0), constant(-1)):
            return self.is_name(term[1])
        return term[0] in ("at", "each") and is_personal(key_of(term))

    def words(self, column: Column) -> list[Json]:
        """The values that a test may name, if the column is a set of categories."""
        labels = column.labels.keys()
        if column.is_numeric or len(labels) > _MOST_WORDS or self.is_name(column.term):
            return []
        having = {label: self.where(v == label for v in column.values) for label in labels}
        words = [label for label in labels if self.is_word(label, having[label])]
        return words if 2 * sum(column.labels[w] for w in words) > column.labels.total() else []

    def conditions(self, formulas: Iterable[Term] = ()) -> Conditions:
        columns = [c for c in self.cheapest() if not _is_positional(c.term)]
        amounts = [self.column(term, 3.0) for term in formulas if term not in self.columns]
        amounts += [column for column in self.amounts if column in columns]
        tests = [*(t for column in columns for t in self._tests(column)), *self._pairs(columns)]
        numeric = conditions.numeric(self, amounts[:_MOST_AMOUNTS])
        return Conditions(len(self), [conditions.listed(self, tests), *numeric])

    def _tests(self, column: Column) -> Iterator[tuple[Term, float]]:
        term, bits, words = column.term, column.bits, self.words(column)
        yield from ((("==", term, constant(word)), bits + 1.5) for word in words)
        for pair in itertools.combinations(sorted(words, key=str), 2) if words[2:] else ():
            yield ("in", term, constant(pair)), bits + 4
        if None in column.labels:
            yield ("==", term, constant(None)), bits
        items = {repr(i): i for value in column.holding(list) for i in value if is_label(i)}
        for item in items.values():
            if term == at(OLD, EARLIER) or item is None or isinstance(item, bool):
                yield ("in", constant(item), term), bits + 1

    def _pairs(self, columns: Sequence[Column]) -> Iterator[tuple[Term, float]]:
        named = [c for c in columns if c not in self.amounts and not c.holding(bool)]
        for one, other in itertools.permutations(named, 2):
            bits, labels = one.bits + other.bits, one.labels.keys() - {None}
            if labels & other.labels.keys():
                yield ("==", one.term, other.term), bits - (key_of(one.term) == key_of(other.term))
            if labels & {i for items in other.holding(list) for i in items if is_label(i)}:
                yield ("in", one.term, other.term), bits

    def _add_columns(self) -> None:
        self.scopes = [row.scope for row in self.rows]
        for name in sorted({name for scope in self.scopes for name in scope["args"]}):
            self._add(at(ARGS, name), 2.0)
        for index, name in enumerate(self.scopes[0]["old"]):
            near = not index or name in (ITEM, EARLIER) or name.startswith("the match")
            self._add(at(OLD, name), 2.5 if near else 3.5)
        for name in self.new:
            self._add(at(NEW, name), 3.0)

    def _add(self, term: Term, bits: float, depth: int = 0) -> None:
        column = self.column(term, bits)
        if depth > _DEEPEST or all(value is ABSENT for value in column.values):
            return
        self.columns[term] = column
        for part, extra in self._inside(column, depth):
            self._add(part, bits + extra, depth + 1)

    def _inside(self, column: Column, depth: int) -> Iterator[tuple[Term, float]]:
        term, objects = column.term, column.holding(dict)
        items = [item for value in column.holding(list) for item in value]
        for key in self.fields(column.values):
            yield at(term, key), 1.5 if depth else 0.5
        for name in self.scopes[0]["args"] if objects and depth else ():
            given = zip(self.values(at(ARGS, name)), column.values, strict=True)
            if any(
                isinstance(v, dict)
                and isinstance(k, str)
                and is_label(k)
                and not isinstance(v.get(k, {}), dict)
                for k, v in given
            ):
                yield ("at", term, at(ARGS, name)), 0.5
        if term[:2] == ("at", ARGS) and is_id(key_of(term)) and column.holding(str):
            yield ("kind", term), 0.5
        if term[0] == "each" or term == at(OLD, EARLIER) or not items:
            return
        is_linked = term[:2] == ("at", OLD)
        if not is_linked:
            yield from ((("len", term), 1.0), (at(term, 0), 3.0), (at(term, -1), 3.5))
        if all(type(item) in (int, float) for item in items) and not self.is_name(term):
            yield ("sum", term), 1.0
        records = [item for item in items if isinstance(item, dict)]
        for key in sorted({k for record in records for k in record if not k[-3:].isdigit()}):
            each = "each", term, constant(key)
            is_amount = type(records[0].get(key)) in (int, float) and not is_personal(key)
            if is_amount or is_label(records[0].get(key, [])):
                yield ("sum", each) if is_amount else each, 1.0

    def fields(self, values: Sequence[Json]) -> list[str]:
        """The keys of some objects, but for those that are ids or values."""
        keys = Counter(key for value in values if isinstance(value, dict) for key in value)
        return [
            key
            for key in keys
            if not _is_filed(key)
            and ((key.isidentifier() and key.islower()) or self.vocabulary.allows(key))
        ]


def key_of(term: Term) -> str:
    """The name of the field that a term reads."""
    return str(terms.literal(term[2])) if term[2:] and term[2][0] == "const" else ""


def _is_filed(key: str) -> bool:
    return key.isdigit() or sum(map(str.isdigit, key)) > 1 or "@" in key


def _is_positional(term: Term) -> bool:
    return NEW in terms.parts(term) or any(
        p[0] == "at" and p[2] in (constant(0), constant(-1)) for p in terms.parts(term)
    )
