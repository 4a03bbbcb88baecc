"""Finds the ids of what a provider stores, such as responses and files, in requests and answers."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from minutebook.events.encoding import Json


class Reference(NamedTuple):
    kind: str
    """What the id names, in the provider's word."""
    id: str


@dataclass(frozen=True)
class IdFields:
    """Where ids are in one API's requests, or in its answers and their events."""

    kinds: Mapping[str, str]
    """What each field names. `file_id` is that field of any object. `audio.id` is the `id` of an
    object that is in a field `audio` or has that `type`, and `.id` is that of the whole body.
    """
    within: Collection[str]
    """The fields to look into. Others, such as a tool's arguments, may hold any JSON."""

    def find(self, value: Json, parent: str = "") -> Iterator[Reference]:
        if isinstance(value, list):
            for one in value:
                yield from self.find(one, parent)
        elif isinstance(value, dict):
            for field, inner in value.items():
                names = (field, f"{parent}.{field}", f"{value.get('type')}.{field}")
                if kind := next(filter(None, map(self.kinds.get, names)), None):
                    ids = inner if isinstance(inner, list) else [inner]
                    yield from (Reference(kind, one) for one in ids if one and isinstance(one, str))
                if field in self.within:
                    yield from self.find(inner, field)
