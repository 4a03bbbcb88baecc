"""Items: the units of memory. Rules, executables, skills, schemas and notes are kinds of item."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import NamedTuple

from minutebook.events.encoding import Json, encode
from minutebook.events.names import normal, normal_or_none
from minutebook.events.types.learning import Change

NOTE = "note"
INTERNAL_KINDS = frozenset({"executable", "router", "domain", "rival"})
"""The kinds that only programs read. A recall leaves them out unless it asks for the kind."""


class Identity(NamedTuple):
    """What identifies an item across its revisions. The names are normalised."""

    kind: str
    name: str
    subject: str | None


@dataclass(frozen=True, slots=True)
class Item:
    """The content of one item. Its kind, name and subject identify it across revisions."""

    kind: str
    name: str
    text: str
    data: Json = None
    """A machine-readable form of the text, for kinds that have one."""
    subject: str | None = None
    """The person or account that the item is about; None for general knowledge."""

    @property
    def identity(self) -> Identity:
        return Identity(self.kind, normal(self.name), normal_or_none(self.subject))

    def normalised(self) -> "Item":
        """Return the item with its name and subject normalised."""
        return replace(self, name=normal(self.name), subject=normal_or_none(self.subject))

    def is_for(self, subject: str | None) -> bool:
        """Whether a search for this subject may find it: it is general, or that subject's own."""
        return normal_or_none(self.subject) in (None, normal_or_none(subject))

    def says_the_same_as(self, other: "Item") -> bool:
        """Whether the two differ at most in name, spacing or letter case."""
        same_text = self.text.casefold().split() == other.text.casefold().split()
        # A skill's data holds its scripts, which its text does not describe.
        same_data = self.kind != "skill" or self.data == other.data
        same_subject = self.identity.subject == other.identity.subject
        return same_text and same_data and same_subject and self.kind == other.kind


@dataclass(frozen=True, slots=True)
class Revision:
    """An item as one version holds it."""

    position: int
    """The position of the event that holds the content. It identifies the revision."""
    key: str
    item: Item
    derived_from: tuple[int, ...] = ()
    stats: Mapping[str, int | float] = field(default_factory=dict)

    def added(self) -> Change:
        return Change(key=self.key, kind=self.item.kind, revision=self.position)

    def removed(self) -> Change:
        return Change(key=self.key, kind=self.item.kind, revision=None)


def changes_between(old: Iterable[Revision], new: Iterable[Revision]) -> tuple[Change, ...]:
    before, after = {r.key: r for r in old}, {r.key: r for r in new}
    held = {revision.position for revision in before.values()}
    return (
        *(revision.added() for revision in after.values() if revision.position not in held),
        *(revision.removed() for key, revision in before.items() if key not in after),
    )


def item_key(kind: str, name: str, subject_token: bytes = b"") -> str:
    """Return the hash that identifies an item in facts and projections, which hold no text."""
    return sha256(subject_token + encode([kind, normal(name)])).hexdigest()[:32]


def digest(items: Iterable[Item]) -> str:
    """Hash the items' content, so that equal memories match whatever their history."""
    lines = (json.dumps([i.kind, i.name, i.subject, i.text, i.data], sort_keys=True) for i in items)
    return sha256("\n".join(sorted(lines)).encode()).hexdigest()
