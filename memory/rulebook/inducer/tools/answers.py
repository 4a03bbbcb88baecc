"""Puts one tool's rules together: where to say nothing, when it fails, and what a success is."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from minutebook.events.encoding import Json, encode
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.terms import ABSENT, ARGS, OLD, UNSURE, Term, at
from minutebook.memory.rulebook.inducer.row_sets import thinned
from minutebook.memory.rulebook.inducer.tools import guards, values
from minutebook.memory.rulebook.inducer.tools.links import Call, find_links
from minutebook.memory.rulebook.inducer.tools.records import READS
from minutebook.memory.rulebook.inducer.tools.runtime import Link, ToolRule, scope_of, tried
from minutebook.memory.rulebook.inducer.tools.table import MIN_CASES, CallTable, Row, shown
from minutebook.memory.rulebook.inducer.tools.vocabulary import Vocabulary
from minutebook.memory.rulebook.tools.calls import fails

_MAX_ROWS, _MAX_SKIPPED = 160, 0.25
_CUSTOMER = re.compile(r"(user|customer|client|account|owner)_?(id)?$", re.I)


def find_rules(
    tool: str, calls: Sequence[Call], vocabulary: Vocabulary
) -> Iterator[list[ToolRule]]:
    """Yield candidate rule lists for a tool, from the boldest to one for its errors only."""
    subject, links = find_links(calls)
    rows, results = _rows(calls, subject, links)
    passed = [index for index, result in enumerate(results) if not fails(result)]
    success = _success(tool, [rows[i] for i in passed], [results[i] for i in passed], vocabulary)
    names = sorted({name for call in calls for name in call.arguments})
    # A partial answer still claims success, so some tries give only whole ones.
    whole = success if success == UNSURE else _whole(success)
    for cautious, last in dict.fromkeys(
        [*itertools.product((False, True), (success, whole)), (False, UNSURE)]
    ):
        scopes = (row.scope | {"new": tried(last, row.scope)} for row in rows)
        table = CallTable(
            [replace(r, scope=s) for r, s in zip(rows, scopes, strict=True)], vocabulary
        )
        usual = guards.usual_refusals(table, results, last)
        errors = dict(guards.error_guards(table, results, last, usual, cautious=cautious))
        novel = tuple(guards.unseen_cases(table, results, subject))
        doubts = [g for g in usual if g not in errors and g not in novel]
        found = [
            *[(novel, UNSURE)] * bool(novel),
            *(((guard,), error) for guard, error in errors.items()),
            *[(tuple(doubts), UNSURE)] * bool(doubts),
            ((), last),
        ]
        while found and found[-1][1] == UNSURE:
            found.pop()
        read = _read(links, subject, (t for when, r in found for g in (*when, (r,)) for t in g))
        yield [ToolRule(tool, n, names, subject, read, *rule) for n, rule in enumerate(found)]


def _whole(term: Term) -> Term:
    """The term, changed so that all of it is unknown where any part would be."""
    if term[0] == "const":
        return term
    return ("unsure",) if term == UNSURE else (term[0], *map(_whole, term[1:]))


def _read(links: list[Link], subject: Term, used: Iterable[Term]) -> list[Link]:
    """The links that some terms depend on."""
    parts = set(terms.within(used))
    for link in reversed(links):
        if {at(OLD, link.name), shown(link.name), link.within} & parts or link.source == subject:
            parts |= {at(OLD, link.name), *terms.within(filter(None, (link.source, link.within)))}
    return [link for link in links if at(OLD, link.name) in parts]


def _rows(calls: Sequence[Call], subject: Term, links: list[Link]) -> tuple[list[Row], list[Json]]:
    """A sample of the different calls, in which errors have a fair share."""
    distinct: dict[tuple[bytes, str], tuple[Row, Json]] = {}
    for failed in (True, False):
        some = [call for call in calls if fails(call.result) == failed]
        for call in thinned(some, 2 * _MAX_ROWS):
            scope = scope_of(call.history, call.arguments, subject, links)
            named = [link.source for link in links if link.source[1] == ARGS]
            ids = [tried(term, scope) for term in (subject, *named) if term]
            case = repr([one for one in ids if not isinstance(one, list)] or call.arguments)
            record = scope["old"][links[0].name] if links else None
            fields = call.arguments | (record if isinstance(record, dict) else {})
            customer = next((repr(v) for key, v in fields.items() if _CUSTOMER.match(key)), case)
            seen = encode([call.arguments, call.result]), repr(scope["old"])
            distinct[seen] = Row(scope, case, customer), call.result
    sample = thinned(list(distinct.values()), _MAX_ROWS + 1)
    return [row for row, _ in sample], [result for _, result in sample]


def _success(tool: str, rows: list[Row], results: list[Json], vocabulary: Vocabulary) -> Term:
    """Either a record that the call names, with some changes, or something new."""
    if len({row.case for row in rows}) < MIN_CASES:
        return UNSURE
    for link in rows[0].scope["links"]:
        alike = sum(isinstance(r, dict) and {*link.keys} <= r.keys() for r in results)
        if link.keys and link.source[1] == ARGS and alike > len(results) / 2:
            base = at(OLD, link.name)
            known = [i for i, row in enumerate(rows) if isinstance(tried(base, row.scope), dict)]
            for other in rows[0].scope["links"]:  # A few calls that skip a lookup only mislead.
                record = at(OLD, other.name)
                some = [i for i in known if tried(record, rows[i].scope) is not ABSENT]
                is_rare = len(known) - len(some) < _MAX_SKIPPED * len(known)
                known = some if is_rare and other.source[1] == ARGS and not other.within else known
            if len({rows[i].case for i in known}) < MIN_CASES:
                return UNSURE
            table = CallTable([rows[i] for i in known], vocabulary)
            change = values.explain(table, [results[i] for i in known], table.values(base))
            return UNSURE if change == UNSURE else ("from", base, change)
    if READS.match(tool):
        return UNSURE
    term = values.explain(CallTable(rows, vocabulary), results, [ABSENT] * len(rows))
    parts = [part for _, _, part in term[1:]] if term[0] == "record" else []
    echoes = all(part == UNSURE or part[:2] == ("at", ARGS) for part in parts)
    is_read = UNSURE in parts and len(rows[0].scope["args"]) < 2 and echoes
    return UNSURE if is_read or parts.count(UNSURE) > 2 * len(parts) / 3 else term
