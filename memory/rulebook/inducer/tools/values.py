"""Finds a term for what a tool returns. Records and lists are explained part by part."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.branches import BranchSearch
from minutebook.memory.rulebook.inducer.fields.effects import Effect, EffectSearch, unexplained
from minutebook.memory.rulebook.inducer.fields.features import Column, is_number
from minutebook.memory.rulebook.inducer.fields.runtime import FAILURES, UnknownError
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
    constant,
)
from minutebook.memory.rulebook.inducer.row_sets import indices, select, thinned
from minutebook.memory.rulebook.inducer.tools.runtime import ITEM, item_scopes, tried, value_of
from minutebook.memory.rulebook.inducer.tools.table import (
    FORMULAS,
    MIN_CASES,
    CallTable,
    is_positional,
    key_of,
)
from minutebook.memory.rulebook.inducer.tools.templates import find_templates
from minutebook.memory.rulebook.inducer.tools.vocabulary import is_personal

_MAX_ITEMS, _MAX_SOURCES, _MAX_ADDED, _MAX_BRANCHES, _SAMPLED_ROWS = 300, 3, 3, 5, 20
_BUILT_BITS = 4.0
_BITS_PER_AMOUNT = 4.0
"""A formula must give one more different amount for each so many bits of its length."""
_SLACK = 2.0
"""By how many bits a guard may fall short of beating chance."""
_CASES_PER_DOUBT = 10


def explain(table: CallTable, new: list[Json], old: list[Json], key: str = "") -> Term:
    """A term for `new`, which replaces `old`, in each row. It is unknown where none is found."""
    slot = Slot(("result", key), old, new, (), table.leniency)
    if slot.fits(old) == table.all:  # An argument for this field may just never have differed.
        given = terms.at(ARGS, key)
        is_subject = any(given == link.source for link in table.links[:1])
        return KEEP if is_subject or ABSENT in new or table.values(given) != new else given
    amounts = [] if is_personal(key) else table.amounts
    keep, *effects = _ResultSearch(table, amounts, slot, Counter()).effects()
    changed = table.all & ~keep.rows
    if all(changed & ~e.rows & ~_unseen(table, old, e.term) for e in effects):
        for term in _built(table, slot, changed):
            values = (tried(term, scope, was) for scope, was in zip(table.scopes, old, strict=True))
            rows = slot.fits([object() if value is ABSENT else value for value in values])
            effects.append(Effect(term, rows, _BUILT_BITS))
    effects = [e for e in effects if e.rows == table.all or table.cases(e.rows & changed) > 1]
    if not any(effect.rows == table.all for effect in effects):
        # An effect that needs a record never shown is not wrong, and will do if few are better.
        left = unexplained([keep, *effects], table.all)
        for index, effect in enumerate(effects):
            unseen = _unseen(table, old, effect.term)
            lost = table.cases(unseen & ~left) * _CASES_PER_DOUBT > table.cases(table.all)
            effects[index] = effect._replace(rows=effect.rows | (unseen & left if lost else unseen))
    if whole := [effect for effect in effects if effect.rows == table.all]:
        return min(whole, key=lambda effect: effect.bits).term
    return _cases(table, [keep, *effects]) if effects or keep.rows else UNSURE


def formulas(term: Term) -> Iterator[Term]:
    """The amounts that a term works out, which a guard is likely to check."""
    if term[0] in (*FORMULAS, "sum"):
        yield term
    elif term[0] not in ("const", "mapped"):
        for part in term[1:]:
            yield from formulas(part)


def _unseen(table: CallTable, old: list[Json], term: Term) -> int:
    """The rows in which a term needs a record that has not been shown."""
    rows = 0
    for row, scope in enumerate(table.scopes):
        try:
            with suppress(*FAILURES):
                value_of(term, scope, old[row])
        except UnknownError:
            rows |= 1 << row
    return rows


def _cases(table: CallTable, effects: list[Effect]) -> Term:
    """Choose among effects by guards, unless chance would explain the choice as well."""
    conditions = table.conditions(f for effect in effects for f in formulas(effect.term))
    chain = BranchSearch(len(table), effects, [conditions]).shortest()
    cases: list[Term] = []
    left, doubtful = table.all, 0
    for guard, effect in chain.branches:
        taken = left & table.holding(guard)
        left &= ~taken
        if guard and table.bits_saved(guard, taken, left) < -_SLACK:
            doubtful |= min(taken, left, key=table.cases)
        tests = "cases", *(guard or chain.branches[0].guard)
        is_nothing = effect == KEEP and (any(formulas(tests)) or tests[-1][-1] == constant(None))
        is_sure = not taken & doubtful and (is_nothing or table.cases(taken) >= MIN_CASES)
        cases.append(("case", effect if is_sure else UNSURE, *guard))
    is_chance = table.cases(doubtful) * _CASES_PER_DOUBT > table.cases(table.all)
    if is_chance or len(cases) > _MAX_BRANCHES:
        return UNSURE
    return cases[0][1] if len({case[1] for case in cases}) == 1 else ("cases", *cases)


class _ResultSearch(EffectSearch):
    """Proposes copies, words, texts and arithmetic. Its `columns` are only the amounts."""

    features: CallTable

    @cached_property
    def _keys(self) -> list[Column]:
        """None, since a table of rates fits a few calls too easily."""
        return []

    def _is_word(self, value: Json) -> bool:
        having = self.features.where(same(new, value) for new in self.slot.new)
        if is_number(value) and not is_personal(self.slot.place[1]):
            return self.features.customers(having) >= MIN_CASES
        return self.features.is_word(value, having)

    def _simple(self, rows: list[int]) -> Iterator[Term]:
        new = self.slot.new
        for row in thinned(rows, _SAMPLED_ROWS):
            if new[row] is ABSENT or self._is_word(new[row]):
                yield DROP if new[row] is ABSENT else constant(new[row])
        for column in self.features.cheapest():
            if any(column.values[row] == new[row] for row in rows):
                yield column.term
            if column.holding(list) and isinstance(new[rows[0]], list):
                yield "sorted", column.term
        for column in self.columns if is_number(new[rows[0]]) else ():
            size = "max", column.term, ("negative", column.term)
            yield from (("negative", column.term), size, ("places", size, constant(2)))
            yield "places", column.term, constant(2)

    def _numeric(self, rows: list[int], *, deep: bool) -> Iterator[Term]:
        if self.columns:
            yield from super()._numeric(rows, deep=deep)

    def _composite(self, rows: list[int]) -> Iterator[Term]:
        texts = [row for row in rows if isinstance(self.slot.new[row], str)]
        yield from find_templates(self.features, self.slot.new, thinned(texts, _SAMPLED_ROWS))

    def _effect(self, term: Term) -> Effect:
        """Numbers must be exact. A copy of a namesake is likeliest, and so is rounding of cents."""
        effect = super()._effect(term)
        pairs = zip(self.features.values(term), self.slot.new, strict=True)
        inexact = self.features.where(is_number(new) and value != new for value, new in pairs)
        effect = effect._replace(rows=effect.rows & ~inexact)
        amounts = set(filter(is_number, select(self.slot.new, effect.rows)))
        is_formula = amounts and term[0] not in ("const", "at")
        if is_formula and len(amounts) < effect.bits / _BITS_PER_AMOUNT:
            return effect._replace(rows=0)
        rounds = is_formula and term[0] == "places" and any(amount % 1 for amount in amounts)
        extra = 2 * (key_of(term) != self.slot.place[1]) - 0.1 * bool(rounds)
        return effect._replace(bits=effect.bits + extra)


def _built(table: CallTable, slot: Slot, changed: int) -> Iterator[Term]:
    """Terms that build the records, or the lists that changed."""
    for kind, build, among in ((dict, _record, table.all), (list, _list, changed)):
        rows = [row for row in indices(among) if isinstance(slot.new[row], kind)]
        if len({table.rows[row].case for row in rows}) >= MIN_CASES:
            some = CallTable([table.rows[row] for row in rows], table.vocabulary, table.new)
            term = build(some, [slot.new[row] for row in rows], [slot.old[row] for row in rows])
            yield from [term] * (term != UNSURE)


def _record(table: CallTable, new: list[Json], old: list[Json]) -> Term:
    keys = table.fields(new)
    if any(key not in keys for record in new for key in record):
        return UNSURE
    kept = all(isinstance(o, dict) and o.keys() <= n.keys() for o, n in zip(old, new, strict=True))
    if is_result := table.scopes[0]["new"] is ABSENT:
        pairs = zip(table.rows, new, strict=True)
        table = CallTable(
            [replace(r, scope=r.scope | {"new": n}) for r, n in pairs], table.vocabulary
        )
    found: dict[str, Term] = {}
    # A total may follow from a list in the result, so the lists come first.
    for key in sorted(keys, key=lambda key: not isinstance(new[0].get(key), list)):
        before = [record.get(key, ABSENT) if kept else ABSENT for record in old]
        if table.customers(table.having(key, new)) < 2 <= table.customers(table.all):
            continue  # A key that one customer alone has may be a value of theirs.
        found[key] = term = explain(table, [record.get(key, ABSENT) for record in new], before, key)
        is_worked_out = term[0] not in ("keep", "at", "const") and UNSURE not in terms.parts(term)
        if is_result and is_worked_out:
            table = CallTable(table.rows, table.vocabulary, [*table.new, key])
    if all(term == UNSURE for term in found.values()):
        return UNSURE
    fields = (("field", constant(key), term) for key, term in found.items() if term != KEEP)
    return "changed" if kept else "record", *fields


def _list(table: CallTable, new: list[Json], old: list[Json]) -> Term:
    pairs = list(zip(old, new, strict=True))
    grows = all(isinstance(o, list) and n[: len(o)] == o for o, n in pairs)
    added = [n[len(o) :] if grows else n for o, n in pairs]
    sizes = [len(items) for items in added]
    sources = [
        column.term
        for column in table.cheapest()
        if column.term[0] == "at" and column.term[1] != OLD and NEW not in terms.parts(column.term)
        if [len(value) for value in column.holding(list)] == sizes
    ]
    options = [_mapped(table, added, source) for source in sources[:_MAX_SOURCES]]
    if len(set(sizes)) == 1 and sizes[0] <= _MAX_ADDED:
        columns = zip(*added, strict=True)
        options.append(("listed", *(explain(table, [*c], [ABSENT] * len(c)) for c in columns)))

    def merit(term: Term) -> tuple[int, int, int]:
        """Of two that do as well, the one with a fixed length wins unless it reads by position."""
        gaps = sum(part == UNSURE for part in terms.parts(term))
        exact = sum(map(same, table.values(term), added))
        return exact, -gaps, (term[0] == "listed") - 2 * is_positional(term)

    best = max((option for option in options if UNSURE not in option), key=merit, default=UNSURE)
    return ("extended", best) if grows and best != UNSURE else best


def _mapped(table: CallTable, lists: list[Json], source: Term) -> Term:
    """A list with an item for each item of another."""
    rows = [replace(r, scope=scope) for r in table.rows for scope in item_scopes(source, r.scope)]
    rows, new = rows[:_MAX_ITEMS], [item for items in lists for item in items][:_MAX_ITEMS]
    old = [row.scope["old"][ITEM] for row in rows]
    return (
        "mapped",
        source,
        explain(CallTable(rows, table.vocabulary), new, old) if rows else UNSURE,
    )
