"""Predicts tool calls. The rules are at the end of this file.

A tool's rules are tried in order, and the first whose condition holds gives the result. A rule
reads the arguments (`args`), the records that they name (`old`), and what a success would return
(`new`). If it needs a record that the conversation has not shown, the result is unknown.
"""

from contextlib import suppress
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from minutebook.memory.rulebook.inducer.fields.runtime import FAILURES, UNKNOWN, UnknownError
from minutebook.memory.rulebook.inducer.fields.terms import (
    ABSENT,
    ARGS,
    OPERATORS,
    Term,
    literal,
    thawed,
)
from minutebook.memory.rulebook.inducer.tools.records import History, kind, members, newest
from minutebook.memory.rulebook.tools.calls import fails

ITEM, EARLIER = "that item", "the tools that have succeeded on it since it was shown"


class Link(NamedTuple):
    """How an id, or each of a list, leads to a record."""

    name: str
    source: Term
    by: tuple[str, ...]
    """The record's fields that hold the id."""
    keys: tuple[str, ...]
    """The fields that tell this sort of record from others."""
    within: Term = ()
    """The collection that it is in. If empty, it may have been shown anywhere."""


class ToolRule(NamedTuple):
    tool: str
    order: int
    arguments: list[str]
    """A call with any other is unknown."""
    subject: Term
    """The argument that names what the tool acts on, if any does."""
    links: list[Link]
    when: tuple[tuple[Term, ...], ...]
    """It applies if all the tests of any of these hold. The rule for a success has none."""
    returns: Term

    @classmethod
    def of(cls, data: dict[str, Any]) -> "ToolRule":
        links = [Link(*thawed(link)) for link in data["links"]]
        fields: dict[str, Any] = {key: thawed(data[key]) for key in cls._fields}
        return cls(**fields)._replace(links=links)


def scope_of(history: History, args: Any, subject: Term, links: list[Link]) -> dict[str, Any]:
    """Follow the links. A record never shown is ABSENT, and one not in its collection is None."""
    view: dict[str, Any] = {}
    scope, step = {"args": args, "old": view, "new": ABSENT, "links": links}, 0
    for link in links:
        view[link.name] = ABSENT
        with suppress(UnknownError, *FAILURES):
            shown = members(value_of(link.within, scope)) if link.within else history.shown
            source, missing = value_of(link.source, scope), None if link.within else ABSENT
            values = source if isinstance(source, list) else [source]
            found = [newest(shown, value, link.by, link.keys) for value in values]
            records = [one.record if one else missing for one in found]
            view[link.name] = records if values is source else records[0]
            if link.source == subject and found[0]:
                step = max(step, found[0].step)
                if history.is_stale(found[0]):
                    view[link.name] = ABSENT
    view[EARLIER] = history.since(step, tried(subject, scope)) if subject else []
    return scope


def item_scopes(source: Term, scope: dict[str, Any]) -> list[dict[str, Any]]:
    """A scope for each item of a list. In it, the call's lists stand for their matching items."""
    items, view = value_of(source, scope), scope["old"]
    named = next((view[link.name] for link in scope["links"] if link.within == source), None)
    order = items if source[:2] == ("at", ARGS) else named if isinstance(named, list) else []
    scopes = []
    for place, item in enumerate(items):
        index = place if order is items else order.index(item) if item in order else None
        old, args = (
            {
                key: (None if index is None else value[index])
                if isinstance(value, list) and len(value) == len(order) and key != EARLIER
                else value
                for key, value in part.items()
            }
            for part in (view, scope["args"])
        )
        scopes.append(scope | {"old": old | {ITEM: item}, "args": args})
    return scopes


def value_of(term: Term, scope: dict[str, Any], old: Any = ABSENT) -> Any:
    """Work out a term. `old` is the value that it replaces. Raises where it cannot."""
    name, *parts = term
    match name:
        case "const":
            return literal(term)
        case "unknown" | "keep" | "drop":
            return {"unknown": UNKNOWN, "keep": old, "drop": ABSENT}[name]
        case "old" | "args" | "new":
            return _seen(scope[name])
        case "shown":  # A link's records, without those that have not been shown.
            found = scope["old"][literal(parts[1])]
            return [r for r in (found if isinstance(found, list) else [found]) if r is not ABSENT]
        case "from":
            return value_of(parts[1], scope, value_of(parts[0], scope))
        case "cases":
            taken = (value for _, value, *tests in parts if holds(tests, scope))
            return value_of(next(taken), scope, old)
        case "record" | "changed" | "mapped" | "extended":
            return _built(name, parts, scope, old)
    values = [_seen(value_of(part, scope)) for part in parts]
    return _known(FUNCTIONS[name](*values) if name in FUNCTIONS else OPERATORS[name].apply(*values))


def _built(name: str, parts: list[Term], scope: dict[str, Any], old: Any) -> Any:
    """A list or a record. A field of the result may read the fields before it, in `new`."""
    if name == "mapped":
        return [value_of(parts[1], s, s["old"][ITEM]) for s in item_scopes(parts[0], scope)]
    if name == "extended":
        return [*_known(old), *value_of(parts[0], scope)]
    record = dict(old) if name == "changed" else {}
    inner = scope | {"new": record} if scope["new"] is ABSENT else scope
    for _, key, value in parts:
        record[literal(key)] = value_of(value, inner, record.get(literal(key), ABSENT))
    return {key: value for key, value in record.items() if value is not ABSENT}


FUNCTIONS: dict[str, Any] = {
    "unsure": lambda: UNKNOWN,  # Unlike "unknown", it makes the whole result unknown.
    "listed": lambda *items: list(items),
    "template": lambda *pieces: "".join(map(str, pieces)),
    "decimals": lambda number: f"{number:.2f}",
    "kind": kind,
    "get": lambda record, key: record.get(key),
    "least": lambda records, *path: min(reduce(getitem, path, record) for record in records),
    "others": lambda some, known: [one for one in some if one not in known],
}


def _seen(value: Any) -> Any:
    if value is ABSENT or (isinstance(value, list) and ABSENT in value):
        raise UnknownError
    return value


def _known(value: Any) -> Any:
    """A record that was only predicted may have fields that are unknown."""
    return _seen(ABSENT if value == UNKNOWN else value)


def tried(term: Term, scope: dict[str, Any], old: Any = ABSENT) -> Any:
    """The term's value, or ABSENT."""
    try:
        return value_of(term, scope, old)
    except (UnknownError, *FAILURES):
        return ABSENT


def holds(tests: Any, scope: dict[str, Any]) -> bool:
    """A test of a missing field is false. Raises if a record never shown would decide it."""
    unseen = False
    for test in tests:
        try:
            if not value_of(test, scope):
                return False
        except UnknownError:
            unseen = True
        except FAILURES:
            return False
    if unseen:
        raise UnknownError
    return True


def answer(rules: list[ToolRule], history: History, args: Any) -> tuple[Any, int | None]:
    """The result that one tool's rules predict, and the index of the rule that gives it."""
    with suppress(UnknownError, *FAILURES):
        links = {link.name: link for rule in rules for link in rule.links}
        scope = scope_of(history, args, rules[0].subject, list(links.values()))
        if not rules[-1].when:
            scope["new"] = tried(rules[-1].returns, scope)
        for index, rule in enumerate(rules):
            if not set(args) <= set(rule.arguments):
                break
            if not rule.when:
                return _seen(scope["new"]), index
            if any(holds(tests, scope) for tests in rule.when):
                return _seen(value_of(rule.returns, scope)), index
    return UNKNOWN, None


class Conversation(NamedTuple):
    history: History = History()
    call: Any = None
    """The last call, until its real result is shown."""
    result: Any = None
    rules: tuple[str, ...] = ()


class Tools:
    def __init__(self, rules: dict[str, Any]) -> None:
        self._rules: dict[str, dict[str, ToolRule]] = {}
        for name, data in sorted(rules.items(), key=lambda pair: pair[1]["order"]):
            self._rules.setdefault(data["tool"], {})[name] = ToolRule.of(data)

    def init(self, observation: Any) -> Conversation:
        return Conversation(result=observation)

    def step(self, state: Conversation, action: Any) -> Conversation:
        history = self.sync(state, state.result).history
        match action:
            case {"name": str(tool), "arguments": dict(args)}:
                rules = self._rules.get(tool, {})
                result, index = answer(list(rules.values()), history, args)
                names = () if index is None else (list(rules)[index],)
                return Conversation(history, (tool, args), result, names)
        return Conversation(history, None, UNKNOWN)

    def sync(self, state: Conversation, observation: Any) -> Conversation:
        if state.call is None or fails(observation):
            return Conversation(state.history, None, observation)
        tool, args = state.call
        return Conversation(state.history.after(tool, args, observation), None, observation)

    def render(self, state: Conversation) -> Any:
        return deepcopy(state.result)

    def outcome(self, state: Conversation) -> str:
        return "playing"

    def explain(self, state: Conversation, action: Any) -> list[str]:
        return list(self.step(state, action).rules)
