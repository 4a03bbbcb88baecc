"""The receipt of an erasure: what it takes, what it leaves, and the events that prove it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256

from minutebook.events.encoding import encode
from minutebook.projections.erasure import copies, erasing
from minutebook.projections.erasure.erasing import ErasureScope
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class ItemRef:
    agent: str
    kind: str
    name: str
    in_force: bool
    """False if only past versions, or proposals, held it."""


@dataclass(frozen=True, slots=True)
class EarlierText:
    """A revision that stays in the past, of a general item that an erasure takes out of memory."""

    agent: str
    kind: str
    name: str
    version: int
    """A version that holds the latest such revision."""


@dataclass(frozen=True, slots=True)
class CopyRef:
    """A copy that promotion made of an erased item, and that this erasure leaves."""

    agent: str
    kind: str
    name: str
    command: str
    """The command that erases it."""


@dataclass(frozen=True, slots=True)
class Entry:
    """An erasure event. Any later checkpoint of that agent covers it."""

    agent: str
    position: int
    leaf_hash: str


@dataclass(frozen=True, slots=True)
class Receipt:
    done: bool
    """False for a dry run."""
    time: datetime
    actor: str
    bodies: int
    items: list[ItemRef]
    derived: list[ItemRef]
    """General items that were learned from what is erased, and quote none of it."""
    derived_erased: bool
    entries: list[Entry]
    digest: str
    """A hash of which events go, and which derived ones stay."""
    copies: list[CopyRef]
    earlier_texts: list[EarlierText]


def describe(
    family: Sequence[Transaction], scope: ErasureScope, learned: ErasureScope, *, derived: bool
) -> Receipt:
    """Return the receipt of a dry run. `derived` says whether the scope includes `learned`."""
    return Receipt(
        done=False,
        time=datetime.now(UTC),
        actor=family[0].actor,
        bodies=erasing.count_bodies(family, scope),
        items=_items(family, erasing.subtract(scope, learned)),
        derived=_items(family, learned),
        derived_erased=derived,
        entries=[],
        digest=_digest(scope, learned),
        copies=_copies_left(family, scope),
        earlier_texts=[text for tx in family for text in _earlier_texts(tx, scope)],
    )


def entries(family: Sequence[Transaction], made: dict[str, int]) -> list[Entry]:
    """Describe the erasure events, given their positions by agent."""
    return [
        Entry(tx.agent.name, position, next(tx.log.stored(None, position)).leaf_hash.hex())
        for tx in family
        if (position := made.get(tx.agent.name))
    ]


def _items(family: Sequence[Transaction], scope: ErasureScope) -> list[ItemRef]:
    found: dict[tuple[str, str, str], bool] = {}
    for tx in family:
        written = erasing.revisions_in(tx, erasing.part_in_log(tx.agent, scope))
        held = erasing.in_memory(tx, [record.position for record in written])
        for record in written:
            item = tx.agent.name, record.event.kind, record.event.name
            found[item] = found.get(item, False) or record.position in held
    return [ItemRef(*item, in_force) for item, in_force in sorted(found.items())]


def _earlier_texts(tx: Transaction, scope: ErasureScope) -> Iterator[EarlierText]:
    written = erasing.revisions_in(tx, erasing.part_in_log(tx.agent, scope))
    going = {record.position for record in written}
    held = erasing.in_memory(tx, going)
    for record in written:
        item = record.event
        if record.position in held and item.subject is None:
            versions = {s.revision: since for since, s in tx.history(item.key) if s.revision}
            if staying := tx.log.unerased(versions.keys() - going):
                latest = max(versions[revision] for revision in staying)
                yield EarlierText(tx.agent.name, item.kind, item.name, latest)


def _copies_left(family: Sequence[Transaction], scope: ErasureScope) -> list[CopyRef]:
    found = copies.outside(family[0].connection, scope)
    left = {(agent.name, revision.item.kind, revision.item.name) for agent, revision in found}
    return [
        CopyRef(
            agent,
            kind,
            name,
            shlex.join(["minutebook", "erase", agent, "--item", name, "--kind", kind]),
        )
        for agent, kind, name in sorted(left)
    ]


def _digest(*scopes: ErasureScope) -> str:
    listed = [sorted((agent, within) for agent, within in one.items() if within) for one in scopes]
    return sha256(encode(listed)).hexdigest()[:32]
