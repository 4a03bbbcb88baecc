"""The columns that a tool's rules may read, and the tests that they may make of them."""

import itertools
import math
import re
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
from minutebook.memory.rulebook.inducer.row_sets import select
from minutebook.memory.rulebook.inducer.tools.runtime import EARLIER, ITEM, tried
from minutebook.memory.rulebook.inducer.tools.vocabulary import (
    Vocabulary,
    is_id,
    is_key,
    is_personal,
)
from minutebook.memory.rulebook.leniency import Leniency

MIN_CASES = 3
"""A rule, or a word in one, must rest on this many different records."""
FORMULAS = ("+", "-", "*", "places")

_MAX_WORDS, _MAX_AMOUNTS, _DEEPEST = 8, 18, 3
_FORMULA_BITS, _MINIMUM_BITS = 3.0, 4.0
_ENDS = constant(0), constant(-1)
_PREFIXED_ID = re.compile(r"[A-Za-z_-]+[_-]\d+$")


@dataclass(frozen=True)
class Row:
    scope: dict[str, Json]
    case: str
    """The ids in the call. Calls about the same records are not independent evidence."""
    customer: str
    """Whose record it is about, if that is known, or else its case."""


class CallTable(Features):
    """A row for each call, or for each item of a list in one. Sets of rows are sets of bits."""

    def __init__(
        self, rows: Sequence[Row], vocabulary: Vocabulary, new: Sequence[str] = ()
    ) -> None:
        """`new` has the fields of the result that are worked out already."""
        self.rows, self.vocabulary, self.new = rows, vocabulary, new
        self.all, self.links = (1 << len(rows)) - 1, rows[0].scope["links"]
        super().__init__((), Leniency(), 1)

    def values(self, term: Term) -> list[Json]:
        if term not in self._values and (term[0] not in terms.OPERATORS or term[1] == OLD):
            self._values[term] = [tried(term, scope) for scope in self.scopes]
        return super().values(term)

    def where(self, truths: Iterable[object]) -> int:
        return sum(bool(truth) << index for index, truth in enumerate(truths))

    def among(self, term: Term, rows: int) -> list[Json]:
        return select(self.values(term), rows)

    def holding(self, guard: Guard) -> int:
        rows = self.all
        for test in guard:
            rows &= self.where(value is True for value in self.values(test))
        return rows

    def cases(self, rows: int) -> int:
        return len({row.case for row in select(self.rows, rows)})

    def customers(self, rows: int) -> int:
        return len({row.customer for row in select(self.rows, rows)})

    def having(self, key: str, values: Iterable[Json]) -> int:
        return self.where(isinstance(value, dict) and key in value for value in values)

    def is_word(self, value: Json, rows: int) -> bool:
        """Whether a rule may hold a value that these rows have."""
        if isinstance(value, str):
            return self.customers(rows) >= MIN_CASES and self.vocabulary.allows(value)
        return value is None or isinstance(value, bool) or value in ([], {})

    def is_name(self, term: Term) -> bool:
        """Whether a column holds identifiers or personal values, which are not amounts."""
        if term == at(OLD, ITEM) or any(term == link.source for link in self.links):
            return True
        if term[0] == "at" and term[2] in _ENDS:
            return self.is_name(term[1])
        return term[0] in ("at", "each") and is_personal(key_of(term))

    def fields(self, values: Sequence[Json]) -> list[str]:
        """The keys of some objects, but for those that are ids or somebody's values."""
        keys = dict.fromkeys(key for value in values if isinstance(value, dict) for key in value)
        return [k for k in keys if is_key(k) and (k[:1].islower() or self.vocabulary.allows(k))]

    @cached_property
    def amounts(self) -> list[Column]:
        return [c for c in self.cheapest() if c.is_numeric and not self.is_name(c.term)]

    def bits_saved(self, guard: Guard, taken: int, others: int) -> float:
        """Return the bits that a guard saves by separating `taken` from `others`, less its cost."""
        some, rest = self.cases(taken), self.cases(others)
        price = sum(self._price(operand) for test in guard for operand in test[1:])
        return math.log2(math.comb(some + rest, some)) - price

    def _price(self, term: Term) -> float:
        """About how many bits it takes to pick one side of a test from all that it could be."""
        if term[0] == "const":
            value = terms.literal(term)
            return self.bits(term) if is_number(value) else 1 + 2 * isinstance(value, list)
        if term[0] == "least":
            return _MINIMUM_BITS
        return _FORMULA_BITS if term[0] in FORMULAS else self.bits(term)

    def conditions(self, formulas: Iterable[Term], minimums: Iterable[Term] = ()) -> Conditions:
        """The tests that a guard may make. Identifiers are only compared with each other."""
        columns = [c for c in self.cheapest() if not is_positional(c.term)]
        columns = [c for c in columns if NEW not in terms.parts(c.term)]
        amounts = [self.column(term, _FORMULA_BITS) for term in dict.fromkeys(formulas)]
        amounts += [column for column in self.amounts if column in columns]
        amounts = [*amounts[:_MAX_AMOUNTS], *(self.column(t, _MINIMUM_BITS) for t in minimums)]
        tests = [*(t for column in columns for t in self._tests(column)), *self._pairs(columns)]
        numeric = conditions.numeric(self, amounts)
        return Conditions(len(self), [conditions.listed(self, tests), *numeric])

    def words(self, column: Column) -> list[Json]:
        """The values that a test may name, if the column is a set of categories."""
        labels = column.labels
        if column.is_numeric or len(labels) > _MAX_WORDS or self.is_name(column.term):
            return []
        words = [w for w in labels if self.is_word(w, self.where(v == w for v in column.values))]
        return words if 2 * sum(labels[word] for word in words) > labels.total() else []

    def _tests(self, column: Column) -> Iterator[tuple[Term, float]]:
        term, bits, words = column.term, column.bits, self.words(column)
        yield from ((("==", term, constant(word)), bits + 1.5) for word in words)
        for pair in itertools.combinations(sorted(words, key=str), 2) if words[2:] else ():
            yield ("in", term, constant(pair)), bits + 4
        if None in column.labels:
            yield ("==", term, constant(None)), bits
        for item in sorted(_items(column), key=str):
            if term == at(OLD, EARLIER) or item is None or isinstance(item, bool):
                yield ("in", constant(item), term), bits + 1

    def _pairs(self, columns: Sequence[Column]) -> Iterator[tuple[Term, float]]:
        named = [c for c in columns if c not in self.amounts and c.term[0] != "kind"]
        items = {column: _items(column) for column in named}
        for one, other in itertools.permutations(named, 2):
            labels = {label for label in one.labels if type(label) in (str, int)}
            if labels & other.labels.keys():
                same_key = key_of(one.term) == key_of(other.term)
                yield ("==", one.term, other.term), one.bits + other.bits - same_key
            if labels & items[other]:
                yield ("in", one.term, other.term), one.bits + other.bits

    def _add_columns(self) -> None:
        self.scopes = [row.scope for row in self.rows]
        for name in sorted({name for scope in self.scopes for name in scope["args"]}):
            self._add(at(ARGS, name), 2.0)
        inner = [link.name for link in self.links if link.within]
        for index, name in enumerate(self.scopes[0]["old"]):
            self._add(at(OLD, name), 2.5 if not index or name in (ITEM, EARLIER, *inner) else 3.0)
        for name in self.new:
            self._add(at(NEW, name), 3.0)
        # What one list of ids comes to, less what another does.
        totals = [
            t for t in self.columns if t[0] == "sum" and t[1][0] == "each" and t[1][1][1] == OLD
        ]
        for one, other in itertools.permutations(totals, 2):
            if key_of(one[1]) == key_of(other[1]) and key_of(other[1][1]) in inner:
                self._add(("-", one, other), 4.0)

    def minimums(self) -> Iterator[Term]:
        """The least of each amount in a list's records, which a guard may hold a call to."""
        picks = [(), *((at(ARGS, name),) for name in self.scopes[0]["args"])]
        for link in self.links:
            if any(isinstance(scope["old"][link.name], list) for scope in self.scopes):
                for key, pick in itertools.product(link.keys, picks):
                    least = "least", shown(link.name), constant(key), *pick
                    if not is_personal(key) and any(map(is_number, self.values(least))):
                        yield least

    def _add(self, term: Term, bits: float, depth: int = 0) -> None:
        column = self.column(term, bits)
        if depth <= _DEEPEST and any(value is not ABSENT for value in column.values):
            self.columns[term] = column
            for part, extra in (*self._in_objects(column, depth), *self._in_lists(column)):
                self._add(part, bits + extra, depth + 1)

    def _in_objects(self, column: Column, depth: int) -> Iterator[tuple[Term, float]]:
        term = column.term
        for key in self.fields(column.values):
            if self.customers(self.having(key, column.values)) > 1:
                yield at(term, key), 1.5 if depth else 0.5
        for name in self.scopes[0]["args"] if depth and column.holding(dict) else ():
            picked = "at", term, at(ARGS, name)
            if any(map(is_number, self.values(picked))):
                yield picked, 0.5
        if term[:2] == ("at", ARGS) and is_id(key_of(term)):
            yield from [(("kind", term), 0.5)] * any(map(_PREFIXED_ID.match, column.holding(str)))

    def _in_lists(self, column: Column) -> Iterator[tuple[Term, float]]:
        term, items = column.term, [item for value in column.holding(list) for item in value]
        if term[0] == "each" or not items:
            return
        if term[:2] != ("at", OLD):
            yield from ((("len", term), 1.0), (at(term, 0), 3.0), (at(term, -1), 3.5))
        if all(map(is_number, items)) and not self.is_name(term):
            yield ("sum", term), 1.0
        for key in self.fields(items):
            each = "each", term, constant(key)
            first = next(item[key] for item in items if isinstance(item, dict) and key in item)
            if is_number(first) and not is_personal(key):
                yield ("sum", each), 1.0
            elif is_label(first):
                yield each, 1.0


def shown(link: str) -> Term:
    """A list of those of a link's records that have been shown."""
    return "shown", OLD, constant(link)


def key_of(term: Term) -> str:
    """The name of the field that a term reads."""
    return str(terms.literal(term[2])) if term[2:] and term[2][0] == "const" else ""


def is_positional(term: Term) -> bool:
    """Whether a term reads the first or the last item of a list."""
    return any(part[0] == "at" and part[2] in _ENDS for part in terms.parts(term))


def _items(column: Column) -> set[Json]:
    return {item for items in column.holding(list) for item in items if is_label(item)}
