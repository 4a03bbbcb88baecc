"""Works out what one agent has to offer another, by a three-way comparison.

An item's base is its state when the two last agreed on it: at the latest promotion that either
adopted from the other, or else where their logs part.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from minutebook.daemon.service import lookup
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.names import normal
from minutebook.events.types.learning import AdoptionMade, PromotedItem, VersionMade
from minutebook.memory.items import INTERNAL_KINDS, Revision, item_key
from minutebook.memory.rulebook.proposer import EXECUTABLE
from minutebook.projections import promotions
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import rulebooks

RULEBOOK = "rulebook"


class Pair(NamedTuple):
    """One item, as each agent holds it."""

    key: str
    """The key of its normalised name, which is the same in every agent."""
    offered: Revision | None
    held: Revision | None

    @property
    def original(self) -> int | None:
        return self.offered.position if self.offered else None


@dataclass(frozen=True, slots=True)
class Difference:
    """What makes one proposal: an item, or a rulebook's rules with their executable."""

    kind: str
    name: str
    pairs: Sequence[Pair]
    sender_changed: bool
    receiver_changed: bool

    @property
    def offered(self) -> list[Revision]:
        """The sender's revisions that the receiver lacks."""
        return [p.offered for p in self.pairs if p.offered and not _same(p.offered, p.held)]

    @property
    def changed_keys(self) -> set[str]:
        """The receiver's keys for the items that differ."""
        differing = (pair for pair in self.pairs if not _same(pair.offered, pair.held))
        return {pair.held.key if pair.held else pair.key for pair in differing}


@dataclass(frozen=True, slots=True)
class Side:
    """One agent's general items at a version, by the keys of their normalised names."""

    memory: Memory
    version: int
    items: dict[str, Revision]

    @classmethod
    def at(cls, memory: Memory, version: int) -> "Side":
        general = (r for r in memory.revisions(version) if r.item.subject is None)
        # Of two spellings of a name, the newer counts.
        items = {_key(r): r for r in sorted(general, key=lambda revision: revision.position)}
        return cls(memory, version, items)

    def rulebook(self) -> set[str]:
        return set(map(_key, rulebooks.at(self.memory, self.version).revisions))

    def changed_since(self, base: dict[str, int | None]) -> set[str]:
        """Return the keys whose items no longer say what the revisions in `base` said."""
        now = {key: revision.position for key, revision in self.items.items()}
        moved = {key: then for key, then in base.items() if then != now.get(key)}
        old = {r.position: r for r in self.memory.written(filter(None, moved.values()))}
        return {
            key
            for key, then in moved.items()
            if not (then in old and _same(old[then], self.items.get(key)))
        }


def differences(sender: Side, receiver: Side, names: Collection[str]) -> list[Difference]:
    """Return the differences in the named items, or else in all that the sender has changed."""
    related = sender.memory.agent.family == receiver.memory.agent.family
    sent, kept = _bases(sender, receiver)
    by_sender, by_receiver = sender.changed_since(sent), receiver.changed_since(kept)
    named = {key for name in names for key in _named(sender, name)}
    found = []
    for kind, name, pairs in _units(sender, receiver):
        keys = {pair.key for pair in pairs}
        one = Difference(kind, name, pairs, bool(keys & by_sender), bool(keys & by_receiver))
        is_news = one.sender_changed and (related or any(pair.offered for pair in pairs))
        wanted = keys & named if names else is_news
        if wanted and not all(_same(pair.offered, pair.held) for pair in pairs):
            found.append(one)
    return sorted(found, key=lambda difference: (difference.kind, difference.name))


def _units(sender: Side, receiver: Side) -> Iterator[tuple[str, str, list[Pair]]]:
    """Yield the kind, name and pairs of each thing that is promoted as a whole."""

    def pair(key: str) -> Pair:
        return Pair(key, sender.items.get(key), receiver.items.get(key))

    together: set[str] = set()
    if rulebooks.EXECUTABLE_KEY in sender.items:
        together = sender.rulebook() | receiver.rulebook()
        yield RULEBOOK, RULEBOOK, [pair(key) for key in sorted(together)]
    for key, revision in (receiver.items | sender.items).items():
        if key not in together and revision.item.kind not in INTERNAL_KINDS:
            yield revision.item.kind, normal(revision.item.name), [pair(key)]


def _bases(sender: Side, receiver: Side) -> tuple[dict[str, int | None], dict[str, int | None]]:
    """Return each item's base, as a revision of the sender's and as one of the receiver's."""
    keys = sender.items.keys() | receiver.items.keys()
    sent: dict[str, int | None] = dict.fromkeys(keys)
    if (shared := _last_shared(sender.memory, receiver.memory)) is None:
        kept = sent | {key: revision.position for key, revision in receiver.items.items()}
    else:
        sent |= {key: r.position for key, r in Side.at(sender.memory, shared).items.items()}
        kept = dict(sent)
    onward = ((time, item, sent, kept) for time, item in _adopted(sender.memory, receiver.memory))
    back = ((time, item, kept, sent) for time, item in _adopted(receiver.memory, sender.memory))
    for _, item, originals, copies in sorted([*onward, *back], key=itemgetter(0)):
        originals[item.key], copies[item.key] = item.original, item.revision
    return sent, kept


def _last_shared(one: Memory, other: Memory) -> int | None:
    """Return the last version that two agents' logs share, or None if they are unrelated."""
    segments = zip(one.agent.segments, other.agent.segments, strict=False)
    ends = [min(a.last, b.last) for a, b in segments if a.holder == b.holder]
    if not ends:
        return None
    made = one.log.latest(VersionMade, last=ends[-1])
    return made.event.version if made else 0


def _adopted(sender: Memory, receiver: Memory) -> Iterator[tuple[datetime, PromotedItem]]:
    """Yield the items that one agent has adopted from another, with when they were promoted."""
    made = {r.cause: r for r in promotions.received(receiver.log, sender.agent) if r.cause}
    for adoption in receiver.log.caused_by(made, AdoptionMade, facts_only=True):
        promotion = made[adoption.cause or 0]
        yield from ((promotion.time, item) for item in promotion.event.items)


def _named(sender: Side, name: str) -> set[str]:
    """Return the keys of the general items of that name that the sender has, or has retired."""
    memory = sender.memory
    kinds = {
        kind
        for kind in memory.kinds()
        if any(map(memory.history, lookup.keys(memory, name, kind, None)))
    }
    if not kinds:
        raise NotFoundError(
            f"Agent {memory.agent.name!r} has no general item named {name!r}, and a subject's "
            f"items are never promoted. `minutebook show {memory.agent.name}` lists its items."
        )
    keys = {item_key(kind, name) for kind in kinds - INTERNAL_KINDS}
    keys |= {rulebooks.EXECUTABLE_KEY} if name == EXECUTABLE else set()
    if not keys:
        raise MinutebookError(
            f"{name!r} cannot be promoted: each agent has its own {min(kinds)}. Leave it out."
        )
    return keys


def _key(revision: Revision) -> str:
    return item_key(revision.item.kind, revision.item.name)


def _same(one: Revision | None, other: Revision | None) -> bool:
    return (one and one.item.normalised()) == (other and other.item.normalised())
