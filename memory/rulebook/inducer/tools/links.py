"""Finds which records a tool's arguments name, from where their values have been shown."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields.terms import ARGS, OLD, Term, at, literal
from minutebook.memory.rulebook.inducer.row_sets import thinned
from minutebook.memory.rulebook.inducer.tools.records import (
    AMOUNT,
    OWN,
    History,
    Shown,
    members,
    newest,
)
from minutebook.memory.rulebook.inducer.tools.runtime import Link, scope_of, tried
from minutebook.memory.rulebook.inducer.tools.vocabulary import is_code, is_id, is_key

_MAX_CALLS, _MAX_SHAPES = 60, 12
_FOREIGN = 0.2
"""The weight of a match on a field that names another record, as an order's `user_id` does."""


class Call(NamedTuple):
    history: History
    """What came before it."""
    arguments: dict[str, Json]
    result: Json


class _Candidate(NamedTuple):
    merit: float
    link: Link
    is_list: bool
    shapes: Set[tuple[str, ...]]
    """The keys of each record that it was seen to lead to."""


def find_links(calls: Sequence[Call]) -> tuple[Term, list[Link]]:
    """Return the argument that names what the tool acts on, and the links, nearest first."""
    calls = thinned(calls, _MAX_CALLS)
    given = {name: value for call in calls for name, value in call.arguments.items()}
    sources = [at(ARGS, name) for name in sorted(given) if is_key(name) and not AMOUNT.search(name)]
    direct = [found for source in sources if (found := _link(calls, [], source))]
    single = [found for found in direct if not found.is_list]
    if single:
        links = [max(single, key=lambda found: found.merit).link]
        for key in filter(is_id, links[0].keys):
            found = _link(calls, links, at(at(OLD, links[0].name), key))
            known = [*links, *(one.link for one in direct)]
            if found and not any({*found.link.keys} <= {*link.keys} for link in known):
                links.append(found.link)
        subject = links[0].source
    else:
        plain = [name for name in sorted(given) if type(given[name]) in (str, int)]
        ids = [
            *filter(is_id, plain),
            *(name for name in plain if is_code(given[name]) and " " not in given[name]),
        ]
        links, subject = [], at(ARGS, ids[0]) if ids else ()
    holders = [*links, *(found.link for found in single if found.link not in links)]
    for source in (source for source in sources if source != subject):
        places = (at(at(OLD, h.name), key) for h in holders if h.source != source for key in h.keys)
        inside = filter(None, (_link(calls, holders, source, place) for place in places))
        inner = max(inside, key=lambda found: found.merit, default=None)
        outer = _link(calls, holders, source, unlike=inner.shapes if inner else frozenset())
        found_links = (outer, inner) if not inner or inner.is_list else (inner,)
        links += [found.link for found in found_links if found]
    links.sort(key=lambda link: bool(link.within))
    return subject, list({link.name: link for link in reversed(links)}.values())[::-1]


def _link(
    calls: Sequence[Call],
    links: list[Link],
    source: Term,
    within: Term = (),
    unlike: Set[tuple[str, ...]] = frozenset(),
) -> _Candidate | None:
    """The likeliest link from a source, to records of other shapes than those in `unlike`."""
    rows: list[tuple[Sequence[Shown], Json]] = []
    label, is_list = literal(source[2]), False
    for call in calls:
        scope = scope_of(call.history, call.arguments, (), links)
        value, shown = tried(source, scope), call.history.shown
        if within:
            held = tried(within, scope)
            if not isinstance(held, list | dict):
                continue
            shown = tuple(members(held))
        is_list |= isinstance(value, list)
        rows += [(shown, one) for one in (value if isinstance(value, list) else [value])]
    matches = [
        (by, shape, one, value)
        for shown, value in rows
        for one in shown
        for by in _matches(one, value)
        if (shape := tuple(sorted(filter(is_key, one.record)))) not in unlike
    ]
    options = []
    counts = Counter((by, () if within else shape) for by, shape, _, _ in matches)
    for (by, keys), _ in counts.most_common(_MAX_SHAPES):
        hits = [(one, value) for shown, value in rows if (one := newest(shown, value, by, keys))]
        if len(hits) < 2 or ((within or not is_id(label)) and len(hits) < len(rows) / 4):
            continue
        is_foreign = by != ("id",) and any(
            one.names.get(OWN, str(value)) != str(value) for one, value in hits if not is_list
        )
        if within:
            name = f"the entry for {label} in {literal(within[1][2])}'s {literal(within[2])}"
        else:
            name = (
                f"the looked-up record for {label}"
                if is_list or unlike
                else _noun(label, hits[0][0].tool)
            )
        merit = len(hits) / len(rows) * (_FOREIGN if is_foreign else 1) * math.sqrt(1 + len(keys))
        merit *= 2 if within and OWN in hits[0][0].names else 1  # A directory beats a history.
        shapes = {shape for fields, shape, _, _ in matches if fields == by}
        options.append(_Candidate(merit, Link(name, source, by, keys, within), is_list, shapes))
    return max(options, key=lambda found: (found.merit, found.link.by), default=None)


def _matches(shown: Shown, value: Json) -> Iterator[tuple[str, ...]]:
    """The fields by which an id, or a small record with one, may name a record."""
    if isinstance(value, dict):
        names = (key for key in value if isinstance(value[key], str) or is_id(key))
        shared = tuple(sorted(key for key in names if key in shown.names))
        if any(map(is_id, shared)) and all(shown.names[key] == str(value[key]) for key in shared):
            yield shared
    elif type(value) in (str, int):
        equal = (key for key, name in shown.names.items() if name == str(value))
        yield from ((key,) for key in equal if key == OWN or is_id(key))


def _noun(label: str, tool: str) -> str:
    """Return "the order" for `order_id`, or for an `id` that `get_order` has shown."""
    noun = re.sub(r"_?(ids?|Ids?|[Nn]umber|(?<=_)ref|Ref)$|^argument\d+$", "", label)
    return f"the {noun or re.sub(r'^[a-z]+_|_(details|info|by_.*)$', '', tool)}"
