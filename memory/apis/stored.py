"""Finds the ids of what a provider stores, such as responses and files, in requests and answers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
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

    def find(self, value: Json) -> list[Reference]:
        found: list[Reference] = []
        self._collect(value, "", found)
        return found

    def _collect(self, value: Json, parent: str, found: list[Reference]) -> None:
        if isinstance(value, list):
            for one in value:
                self._collect(one, parent, found)
        elif isinstance(value, dict):
            for field, inner in value.items():
                if field in self._fields:
                    found += self._references(value, parent, field)
                if field in self.within and not isinstance(inner, str):
                    self._collect(inner, field, found)

    def _references(self, holder: dict[str, Json], parent: str, field: str) -> list[Reference]:
        names = (field, f"{parent}.{field}", f"{holder.get('type')}.{field}")
        kind = next(filter(None, map(self.kinds.get, names)), None)
        ids = holder[field] if isinstance(holder[field], list) else [holder[field]]
        return [Reference(kind, one) for one in ids if kind and one and isinstance(one, str)]

    @cached_property
    def _fields(self) -> set[str]:
        return {name.rpartition(".")[2] for name in self.kinds}
