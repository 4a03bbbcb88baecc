"""Finds a decision by its key, even once the decision is erased.

`decision_keys` holds each key's hash. A hash confirms a guess, so an erasure seals the hashes, as
any host can. The next lookup on a host with the sealing key turns them into HMACs under that key.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
from minutebook.projections.store import Writer

_SEALED = ""
"""The `hash` of a row that holds one erasure's hashes, sealed, at the first one's position."""

# Release 0.1.0 kept the hash in the envelope, from which it is folded into a mark.
_FIND = Statement(f"""
    SELECT agent, position, sealed FROM minutebook.decision_keys
    WHERE hash = ANY(string_to_array(:hashes, ','))
    UNION ALL
    SELECT NULL, CAST(split_part(target, ':', 2) AS bigint), NULL FROM minutebook.marks
    WHERE agent = :agent AND mark = '{Mark.KEYED}' AND target >= :start AND target < :start || '~'
    ORDER BY agent, position
""")
_ADD = """
    INSERT INTO minutebook.decision_keys (agent, position, hash)
    SELECT agent, position, hash
    FROM head, json_to_recordset(CAST(:rows AS json)) AS new (position bigint, hash text)
"""


def find(memory: Memory, key: str, keyring: Keyring | None = None) -> int | None:
    """Return the position of a key's decision. Finding an erased one needs the `keyring`."""
    hashed, hashers = key_hash(memory.log, key), keyring.keyed_hashers() if keyring else []
    rows = _rows(memory, hashed, hashers)
    if keyring and (unopened := [(agent, sealed) for agent, _, sealed in rows if sealed]):
        for agent, sealed in unopened:
            with suppress(SealedError):  # Another host may have that key.
                pairs = decode(keyring.decrypt(sealed))
                _store(memory.connection, agent, {at: hashers[0](one) for at, one in pairs})
        rows = _rows(memory, hashed, hashers)
    return next((int(position) for _, position, sealed in rows if not sealed), None)


def may_be_taken(tx: Writer, key: str, keyring: Keyring) -> bool:
    """Whether `find` may find a key. Unlike that, this writes nothing, and so needs no lock."""
    hashed, hashers = key_hash(tx.log, key), keyring.keyed_hashers()
    return tx.cached(("key", hashed), lambda memory: bool(_rows(memory, hashed, hashers)))


def add(tx: Writer, position: int, key: str) -> None:
    """Index a decision by its key, in the write that stores the decision."""
    hashed = key_hash(tx.log, key)
    tx.also(_ADD, {"position": position, "hash": hashed})
    tx.assume(("key", hashed), True)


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


def _rows(memory: Memory, hashed: str, hashers: Sequence[Callable[[str], str]]) -> list[Row]:
    """Return the rows that hold a key's hash in any form, and the sealed ones, which may."""
    hashes = [hashed, *(hasher(hashed) for hasher in hashers), *([_SEALED] if hashers else [])]
    agent = memory.agent
    found = _FIND(memory.connection, hashes=",".join(hashes), agent=agent.id, start=f"{hashed}:")
    return [row for row in found if row[0] is None or agent.includes(row[0], row[1])]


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
