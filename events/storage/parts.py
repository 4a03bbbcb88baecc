"""Large bodies share their repeated parts, so a conversation's storage grows with its length.

A body is cut at content-defined boundaries, so the same text gives the same parts wherever
it occurs. Its row keeps the last part; `assemblies` lists the rest. Only bodies of one agent, with
the same subjects, share a part, and erasure deletes those that no body uses any more.
"""

import re
from collections.abc import Collection, Sequence
from hashlib import sha256
from zlib import crc32

import sqlalchemy as sa

from minutebook.events.errors import DamagedError
from minutebook.events.storage.packing import pack, unpack
from minutebook.events.storage.statements import Statement, array

_IN_PARTS = b"p"
WORTH_SHARING = 4096
_WORTH_SHARING_PACKED = 700
"""Roughly the space that the list of parts, and the parts that change, would take anyway."""
_SHORTEST, _USUAL = 256, 1024
"""The least and the usual number of bytes in a part."""
_CUTS = re.compile(rb"[}\]],|\\n|[.?!] ")
# A cut depends on what lies just before it, and little on where the last cut fell.
_CONTEXT = 48

_KNOWN = Statement("""
    SELECT wanted, (SELECT id FROM minutebook.parts WHERE agent = :agent AND hash = wanted)
    FROM unnest(CAST(:hashes AS bytea[])) AS wanted
""")
_ADD = Statement("""
    INSERT INTO minutebook.parts (agent, hash, data)
    SELECT :agent, * FROM unnest(CAST(:hashes AS bytea[]), CAST(:parts AS bytea[]))
    RETURNING hash, id
""")
_ASSEMBLE = Statement("INSERT INTO minutebook.assemblies VALUES (:agent, :position, :ids)")
_READ = Statement("""
    SELECT ARRAY(
        SELECT (SELECT data FROM minutebook.parts WHERE id = wanted.id)
        FROM unnest(parts) WITH ORDINALITY AS wanted (id, place) ORDER BY place
    )
    FROM minutebook.assemblies WHERE agent = :agent AND position = :position
""")


def split(body: bytes) -> tuple[list[bytes], bytes]:
    """Return the parts to share, if any, and what the body's own row is to hold."""
    packed = pack(body)
    if len(body) < WORTH_SHARING or len(packed) < _WORTH_SHARING_PACKED:
        return [], packed
    *shared, last = _cut(body)
    return shared, (_IN_PARTS + _pack(last) if shared else packed)


def store(
    connection: sa.Connection,
    agent: int,
    position: int,
    subjects: Collection[bytes],
    shared: Sequence[bytes],
) -> None:
    """Store a body's shared parts. Call it after the append, which took the agent's lock."""
    scope = len(subjects).to_bytes(4) + b"".join(sorted(subjects))
    hashes = [sha256(scope + part).digest() for part in shared]
    ids: dict[bytes, int] = dict(_KNOWN(connection, agent=agent, hashes=hashes))
    if new := {h: _pack(part) for h, part in zip(hashes, shared, strict=True) if not ids[h]}:
        ids.update(_ADD(connection, agent=agent, hashes=list(new), parts=list(new.values())))
    _ASSEMBLE(connection, agent=agent, position=position, ids=array(ids[h] for h in hashes))


def assemble(connection: sa.Connection, agent: int, position: int, data: bytes) -> bytes | None:
    """Return a body's packed bytes, given its row's `data`. None if it has just been erased."""
    if not data.startswith(_IN_PARTS):
        return data
    if not (rows := _READ(connection, agent=agent, position=position)):
        return None
    [(shared,)] = rows
    try:
        return b"".join(unpack(part or b"")[1:] for part in (*shared, data[1:]))
    except DamagedError:
        return data  # It matches no hash, so whoever reads it learns where the damage is.


def _pack(part: bytes) -> bytes:
    return pack(b" " + part)  # So that no part can be taken for a compressed one.


def _cut(body: bytes) -> list[bytes]:
    """Cut a body at some of the `_CUTS`, chosen by hash to give parts of about `_USUAL` bytes."""
    parts, start, previous = [], 0, 0
    for candidate in _CUTS.finditer(body):
        end = candidate.end()
        chosen = crc32(body[max(end - _CONTEXT, 0) : end]) % _USUAL < end - previous
        if chosen and end - start >= _SHORTEST:
            parts.append(body[start:end])
            start = end
        previous = end
    return [*parts, body[start:]]
