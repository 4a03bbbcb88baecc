"""Finds when a tool fails, and the calls about which it is better to say nothing."""

import re
from collections.abc import Iterator

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields.branches import Chooser
from minutebook.memory.rulebook.inducer.fields.conditions import Guard
from minutebook.memory.rulebook.inducer.fields.effects import Effect
from minutebook.memory.rulebook.inducer.fields.features import is_number
from minutebook.memory.rulebook.inducer.fields.runtime import UnknownError
from minutebook.memory.rulebook.inducer.fields.terms import (
    ABSENT,
    KEEP,
    OLD,
    UNSURE,
    Term,
    at,
    constant,
    literal,
)
from minutebook.memory.rulebook.inducer.tools.runtime import EARLIER, holds
from minutebook.memory.rulebook.inducer.tools.table import LEAST_CASES, Table, shown
from minutebook.memory.rulebook.inducer.tools.templates import find_templates
from minutebook.memory.rulebook.inducer.tools.values import formulas
from minutebook.memory.rulebook.tools.calls import fails

_MOST_GUARDS, _MOST_STATUSES, _SUGGESTING = 10, 8, 40
_GUARD_BITS = 24.0
_RULE_SLACK, _DOUBT_SLACK = 1.0, 3.0
"""By how many bits a guard may fall short of beating chance, to give an error or an unknown."""
_CASES_PER_STRAY = 12
_STATUS = re.compile(r"(status|state|stage)$", re.I)


def novelties(table: Table, results: list[Json], subject: Term) -> Iterator[Term]:
    """Tests for a call unlike any seen: in a status, a missing entry, a flag or an earlier call."""
    links = table.scopes[0]["links"]
    if links and links[0].source == subject:
        record = at(OLD, links[0].name)
        for key in filter(_STATUS.search, table.fields([*table.values(record), *results])):
            status = "get", record, constant(key)
            seen = {v for v in table.values(status) if v is None or isinstance(v, str)}
            known = [v for v in seen if v is None or table.vocabulary.allows(v)]
            if known and len(seen) <= _MOST_STATUSES:
                yield "not in", status, constant(sorted(known, key=str))
    for link in links[1:]:
        unusual = [("in", constant(None), shown(link.name))] * bool(link.within)
        records = [record for some in table.values(shown(link.name)) for record in some]
        for key in table.fields(records):
            if all(record is None or record.get(key) is True for record in records):
                unusual.append(
                    ("in", constant(value=False), ("each", shown(link.name), constant(key)))
                )
        yield from (test for test in unusual if not table.holding((test,)))
    if subject:
        earlier = {tool for tools in table.values(at(OLD, EARLIER)) for tool in tools}
        yield "others", at(OLD, EARLIER), constant(sorted(earlier))


def failures(
    table: Table, results: list[Json], success: Term, *, wary: bool
) -> Iterator[tuple[Guard, Term]]:
    """Guards in the order in which they apply, each with its error.

    The error is unknown where it is rare, or its guard may be chance. If `wary`, a stray error that
    nothing explains may still get a plain guard, so that calls like it are unknown.
    """
    if not (failed := table.where(map(fails, results))):
        return
    errors = _errors(table, results, failed)
    conditions = table.conditions(formulas(success))
    chooser = Chooser(len(table), [Effect(KEEP, table.all, 0.0)], [conditions])
    answered = table.where(success != UNSURE and s["new"] is not ABSENT for s in table.scopes)
    left = table.all
    for _ in range(_MOST_GUARDS):
        found = []
        is_stray = table.cases(failed & left & answered) * _CASES_PER_STRAY <= table.cases(answered)
        for having, error in errors.items():
            others = left & ~(failed if error == UNSURE else having)
            choices = {having & left & answered, having & left * (error != UNSURE)} - {0}
            for wanted in sorted(choices) if others else ():
                for guard in (one.guard for one in chooser.guards(wanted, others, _GUARD_BITS)):
                    taken = table.holding(guard) & left & having
                    surplus = table.surplus(guard, taken, others)
                    is_rule = surplus > -_RULE_SLACK and table.cases(taken) >= LEAST_CASES
                    is_warning = wary and is_stray and _is_plain(guard)
                    if is_rule and error != UNSURE:
                        found.append((True, -len(guard), surplus, guard, error))
                    elif taken & answered and (surplus > -_DOUBT_SLACK or is_warning):
                        found.append((False, -len(guard), surplus, guard, UNSURE))
        if not found:
            return
        *_, guard, error = max(found, key=lambda one: one[:3])
        yield guard, error
        left &= ~table.where(_may_hold(guard, scope) for scope in table.scopes)


def _errors(table: Table, results: list[Json], failed: int) -> dict[int, Term]:
    """The rows of each sort of error, with its template if it has one."""
    rows = [row for row in range(len(table)) if failed >> row & 1]
    options = find_templates(table, results, rows[:: 1 + len(rows) // _SUGGESTING])
    errors, rest = {}, failed
    for term in sorted(options, key=lambda term: -options[term].bit_count()):
        if table.cases(options[term] & rest) >= LEAST_CASES:
            errors[options[term] & rest] = term
            rest &= ~options[term]
    texts = [re.sub(r"\S*\d\S*", "", repr(result)) for result in results]
    for text in dict.fromkeys(texts[row] for row in rows if rest >> row & 1):
        errors[rest & table.where(other == text for other in texts)] = UNSURE
    return errors


def _is_plain(guard: Guard) -> bool:
    """Whether it is one test, with no number in it that was fitted to the calls."""
    constants = (literal(part) for part in guard[0][1:] if part[0] == "const")
    return len(guard) == 1 and not any(is_number(value) and value for value in constants)


def _may_hold(guard: Guard, scope: dict[str, Json]) -> bool:
    try:
        return holds(guard, scope)
    except UnknownError:
        return True
