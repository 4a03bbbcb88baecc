"""Finds when a tool fails, and the calls about which it is better to say nothing."""

import math
import re
from collections.abc import Iterator

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields.branches import BranchSearch
from minutebook.memory.rulebook.inducer.fields.conditions import Guard
from minutebook.memory.rulebook.inducer.fields.effects import Effect
from minutebook.memory.rulebook.inducer.fields.features import is_number
from minutebook.memory.rulebook.inducer.fields.runtime import UnknownError
from minutebook.memory.rulebook.inducer.fields.terms import (
    ABSENT,
    ARGS,
    KEEP,
    OLD,
    UNSURE,
    Term,
    at,
    constant,
    literal,
)
from minutebook.memory.rulebook.inducer.row_sets import indices, select, thinned
from minutebook.memory.rulebook.inducer.tools.runtime import EARLIER, holds
from minutebook.memory.rulebook.inducer.tools.table import MIN_CASES, CallTable, shown
from minutebook.memory.rulebook.inducer.tools.templates import find_templates
from minutebook.memory.rulebook.inducer.tools.values import formulas
from minutebook.memory.rulebook.tools.calls import fails

_MAX_GUARDS, _MAX_STATUSES, _SAMPLED_ROWS = 10, 8, 40
_GUARD_BITS = 24.0
_RULE_SLACK, _DOUBT_SLACK = 1.0, 3.0
"""By how many bits a guard may fall short of beating chance, to give an error or an unknown."""
_BALANCE = re.compile(r"(balance|credit|funds)$", re.I)
_STATUS = re.compile(r"(status|state|stage)$", re.I)


def usual_refusals(table: CallTable, results: list[Json], success: Term) -> list[Guard]:
    """Return guards for common causes of errors, such as a low balance, that no success meets."""
    passed = table.where(not fails(result) for result in results)
    usual = [*_statuses(table, results, passed), *_choices(table, passed)]
    return [*usual, *_shortfalls(table, passed, success)] if passed else []


def unseen_cases(table: CallTable, results: list[Json], subject: Term) -> Iterator[Guard]:
    """Tests for a call unlike any seen, in its record's status or in the calls before it."""
    yield from _statuses(table, results, table.all)
    if subject:
        earlier = {tool for tools in table.values(at(OLD, EARLIER)) for tool in tools}
        yield (("others", at(OLD, EARLIER), constant(sorted(earlier))),)


def _statuses(table: CallTable, results: list[Json], rows: int) -> Iterator[Guard]:
    """The record that the tool acts on has a status that it has in none of some rows."""
    for link in table.links[:1]:
        record = at(OLD, link.name)
        for key in filter(_STATUS.search, table.fields([*table.values(record), *results])):
            status = "get", record, constant(key)
            seen = {v for v in table.among(status, rows) if v is None or isinstance(v, str)}
            known = [v for v in seen if v is None or table.vocabulary.allows(v)]
            if known and len(seen) <= _MAX_STATUSES:
                yield (("not in", status, constant(sorted(known, key=str))),)


def _choices(table: CallTable, passed: int) -> Iterator[Guard]:
    """An argument that has always been one of a few words is another."""
    for term, column in table.columns.items():
        given = table.among(term, passed) if term[:2] == ("at", ARGS) else []
        words = [word for word in table.words(column) if word in given] if given else []
        if words[1:] and all(isinstance(one, str) and one in words for one in given):
            yield (("not in", term, constant(sorted(words))),)


def _shortfalls(table: CallTable, passed: int, success: Term) -> Iterator[Guard]:
    """A record that the call names is missing, is unavailable, or has too low a balance."""
    for link in table.links[1:]:
        found, kind = shown(link.name), ("kind", link.source)
        sorts: list[list[Guard]] = [[(("in", constant(None), found),)] * bool(link.within)]
        records = [record for some in table.values(found) for record in some if record]
        for key in table.fields(records):
            if any(record.get(key) is True for record in records):
                sorts.append([(("in", constant(value=False), ("each", found, constant(key))),)])
            balance = at(at(OLD, link.name), key)
            if _BALANCE.search(key) and (has := table.where(map(is_number, table.values(balance)))):
                # If only one kind of id has a balance, the others need not have been looked up.
                first, *rest = set(table.among(kind, has)) if kind in table.columns else [0]
                only = [("==", kind, constant(first))] * (not rest and table.is_word(first, has))
                sorts.append([(*only, (">", amount, balance)) for amount in formulas(success)])
        for guards in sorts:
            yield from [guard for guard in guards if not table.holding(guard) & passed][:1]


def error_guards(
    table: CallTable, results: list[Json], success: Term, usual: list[Guard], *, cautious: bool
) -> Iterator[tuple[Guard, Term]]:
    """Guards in the order in which they apply, each with its error.

    The error is left unknown if it is rare, or if its guard is not in `usual` and may fit by
    chance. If `cautious`, an unexplained error gets a guard too, which makes similar calls unknown.
    """
    if not (failed := table.where(map(fails, results))):
        return
    errors = _errors(table, results, failed)
    conditions = table.conditions(formulas(success), table.minimums())
    search = BranchSearch(len(table), [Effect(KEEP, table.all, 0.0)], [conditions])
    answered = table.where(success != UNSURE and s["new"] is not ABSENT for s in table.scopes)
    left = table.all
    for _ in range(_MAX_GUARDS):
        found = []
        for having, error in errors.items():
            others = left & ~(failed if error == UNSURE else having)
            choices = {having & left & answered, having & left * (error != UNSURE)} - {0}
            tries = (search.guards(c, others, _GUARD_BITS) for c in sorted(choices) if others)
            fitted = [one.guard for some in tries for one in some]
            for guard in [*(g for g in usual if not table.holding(g) & others), *fitted]:
                taken = table.holding(guard) & left & having
                bits_saved = math.inf if guard in usual else table.bits_saved(guard, taken, others)
                merit = guard in usual, -len(guard), bits_saved
                if (
                    bits_saved > -_RULE_SLACK
                    and table.cases(taken) >= MIN_CASES
                    and error != UNSURE
                ):
                    found.append((True, merit, guard, error))
                elif taken & answered and (
                    bits_saved > -_DOUBT_SLACK or (cautious and _is_plain(guard))
                ):
                    found.append((False, merit, guard, UNSURE))
        if not found:
            return
        *_, guard, error = max(found, key=lambda one: one[:2])
        yield guard, error
        left &= ~table.where(_may_hold(guard, scope) for scope in table.scopes)


def _errors(table: CallTable, results: list[Json], failed: int) -> dict[int, Term]:
    """The rows of each sort of error, with its template if it has one."""
    options = find_templates(table, results, thinned(indices(failed), _SAMPLED_ROWS))
    errors, rest = {}, failed
    for term in sorted(options, key=lambda term: -options[term].bit_count()):
        if table.cases(options[term] & rest) >= MIN_CASES:
            errors[options[term] & rest] = term
            rest &= ~options[term]
    texts = [re.sub(r"\S*\d\S*", "", repr(result)) for result in results]
    for text in dict.fromkeys(select(texts, rest)):
        errors[rest & table.where(other == text for other in texts)] = UNSURE
    return errors


def _is_plain(guard: Guard) -> bool:
    """Whether it has no number in it that was fitted to the calls."""
    constants = (literal(part) for test in guard for part in test[1:] if part[0] == "const")
    return not any(is_number(value) and value for value in constants)


def _may_hold(guard: Guard, scope: dict[str, Json]) -> bool:
    try:
        return holds(guard, scope)
    except UnknownError:
        return True
