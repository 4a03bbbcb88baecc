"""Finds a term for what a tool returns. Records and lists are explained part by part."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.branches import Chooser
from minutebook.memory.rulebook.inducer.fields.effects import Effect, Finder, unexplained
from minutebook.memory.rulebook.inducer.fields.features import Column, is_number
from minutebook.memory.rulebook.inducer.fields.slots import Slot, same
from minutebook.memory.rulebook.inducer.fields.terms import (
    ABSENT,
    ARGS,
    DROP,
    KEEP,
    NEW,
    OLD,
    UNSURE,
    Term,
    at,
    constant,
)
from minutebook.memory.rulebook.inducer.tools.runtime import ITEM, item_scopes, tried
from minutebook.memory.rulebook.inducer.tools.table import LEAST_CASES, Table
from minutebook.memory.rulebook.inducer.tools.vocabulary import is_personal

_PART_BITS = 4.0
_MOST_ITEMS, _MOST_SOURCES, _MOST_ADDED = 300, 3, 3
_SLACK = 2.0
"""By how many bits a guard may fall short of what it explains."""


def explain(table: Table, new: list[Json], old: list[Json], key: str = "") -> Term:
    """A term for `new`, which replaces `old`, in each row. It is unknown where none is found."""
    slot = Slot(("result",), old, new, (), table.leniency)
    if slot.fits(old) == table.all:
        return KEEP
    amounts = [] if is_personal(key) else table.amounts
    effects = _Finder(table, amounts, slot, Counter()).effects()
    changed = table.all & ~effects[0].rows
    if not any(changed & effect.rows == changed for effect in effects):
        effects += [
            Effect(t, fits(table, slot, t), _PART_BITS) for t in _built(table, slot, changed)
        ]
    effects[1:] = [
        e
        for e in effects[1:]
        if table.cases(e.rows & changed) >= LEAST_CASES
        or (e.rows == table.all and table.cases(e.rows) >= LEAST_CASES)
    ]
    # Where nothing is right, an effect that needs a record never shown is at least not wrong.
    left = unexplained(effects, table.all)
    for index, effect in enumerate(effects[1:], 1):
        unseen = (
            table.where(_values(table, slot, effect.term)[r] is ABSENT for r in range(len(table)))
            if left and effect.term != DROP
            else 0
        )
        effects[index] = effect._replace(rows=effect.rows | unseen & left)
    if whole := [effect for effect in effects if effect.rows == table.all]:
        return min(whole, key=lambda effect: effect.bits).term
    return _cases(table, effects)


def fits(table: Table, slot: Slot, term: Term) -> int:
    """The rows in which a term is right as far as it goes."""
    return slot.fits([object() if v is ABSENT else v for v in _values(table, slot, term)])


def _values(table: Table, slot: Slot, term: Term) -> list[Json]:
    return [tried(term, scope, old) for scope, old in zip(table.scopes, slot.old, strict=True)]


def formulas(term: Term) -> Iterator[Term]:
    """The amounts that a term works out, which a guard is likely to check."""
    if term[0] in ("+", "-", "*", "places"):
        yield term
    elif term[0] not in ("const", "mapped"):
        for part in term[1:]:
            yield from formulas(part)


def _cases(table: Table, effects: list[Effect]) -> Term:
    """Choose among effects by guards, unless chance would explain the choice as well."""
    conditions = table.conditions(f for effect in effects for f in formulas(effect.term))
    chain = Chooser(len(table), effects, [conditions]).shortest()
    cases, left = [], table.all
    for guard, effect in chain.branches:
        taken = left & table.holding(guard)
        left &= ~taken
        rare = min(table.cases(taken), table.cases(left))
        if (
            guard
            and table.surplus(taken, left, table.price(guard)) < -_SLACK
            and (rare > 1 or table.cases(table.all) < 8)
        ):
            return UNSURE
        is_sure = effect == KEEP or table.cases(taken) >= LEAST_CASES
        cases.append(("case", effect if is_sure else UNSURE, *guard))
    return cases[0][1] if len({case[1] for case in cases}) == 1 else ("cases", *cases)


class _Finder(Finder):
    """Copies, words, texts and arithmetic. Its `columns` are only those that are amounts."""

    features: Table

    @cached_property
    def _keys(self) -> list[Column]:
        return [
            c
            for c in self.features.cheapest()
            if c.is_categorical and set(self.features.words(c)) == set(c.labels)
        ][:4]

    def _is_word(self, value: Json) -> bool:
        return self.features.is_word(
            value, self.features.where(same(v, value) for v in self.slot.new)
        )

    def _simple(self, rows: list[int]) -> Iterator[Term]:
        new, table = self.slot.new, self.features
        for row in rows[:: 1 + len(rows) // 20]:
            if new[row] is ABSENT or self._is_word(new[row]):
                yield DROP if new[row] is ABSENT else constant(new[row])
        for column in table.cheapest():
            if any(column.values[row] == new[row] for row in rows):
                yield column.term
            if column.holding(list) and isinstance(new[rows[0]], list):
                yield "sorted", column.term
        if is_number(new[rows[0]]):
            yield from (("negative", column.term) for column in self.columns)

    def _numeric(self, rows: list[int], *, deep: bool) -> Iterator[Term]:
        if self.columns:
            yield from super()._numeric(rows, deep=deep)

    def _composite(self, rows: list[int]) -> Iterator[Term]:
        texts = [row for row in rows if isinstance(self.slot.new[row], str)]
        yield from templates(self.features, self.slot, texts[:: 1 + len(texts) // 20])

    def _effect(self, term: Term) -> Effect:
        effect = super()._effect(term)
        is_sorted = term[0] == "sorted"  # Lists that were all in order leave it open.
        return effect._replace(bits=effect.bits + is_sorted)


def templates(table: Table, slot: Slot, rows: Iterable[int]) -> list[Term]:
    """Terms that give some rows' values whole, with arguments and fields filled in."""
    plain = [c for c in table.cheapest() if c.term[0] == "at" and NEW not in terms.parts(c.term)]
    given = [column for column in plain if column.term[1] == ARGS]
    choices = [[], *([column] for column in given), given, plain, plain[len(given) :] + given]
    found = dict.fromkeys(_filled(slot.new[row], row, some) for row in rows for some in choices)
    allowed = []
    for term in found:
        fixed = [terms.literal(part) for part in _constants(term)]
        fitting = fits(table, slot, term)
        if all(table.is_word(value, fitting) or is_number(value) for value in fixed):
            allowed.append(term)
    return allowed


def _constants(term: Term) -> Iterator[Term]:
    if term[0] == "const":
        yield term
    elif term[0] in ("record", "field", "listed", "template"):
        for part in term[1:]:
            yield from _constants(part)


def _filled(value: Json, row: int, columns: Sequence[Column]) -> Term:
    if isinstance(value, dict):
        return "record", *(
            ("field", constant(k), _filled(v, row, columns)) for k, v in value.items()
        )
    if isinstance(value, list):
        return "listed", *(_filled(item, row, columns) for item in value)
    holes: dict[str, Term] = {}
    for column in columns:
        held = column.values[row]
        if held != "" and (isinstance(held, str) or is_number(held)):
            if same(held, value):
                return column.term
            holes.setdefault(str(held), column.term)
            if is_number(held):
                holes.setdefault(f"{held:.2f}", ("decimals", column.term))
    if not isinstance(value, str) or not (texts := [text for text in holes if text in value]):
        return constant(value)
    either = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    pieces = re.split(rf"(?<![\w.])({either})(?!\w|\.\d)", value)
    parts = [holes[p] if i % 2 else constant(p) for i, p in enumerate(pieces) if p]
    return ("template", *parts) if pieces[1:] else constant(value)


def _built(table: Table, slot: Slot, changed: int) -> Iterator[Term]:
    """Terms that build the records, or the lists, in the rows that changed."""
    for sort, build in ((dict, _record), (list, _list)):
        rows = [r for r, new in enumerate(slot.new) if changed >> r & 1 and isinstance(new, sort)]
        if len({table.rows[row].case for row in rows}) >= LEAST_CASES:
            if sort is dict:
                rows = (
                    [r for r, new in enumerate(slot.new) if isinstance(new, dict)]
                    if all(isinstance(o, dict) for o in slot.old)
                    and ITEM not in table.scopes[0]["old"]
                    else rows
                )
            some = Table([table.rows[row] for row in rows], table.vocabulary, table.new)
            if (
                term := build(some, [slot.new[r] for r in rows], [slot.old[r] for r in rows])
            ) != UNSURE:
                yield term


def _record(table: Table, new: list[Json], old: list[Json]) -> Term:
    keys = table.fields(new)
    if any(key not in keys for record in new for key in record):
        return UNSURE
    kept = all(isinstance(o, dict) and o.keys() <= n.keys() for o, n in zip(old, new, strict=True))
    is_result = table.scopes[0]["new"] is ABSENT
    if is_result:
        rows = [
            replace(r, scope=r.scope | {"new": n}) for r, n in zip(table.rows, new, strict=True)
        ]
        table = Table(rows, table.vocabulary)
    found: dict[str, Term] = {}
    for again in range(1 + is_result):  # A field may follow from one that comes after it.
        for key in keys:
            if again and (UNSURE not in terms.parts(found[key]) or not table.new):
                continue
            values = [record.get(key, ABSENT) for record in new]
            before = [record.get(key, ABSENT) if kept else ABSENT for record in old]
            found.pop(key, None)
            found[key] = term = explain(table, values, before, key)
            is_worked_out = term != KEEP and term[0] not in ("at", "const")
            if is_result and is_worked_out and UNSURE not in terms.parts(term):
                table = Table(table.rows, table.vocabulary, [*table.new, key])
    fields = [("field", constant(key), term) for key, term in found.items() if term != KEEP]
    if all(term == UNSURE for term in found.values()):
        return UNSURE
    return "changed" if kept else "record", *fields


def _list(table: Table, new: list[Json], old: list[Json]) -> Term:
    pairs = list(zip(old, new, strict=True))
    grows = all(isinstance(o, list) and n[: len(o)] == o for o, n in pairs)
    added = [n[len(o) :] if grows else n for o, n in pairs]
    sources = [
        column.term
        for column in table.cheapest()
        if column.term[0] == "at" and column.term[1] != OLD and NEW not in terms.parts(column.term)
        if all(
            isinstance(v, list) and len(v) == len(a)
            for v, a in zip(column.values, added, strict=True)
        )
    ]
    options = [_mapped(table, added, source) for source in sources[:_MOST_SOURCES]]
    if len(sizes := set(map(len, added))) == 1 and (size := sizes.pop()) <= _MOST_ADDED:
        none = [ABSENT] * len(added)
        options.append(
            ("listed", *(explain(table, [a[i] for a in added], none) for i in range(size)))
        )

    def merit(term: Term) -> tuple[int, int]:
        exact = sum(same(v, a) for v, a in zip(table.values(term), added, strict=True))
        return exact, -sum(part == UNSURE for part in terms.parts(term))

    best = max((option for option in options if option != UNSURE), key=merit, default=UNSURE)
    return ("extended", best) if grows and best != UNSURE else best


def _mapped(table: Table, lists: list[Json], source: Term) -> Term:
    """A list with an item for each item of another."""
    rows, new = [], []
    for row, items in zip(table.rows, lists, strict=True):
        rows += [replace(row, scope=scope) for scope in item_scopes(source, row.scope)]
        new += items
    rows, new = rows[:_MOST_ITEMS], new[:_MOST_ITEMS]
    if not rows:
        return UNSURE
    item = explain(Table(rows, table.vocabulary), new, [row.scope["old"][ITEM] for row in rows])
    if (
        all(len(items) == 1 for items in lists)
        and not {at(OLD, ITEM), KEEP} & {*terms.parts(item)}
        and item[0] != "changed"
    ):
        return UNSURE
    return "mapped", source, item
