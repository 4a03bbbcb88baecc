"""What a conversation has shown so far, and the records that a call's arguments name."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

OWN = ""
"""Stands for the id that a record was asked for by, or is filed under."""

AMOUNT = re.compile(r"(amount|quantity|qty|count|total|price|cents|points|days|limit)$", re.I)
"""An argument with such a name is no id, though a small number may equal one."""
READS = re.compile(r"(get|find|search|list|look|fetch|read|query|check)(?![a-z])|lookup")

_MOST_KEPT = 2000


class Shown(NamedTuple):
    record: dict[str, Any]
    names: dict[str, str]
    """Its plain fields as text, with the call's arguments as defaults, and `OWN`."""
    step: int = 0
    tool: str = ""


class History(NamedTuple):
    shown: tuple[Shown, ...] = ()
    calls: tuple[tuple[int, str, frozenset[str], str], ...] = ()
    """The step, tool and plain arguments of each call that succeeded, and a write's whole text."""

    def after(self, tool: str, arguments: dict[str, Any], result: Any) -> "History":
        """Add a call that succeeded."""
        step, given = self.calls[-1][0] + 1 if self.calls else 1, plain(arguments)
        names = given
        if isinstance(result, dict):  # Its own fields name it best, where it has them.
            names = {} if given.keys() & result.keys() else given
            if len(given) == len(arguments) == 1:
                names = names | {OWN: next(iter(given.values()))}
        new = (Shown(*found, step, tool) for found in _records(result, names))
        ids = frozenset(v for key, v in given.items() if not AMOUNT.search(key))
        call = step, tool, ids, "" if READS.match(tool) else repr([arguments, result])
        return History((*self.shown, *new)[-_MOST_KEPT:], (*self.calls, call)[-_MOST_KEPT:])

    def since(self, step: int, name: Any) -> list[str]:
        """The tools that have succeeded with this id since a step."""
        return sorted({tool for at, tool, ids, _ in self.calls if at > step and str(name) in ids})

    def is_stale(self, one: Shown) -> bool:
        """Whether a later write has named an entry in it that has an amount, as a voucher has."""
        filed = (m for part in one.record.values() if isinstance(part, dict) for m in members(part))
        held = [m.names[OWN] for m in filed if {int, float} & {*map(type, m.record.values())}]
        writes = [text for at, _, _, text in self.calls if at > one.step]
        return any(repr(key) in text for key in held if key != kind(key) for text in writes)


def plain(record: dict[str, Any]) -> dict[str, str]:
    return {key: str(value) for key, value in record.items() if type(value) in (str, int)}


def members(collection: Any) -> list[Shown]:
    """The records in a list, or in an object that files them by id."""
    pairs = collection.items() if isinstance(collection, dict) else ((None, m) for m in collection)
    return [
        Shown(member, plain(member | {OWN: key}))
        for key, member in pairs
        if isinstance(member, dict)
    ]


def newest(
    shown: Sequence[Shown], value: Any, by: Sequence[str], keys: Sequence[str]
) -> Shown | None:
    """The last record that has all of `keys`, and whose fields `by` are those of `value`."""
    wanted = {key: str(value.get(key) if isinstance(value, dict) else value) for key in by}.items()
    found = (one for one in reversed(shown) if wanted <= one.names.items())
    return next((one for one in found if all(key in one.record for key in keys)), None)


def kind(name: str) -> str:
    """An id without its number, such as "voucher"."""
    return re.sub(r"[\W_]*\d.*", "", name)


def _records(value: Any, names: dict[str, str]) -> Iterator[tuple[Any, dict[str, str]]]:
    if isinstance(value, list):
        for item in value:
            yield from _records(item, names)
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from _records(part, {OWN: key} if isinstance(part, dict) else {})
        yield value, names | plain(value)
