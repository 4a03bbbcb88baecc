"""The features of one action: a row for each transition, a column for all a rule may read."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.runtime import FAILURES
from minutebook.memory.rulebook.inducer.fields.terms import ABSENT, ARGS, OLD, Term, at, constant
from minutebook.memory.rulebook.leniency import Leniency, field_name
from minutebook.memory.rulebook.population import bias

Floats: TypeAlias = NDArray[np.float64]

MAX_COLUMNS = 120
MAX_LABELS = 24
"""A column with more distinct values than this is not a set of categories."""

_ARGUMENT_BITS, _WRITTEN_BITS, _FIELD_BITS, _IGNORED_BITS = 2.0, 2.5, 3.5, 10.0
_MAX_KEYS = 60
_DEEPEST = 5
_MAX_DATES = 3
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def is_number(value: Json) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def is_date(value: Json) -> bool:
    """Whether it is text that starts with an ISO 8601 date."""
    try:
        return bool(_DATE.match(value) and date.fromisoformat(value[:10]))
    except (TypeError, ValueError):
        return False


def is_label(value: Json) -> bool:
    return value is None or isinstance(value, str | int)


@dataclass(frozen=True, eq=False)
class Column:
    term: Term
    values: list[Json]
    bits: float
    """What naming it adds to the length of a description."""

    @cached_property
    def numbers(self) -> Floats:
        return np.array([v if is_number(v) else np.nan for v in self.values], dtype=np.float64)

    @cached_property
    def is_numeric(self) -> bool:
        return any(map(is_number, self.values))

    @cached_property
    def labels(self) -> Counter[Json]:
        return Counter(value for value in self.values if is_label(value))

    @property
    def is_categorical(self) -> bool:
        return 1 < len(self.labels) <= min(MAX_LABELS, len(self.values) // 2)

    def holding(self, kind: type) -> list[Json]:
        return [value for value in self.values if isinstance(value, kind)]


class Features:
    def __init__(self, transitions: Sequence[Transition], leniency: Leniency, member: int) -> None:
        self.transitions, self.leniency, self._member = transitions, leniency, member
        self.scopes = [{"old": t.before, "args": t.action, "new": t.after} for t in transitions]
        self.columns: dict[Term, Column] = {}
        self._values: dict[Term, list[Json]] = {}
        self._add_columns()

    def _add_columns(self) -> None:
        self._add(ARGS, _ARGUMENT_BITS)
        self._add(OLD, _FIELD_BITS)
        for _ in range(2):  # The second round looks up by what the first has looked up.
            for column in self.cheapest():
                for key in self.keys_of(column.term):
                    self._add_lookup(column, key)
        days = [
            column.term
            for column in self.cheapest()
            if (texts := column.holding(str)) and all(len(t) == 10 and is_date(t) for t in texts)
        ]
        for first, last in itertools.permutations(days[:_MAX_DATES], 2):
            self._add(("days", first, last), _FIELD_BITS + 2)

    def __len__(self) -> int:
        return len(self.scopes)

    def values(self, term: Term) -> list[Json]:
        """Return a term's value in each row. Terms share parts, so each part is cached."""
        if (known := self._values.get(term)) is None:
            if operator := terms.OPERATORS.get(term[0]):
                known = _applied(operator.apply, [self.values(part) for part in term[1:]])
            else:
                known = [terms.attempt(term, scope) for scope in self.scopes]
            self._values[term] = known
        return known

    def column(self, term: Term, bits: float) -> Column:
        return Column(term, self.values(term), bits * bias(self._member, term))

    def cheapest(self) -> list[Column]:
        found = (column for column in self.columns.values() if column.term not in (OLD, ARGS))
        return sorted(found, key=lambda column: column.bits)[:MAX_COLUMNS]

    def favour(self, place: Term) -> None:
        """Make a place cheaper to read. What an action writes, it is likely to read as well."""
        if place in self.columns and self.columns[place].bits > _WRITTEN_BITS:
            self.columns[place] = self.column(place, _WRITTEN_BITS)

    def penalise(self, place: Term) -> None:
        """Make a place that changes at random costlier, as it explains others only by chance."""
        if place in self.columns:
            self.columns[place] = self.column(place, _IGNORED_BITS)

    def bits(self, term: Term) -> float:
        if term in self.columns:
            return self.columns[term].bits
        match term:
            case ("const", _):
                return constant_bits(terms.literal(term))
            case ("at", _, _) if terms.NEW in terms.parts(term):
                return _FIELD_BITS
            case ("places", number, _):
                return self.bits(number)
        own = terms.OPERATORS[term[0]].bits if term[0] in terms.OPERATORS else 0.0
        return own + sum(map(self.bits, term[1:]))

    def keys_of(self, place: Term) -> list[Term]:
        """The terms that often name a part of the object or list at a place."""
        before = self.values(place)
        if place == ARGS or not any(isinstance(value, dict | list) for value in before):
            return []
        after = self.values(terms.renewed(place)) if _is_place(place) else before
        found = []
        for column in self.cheapest():
            if place in terms.parts(column.term) and place != OLD:
                continue
            for key in (*_keys(place, before, column), *_numbered(before, after, column)):
                rows = zip(self.values(key), before, after, strict=True)
                named = [k for k, old, new in rows if _has(old, k) or _has(new, k)]
                # A word that an action gives is hardly a key by chance, even if it seldom is one.
                given = _is_argument(key) and bool(column.holding(str))
                least = 1 if given else len(self) / 4
                if len(named) >= least and (len(set(named)) > 1 or _is_argument(key)):
                    found.append(key)
        return found[:4]

    def _add_lookup(self, container: Column, key: Term) -> None:
        bits = _WRITTEN_BITS if _is_argument(key) else _FIELD_BITS + 0.5
        term = "at", container.term, key
        self._add(term, bits)
        found = self.columns.get(term)
        if found and found.is_numeric and ABSENT in found.values and container.holding(dict):
            self._add(("count", container.term, key), bits + 0.25)

    def _add(self, term: Term, bits: float, depth: int = 0) -> None:
        if term in self.columns or depth > _DEEPEST:
            return
        if OLD in terms.parts(term) and self.leniency.ignores(field_name(terms.fixed_path(term))):
            bits = _IGNORED_BITS
        column = self.column(term, bits)
        if all(value is ABSENT for value in column.values):
            return
        self.columns[term] = column
        for part, extra in _inside(column):
            self._add(part, bits + extra + 0.1 * depth, depth + 1)


def constant_bits(value: Json) -> float:
    """Return a constant's cost. A number costs more than a field, and less if it is round."""
    if isinstance(value, dict | list):
        inside = value.values() if isinstance(value, dict) else value
        return 1 + sum(map(constant_bits, inside))
    if not is_number(value):
        return 2.5 if isinstance(value, str) else 1.5
    if value in (0, 1):
        return 3 if value else 1.5
    digits = f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0")
    size = abs(math.log10(abs(value))) / 10
    return 2 + 3 * len(digits) + (digits[-1] != "5" and digits != "1") / 2 + bool(value < 0) + size


def _applied(function: Callable[..., Json], operands: list[list[Json]]) -> list[Json]:
    def attempt(*row: Json) -> Json:
        try:
            return ABSENT if ABSENT in row else function(*row)
        except FAILURES:
            return ABSENT

    return list(map(attempt, *operands))


def _inside(column: Column) -> Iterator[tuple[Term, float]]:
    """The terms for a column's parts and totals, each with what it costs beyond the column."""
    term, objects, lists = column.term, column.holding(dict), column.holding(list)
    keys = Counter(key for value in objects for key in value)
    for key, _ in keys.most_common(_MAX_KEYS if term != OLD else None):
        if (term, key) != (ARGS, "name") and (term == OLD or keys[key] >= len(objects) / 10):
            yield at(term, key), 0.0 if len(keys) <= 12 or term == OLD else 3.0
    if term in (OLD, ARGS) or term[0] in ("each", "values"):
        return
    if lists or len({len(value) for value in objects}) > 1:
        yield ("len", term), 0.5
    if keys and all(is_number(part) for value in objects for part in value.values()):
        yield ("sum", ("values", term)), 3.0
    items = [item for value in lists for item in value]
    if items:
        yield from ((at(term, 0), 2.0), (at(term, -1), 2.0))
        if all(map(is_number, items)):
            yield ("sum", term), 2.0
        elif isinstance(items[0], dict):
            for key, value in items[0].items():
                each = "each", term, constant(key)
                yield ("sum", each) if is_number(value) else each, 2.5


def _keys(place: Term, containers: list[Json], column: Column) -> Iterator[Term]:
    words, whole = bool(column.holding(str)), any(type(v) is int for v in column.values)
    if any(isinstance(value, dict) for value in containers):
        if words or whole:
            yield column.term if words else ("str", column.term)
        return
    if whole and (
        _is_argument(column.term) or len({len(c) for c in containers if _has(c, 0)}) == 1
    ):
        yield column.term
    first = next((value[0] for value in containers if _has(value, 0)), None)
    if isinstance(first, dict) and (words or whole) and _is_argument(column.term):
        yield from (("find", place, constant(key), column.term) for key in first)


def _numbered(before: list[Json], after: list[Json], column: Column) -> Iterator[Term]:
    """Yield a term for a new key that is a prefix and a counter, such as "order-7"."""
    for old, new, count in zip(before, after, column.values, strict=True):
        if isinstance(old, dict) and isinstance(new, dict) and (added := new.keys() - old.keys()):
            key = min(added)
            prefix = key.rstrip("0123456789")
            if type(count) is int and key == f"{prefix}{count}":
                yield "text", constant(prefix), column.term, constant("")
            elif type(count) is int and key == f"{prefix}{count + 1}":
                yield "text", constant(prefix), ("+", column.term, constant(1)), constant("")
            return


def _has(container: Json, key: Json) -> bool:
    if isinstance(container, list):
        return type(key) is int and 0 <= key < len(container)
    return isinstance(container, dict) and isinstance(key, str) and key in container


def _is_argument(term: Term) -> bool:
    return ARGS in terms.parts(term)


def _is_place(term: Term) -> bool:
    return term == OLD or (term[0] == "at" and _is_place(term[1]))
