"""Finds one tool's rules: what a success returns, when it fails, and where to say nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from minutebook.events.encoding import Json, encode
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.branches import Chooser
from minutebook.memory.rulebook.inducer.fields.conditions import Guard
from minutebook.memory.rulebook.inducer.fields.effects import Effect
from minutebook.memory.rulebook.inducer.fields.runtime import UnknownError
from minutebook.memory.rulebook.inducer.fields.slots import Slot
from minutebook.memory.rulebook.inducer.fields.terms import (
    ABSENT,
    ARGS,
    KEEP,
    OLD,
    UNSURE,
    Term,
    at,
    constant,
)
from minutebook.memory.rulebook.inducer.tools import values
from minutebook.memory.rulebook.inducer.tools.links import Call, find_links
from minutebook.memory.rulebook.inducer.tools.runtime import (
    EARLIER,
    Link,
    ToolRule,
    holds,
    scope_of,
    tried,
)
from minutebook.memory.rulebook.inducer.tools.table import LEAST_CASES, Row, Table
from minutebook.memory.rulebook.inducer.tools.vocabulary import Vocabulary
from minutebook.memory.rulebook.tools.calls import fails

_MOST_ROWS, _MOST_GUARDS = 160, 10
_GUARD_BITS = 24.0
_RULE_SLACK, _DOUBT_SLACK = 1.0, 4.0
"""By how many bits a guard may fall short of beating chance, to predict an error or to doubt."""
_READS = re.compile(r"(get|find|search|list|look|fetch|read|query|check)(?![a-z])|lookup")
_CUSTOMER = re.compile(r"(user|customer|client|account|owner)_?(id)?$", re.I)
_STATUS = re.compile(r"(status|state|stage)$", re.I)


def find_rules(tool: str, calls: Sequence[Call], vocabulary: Vocabulary) -> list[ToolRule]:
    """The tool's rules, in order. The one for a success, if there is one, is last."""
    subject, links = find_links(calls)
    rows, results = _rows(calls, subject, links)
    passed = [index for index, result in enumerate(results) if not fails(result)]
    success = _success(tool, [rows[i] for i in passed], [results[i] for i in passed], vocabulary)
    rows = [replace(row, scope=row.scope | {"new": tried(success, row.scope)}) for row in rows]
    table = Table(rows, vocabulary)
    novel = tuple((test,) for test in _novelties(table, results, subject))
    errors = list(_errors(table, results, success, novel))
    found = [*[(novel, UNSURE)] * bool(novel), *errors, *[((), success)] * (success != UNSURE)]
    while found and found[-1][1] == UNSURE:
        found.pop()
    used = {*terms.within(t for when, term in found for guard in (*when, (term,)) for t in guard)}
    for link in reversed(links):
        if at(OLD, link.name) in used or link.source == subject or link.within in used:
            used |= {at(OLD, link.name), *terms.within(filter(None, (link.source, link.within)))}
    links = [link for link in links if at(OLD, link.name) in used]
    names = sorted({name for call in calls for name in call.arguments})
    return [ToolRule(tool, n, names, subject, links, *rule) for n, rule in enumerate(found)]


def _rows(calls: Sequence[Call], subject: Term, links: list[Link]) -> tuple[list[Row], list[Json]]:
    """A sample of the different calls, in which errors have a fair share."""
    distinct: dict[tuple[bytes, str], tuple[Row, Json]] = {}
    for sort in (True, False):
        some = [call for call in calls if fails(call.result) == sort]
        for call in some[:: 1 + len(some) // (2 * _MOST_ROWS)]:
            scope = scope_of(call.history, call.arguments, subject, links)
            named = [link.source for link in links if link.source[1] == ARGS]
            ids = [tried(term, scope) for term in (subject, *named) if term]
            case = repr([one for one in ids if not isinstance(one, list)] or call.arguments)
            record = scope["old"][links[0].name] if links else None
            fields = call.arguments | (record if isinstance(record, dict) else {})
            customer = next((repr(v) for key, v in fields.items() if _CUSTOMER.match(key)), case)
            seen = encode([call.arguments, call.result]), repr(scope["old"])
            distinct[seen] = Row(scope, case, customer), call.result
    sample = list(distinct.values())[:: 1 + len(distinct) // (_MOST_ROWS + 1)]
    return [row for row, _ in sample], [result for _, result in sample]


def _success(tool: str, rows: list[Row], results: list[Json], vocabulary: Vocabulary) -> Term:
    """Either a record that the call names, with some changes, or something new."""
    if len({row.case for row in rows}) < LEAST_CASES:
        return UNSURE
    for link in rows[0].scope["links"]:
        alike = sum(isinstance(r, dict) and {*link.keys} <= r.keys() for r in results)
        if link.keys and link.source[1] == ARGS and alike > len(results) / 2:
            shown = [
                i for i, row in enumerate(rows) if isinstance(row.scope["old"][link.name], dict)
            ]
            if len({rows[i].case for i in shown}) < LEAST_CASES:
                return UNSURE
            table, base = Table([rows[i] for i in shown], vocabulary), at(OLD, link.name)
            change = values.explain(table, [results[i] for i in shown], table.values(base))
            return UNSURE if change == UNSURE else ("from", base, change)
    if _READS.match(tool):
        return UNSURE
    term = values.explain(Table(rows, vocabulary), results, [ABSENT] * len(rows))
    parts = [part for _, _, part in term[1:]] if term[0] == "record" else []
    echoes = all(part == UNSURE or part[:2] == ("at", ARGS) for part in parts)
    is_read = UNSURE in parts and len(rows[0].scope["args"]) < 2 and echoes
    return UNSURE if is_read or parts.count(UNSURE) > 2 * len(parts) / 3 else term


def _novelties(table: Table, results: list[Json], subject: Term) -> Iterator[Term]:
    """Tests for a call unlike any that has been seen: in a status, or in what came before it."""
    links = table.scopes[0]["links"]
    for link in links[:1] if links and links[0].source == subject else ():
        records = table.columns[at(OLD, link.name)].holding(dict)
        for key in filter(_STATUS.search, table.fields([*records, *results])):
            term = "get", at(OLD, link.name), constant(key)
            seen = [v for v in table.values(term) if v is None or isinstance(v, str)]
            if len(set(seen)) <= 8 and seen:
                known = {v for v in seen if v is None or table.vocabulary.allows(v)}
                yield "not in", term, constant(sorted(known, key=str))
    if subject:
        earlier = sorted({tool for tools in table.values(at(OLD, EARLIER)) for tool in tools})
        yield "others", at(OLD, EARLIER), constant(earlier)


def _errors(
    table: Table, results: list[Json], success: Term, novel: object
) -> Iterator[tuple[tuple[Guard, ...], Term]]:
    """Guards in turn, best first. One for an error that is rare, or may be chance, gives unknown."""
    failed = table.where(map(fails, results))
    if not failed:
        return
    slot = Slot(("result",), [ABSENT] * len(table), results, (), table.leniency)
    rows = [row for row in range(len(table)) if failed >> row & 1]
    errors, rest = {}, failed
    options = {
        t: values.fits(table, slot, t)
        for t in values.templates(table, slot, rows[:: 1 + len(rows) // 40])
    }
    while (
        options
        and options[best := max(options, key=lambda t: (options[t] & rest).bit_count())] & rest
    ):
        errors[options[best] & rest] = best
        rest &= ~options[best]
    texts = [re.sub(r"\S*\d\S*", "", repr(result)) for result in results]
    for text in dict.fromkeys(texts[row] for row in rows if rest >> row & 1):
        errors[rest & table.where(other == text for other in texts)] = UNSURE
    conditions = table.conditions(values.formulas(success))
    chooser = Chooser(len(table), [Effect(KEEP, table.all, 0.0)], [conditions])
    # A call whose success could not be worked out is unknown already.
    at_risk = table.where(success != UNSURE and s["new"] is not ABSENT for s in table.scopes)
    left = table.all
    for _ in range(_MOST_GUARDS):
        found = []
        for having, error in errors.items():
            others = left & (~having if error != UNSURE else ~failed)
            if not having & left or (error == UNSURE and not having & left & at_risk):
                continue
            guards = (
                [f.guard for f in chooser.guards(having & left, others, _GUARD_BITS)]
                if others
                else []
            )
            for guard in guards:
                taken = table.holding(guard) & left & having
                surplus = table.surplus(taken, others, table.price(guard))
                if error != UNSURE and surplus > -_RULE_SLACK and table.cases(taken) >= LEAST_CASES:
                    found.append((True, surplus, guard, error))
                elif surplus > -_DOUBT_SLACK and taken & at_risk:
                    found.append((False, surplus, guard, UNSURE))
        if not found:
            return
        *_, guard, error = max(found, key=lambda one: one[:2])
        yield (guard,), error
        left &= ~table.where(_may_hold(guard, scope) for scope in table.scopes)


def _may_hold(guard: Guard, scope: dict[str, Json]) -> bool:
    try:
        return holds(guard, scope)
    except UnknownError:
        return True
