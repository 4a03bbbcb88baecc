"""Finds a decision by its key, even once the decision is erased.

`decision_keys` holds each key's hash. A hash confirms a guess, so an erasure seals the hashes, as
any host can. The next lookup on a host with the sealing key turns them into HMACs under that key.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events import erasure, sealing
from minutebook.events.encoding import decode, encode
from minutebook.events.errors import SealedError
from minutebook.events.keyring import Keyring
from minutebook.events.log import Log, any_of
from minutebook.events.ranges import Ranges
from minutebook.events.redaction import REDACTED
from minutebook.events.storage.statements import Row, Statement
from minutebook.events.storage.tables import decision_keys
from minutebook.events.types.handling import DecisionOpened
from minutebook.projections.decisions import key_hash
from minutebook.projections.folding.fold import Mark
from minutebook.projections.memory import Memory

_SEALED = ""
"""The `hash` of a row that holds one erasure's hashes, sealed, at the first one's position."""

_FIND = Statement("""
    SELECT agent, position, sealed FROM minutebook.decision_keys
    WHERE hash = ANY(CAST(:hashes AS text[])) ORDER BY agent, position
""")
_ADD = Statement("INSERT INTO minutebook.decision_keys VALUES (:agent, :position, :hash)")


def find(memory: Memory, key: str, keyring: Keyring | None = None) -> int | None:
    """Return the position of a key's decision. Finding an erased one needs the `keyring`."""
    hashed = key_hash(memory.log, key)
    keyed_hashers = keyring.keyed_hashers() if keyring else []
    hashes = [hashed, *(hasher(hashed) for hasher in keyed_hashers)]
    rows = _rows(memory, [*hashes, _SEALED] if keyed_hashers else hashes)
    if keyring and (unopened := [(agent, sealed) for agent, _, sealed in rows if sealed]):
        for agent, sealed in unopened:
            with suppress(SealedError):  # Another host may have that key.
                pairs = decode(keyring.decrypt(sealed))
                _store(memory.connection, agent, {at: keyed_hashers[0](one) for at, one in pairs})
        rows = _rows(memory, hashes)
    if rows:
        return int(rows[0][1])
    # Release 0.1.0 kept the hash in the envelope.
    marked = memory.marked(Mark.KEYED, f"{hashed}:")
    return next((int(mark.partition(":")[2]) for mark in marked), None)


def add(log: Log, position: int, key: str) -> None:
    """Index a decision by its key. Call it in the transaction that stores the decision."""
    _ADD(log.connection, agent=log.agent.id, position=position, hash=key_hash(log, key))


def seal(log: Log, within: Ranges, keyring: Keyring) -> None:
    """Seal the hashes of the keys of decisions that are about to be erased."""
    opened = log.unerased(erasure.of_type(log, DecisionOpened.type_name, within))
    gone = decision_keys.delete().where(
        decision_keys.c.agent == log.agent.id, decision_keys.c.position == any_of(opened)
    )
    rows = log.connection.execute(gone.returning(decision_keys.c.position, decision_keys.c.hash))
    if pairs := sorted([position, hashed] for position, hashed in rows):
        row = {"agent": log.agent.id, "position": pairs[0][0], "hash": _SEALED}
        sealed = keyring.encrypt(encode(pairs))
        log.connection.execute(decision_keys.insert().values(**row, sealed=sealed))


def missing(log: Log, keyring: Keyring) -> dict[int, str]:
    """Return the key hashes that the table lacks or has wrong, by the decision's position."""
    expected = {position: key_hash(log, key) for position, key in _keys(log, keyring)}
    query = sa.select(decision_keys).where(decision_keys.c.agent == log.agent.id)
    stored = {(row.position, row.hash) for row in log.connection.execute(query)}
    return dict(expected.items() - stored)


def repair(log: Log, hashes: Mapping[int, str]) -> None:
    """Store the hashes from `missing`, unless erased since. The caller must hold the lock."""
    if unerased := log.unerased(hashes):
        _store(log.connection, log.agent.id, {position: hashes[position] for position in unerased})


def _rows(memory: Memory, hashes: list[str]) -> list[Row]:
    found = _FIND(memory.connection, hashes=hashes)
    return [row for row in found if memory.agent.includes(row[0], row[1])]


def _keys(log: Log, keyring: Keyring) -> Iterator[tuple[int, str]]:
    """Yield the keys that belong in the table and that this host can unseal, by position."""
    for record in log.scan(DecisionOpened, first=log.agent.segments[-1].first):
        opened = record.event
        with suppress(SealedError):
            key = (
                sealing.unseal(opened, keyring) if REDACTED in (opened.key or "") else opened
            ).key
            if key is not None and opened.key_hash is None:
                yield record.position, key


def _store(connection: sa.Connection, agent: int, hashes: Mapping[int, str]) -> None:
    upsert = insert(decision_keys)
    connection.execute(
        upsert.on_conflict_do_update(
            index_elements=["agent", "position"],
            set_={"hash": upsert.excluded.hash, "sealed": None},
        ),
        [{"agent": agent, "position": at, "hash": one} for at, one in sorted(hashes.items())],
    )
