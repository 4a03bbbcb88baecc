"""Finds which records a tool's arguments name, from where their values have been shown."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields.terms import ARGS, OLD, Term, at, literal
from minutebook.memory.rulebook.inducer.tools.records import OWN, History, Shown, members, newest
from minutebook.memory.rulebook.inducer.tools.runtime import Link, scope_of, tried
from minutebook.memory.rulebook.inducer.tools.vocabulary import is_code, is_id

_MOST_CALLS, _MOST_SHAPES = 60, 12
_FOREIGN = 0.2
"""The weight of a match on a field that names another record, as an order's `user_id` does."""


class Call(NamedTuple):
    history: History
    """What came before it."""
    arguments: dict[str, Json]
    result: Json


def find_links(calls: Sequence[Call]) -> tuple[Term, list[Link]]:
    """Return the argument that names what the tool acts on, and the links."""
    calls = calls[:: 1 + len(calls) // _MOST_CALLS]
    names = sorted(
        {
            name
            for call in calls
            for name in call.arguments
            if not is_code(name) or name.startswith("argument")
        }
    )
    sources = [at(ARGS, name) for name in names]
    found = (_link(calls, [], source) for source in sources)
    direct = sorted(
        filter(None, found),
        key=lambda link: (link.name.startswith("the record of"), -len(link.keys)),
    )
    first = [link for link in direct[:1] if not link.name.startswith("the record of")]
    links = list(first)
    for key in filter(is_id, first[0].keys if first else ()):
        other = _link(calls, links, at(at(OLD, first[0].name), key))
        if other and not any({*other.keys} <= {*link.keys} for link in (*links, *direct)):
            links.append(other)
    holders = [
        *links,
        *(link for link in direct[len(first) :] if not link.name.startswith("the record of")),
    ]
    links = list(holders)
    for source in sources:
        places = (at(at(OLD, h.name), key) for h in holders if h.source != source for key in h.keys)
        inner = next(filter(None, (_link(calls, holders, source, place) for place in places)), None)
        if inner and not (first and source == first[0].source):
            links = [link for link in links if link.source != source]
            links += filter(None, [inner, _link(calls, holders, source, unlike=inner)])
        else:
            links += [link for link in direct if link.source == source and link not in links]
    plain = [name for name in names if type(calls[0].arguments.get(name)) in (str, int)]
    ids = [name for name in plain if is_id(name)] or [
        name for name in plain if is_code(value := calls[0].arguments[name]) and " " not in value
    ]
    subject = first[0].source if first else at(ARGS, ids[0]) if ids else ()
    return subject, list({link.name: link for link in reversed(links)}.values())[::-1]


def _link(
    calls: Sequence[Call],
    links: list[Link],
    source: Term,
    within: Term = (),
    unlike: Link | None = None,
) -> Link | None:
    """The likeliest link from a source. It must lead to a record in a good share of the calls."""
    rows: list[tuple[Sequence[Shown], Json]] = []
    label, many = literal(source[2]), False
    for call in calls:
        scope = scope_of(call.history, call.arguments, (), links)
        value, held = tried(source, scope), tried(within, scope) if within else None
        shown = members(held) if isinstance(held, list | dict) else ()
        many |= isinstance(value, list)
        values = value if isinstance(value, list) else [value]
        rows += [(shown if within else call.history.shown, one) for one in values]
    shapes: Counter[tuple[tuple[str, ...], tuple[str, ...]]] = Counter()
    examples, foreign = {}, set()
    for shown, value in rows:
        for one in shown:
            keys = () if within else tuple(sorted(k for k in one.record if not k[-3:].isdigit()))
            for by in _matches(one, value, label):
                if not (
                    unlike and any({*keys} == {*m.record} for m in _members(calls, links, unlike))
                ):
                    shapes[by, keys] += 1
                    examples[by, keys] = one
                if by != ("id",) and one.names.get(OWN, value) != str(value) and OWN in one.names:
                    foreign.add((by, keys))

    def hits(shape: tuple[tuple[str, ...], tuple[str, ...]]) -> int:
        return sum(bool(newest(shown, value, [*shape[0]], [*shape[1]])) for shown, value in rows)

    def merit(shape: tuple[tuple[str, ...], tuple[str, ...]]) -> tuple[float, object]:
        weight = _FOREIGN if shape in foreign else 1
        return hits(shape) * weight * math.sqrt(1 + len(shape[1])), shape

    best = max((shape for shape, _ in shapes.most_common(_MOST_SHAPES)), key=merit, default=None)
    if best is None or hits(best) < 2 or (not is_id(label) and hits(best) < len(rows) / 4):
        return None
    if within:
        name = f"the match for {label} in {literal(within[1][2])}'s {literal(within[2])}"
    else:
        name = f"the record of {label}" if many or unlike else _noun(label, examples[best].tool)
    return Link(name, source, [*best[0]], [*best[1]], within)


def _members(calls: Sequence[Call], links: list[Link], link: Link) -> Iterator[Shown]:
    for call in calls[:5]:
        held = tried(link.within, scope_of(call.history, call.arguments, (), links))
        yield from members(held) if isinstance(held, list | dict) else ()


def _matches(shown: Shown, value: Json, label: str) -> Iterator[tuple[str, ...]]:
    """The fields by which a value may name a record."""
    if isinstance(value, dict):
        shared = tuple(sorted(key for key in value if shown.names.get(key) == str(value[key])))
        if any(map(is_id, shared)):
            yield shared
    elif type(value) in (str, int):
        text = str(value)
        yield from (
            (k,) for k, name in shown.names.items() if name == text and (k == OWN or is_id(k))
        )


def _noun(label: str, tool: str) -> str:
    """ "the order", for `order_id`, or for an `id` that `get_order` has shown."""
    noun = re.sub(r"_?(ids?|Ids?|number)$|^argument\d+$", "", label)
    return f"the {noun or re.sub(r'^[a-z]+_|_(details|info|by_.*)$', '', tool)}"
