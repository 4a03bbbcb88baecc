"""Large bodies share their repeated parts, so a conversation's storage grows with its length.

A body is cut at content-defined boundaries, so the same text gives the same parts wherever
it occurs. Its row keeps the last part; `assemblies` lists the rest. Only bodies of one agent, with
the same subjects, share a part, and erasure deletes those that no body uses any more.
"""

import re
from collections.abc import Callable, Collection
from hashlib import sha256
from typing import NamedTuple, TypeAlias
from zlib import crc32

import sqlalchemy as sa

from minutebook.events.errors import DamagedError
from minutebook.events.storage.packing import pack, unpack
from minutebook.events.storage.statements import Statement

_IN_PARTS = b"p"
WORTH_SHARING = 4096
_WORTH_SHARING_PACKED = 700
"""Roughly the space that the list of parts, and the parts that change, would take anyway."""
_SHORTEST, _USUAL = 256, 1024
"""The least and the usual number of bytes in a part."""
_CUTS = re.compile(rb"[}\]],|\\n|[.?!] ")
# A cut depends on what lies just before it, and little on where the last cut fell.
_CONTEXT = 48

_STORED = Statement("""
    SELECT wanted FROM unnest(CAST(:hashes AS bytea[])) AS wanted
    WHERE (SELECT true FROM minutebook.parts WHERE agent = :agent AND hash = wanted)
""")
# Each of the statement's queries sees the table as it was, so new parts' ids come from `added`.
STORE = """
    added AS (
        INSERT INTO minutebook.parts (agent, hash, data)
        SELECT agent, decode(part ->> 0, 'hex'), decode(part ->> 1, 'hex')
        FROM new, jsonb_array_elements(parts) AS part WHERE part ->> 1 IS NOT NULL
        ON CONFLICT DO NOTHING RETURNING id, concat(agent, ' ', encode(hash, 'hex')) AS name
    ), named AS MATERIALIZED (
        SELECT jsonb_object_agg(name, id) AS ids FROM added
    ), assembled AS (
        INSERT INTO minutebook.assemblies
        SELECT agent, position, ARRAY(
            SELECT coalesce(
                CAST((SELECT ids FROM named) -> concat(agent, ' ', part ->> 0) AS bigint),
                (
                    SELECT id FROM minutebook.parts AS old
                    WHERE old.agent = new.agent AND hash = decode(part ->> 0, 'hex')
                )
            )
            FROM jsonb_array_elements(parts) WITH ORDINALITY AS listed (part, place) ORDER BY place
        )
        FROM new WHERE parts IS NOT NULL
    )
"""
"""The queries with which an append's statement stores the `parts` of its events, called `new`."""
_READ = Statement("""
    SELECT ARRAY(
        SELECT (SELECT data FROM minutebook.parts WHERE id = wanted.id)
        FROM unnest(parts) WITH ORDINALITY AS wanted (id, place) ORDER BY place
    )
    FROM minutebook.assemblies WHERE agent = :agent AND position = :position
""")


class Part(NamedTuple):
    hash: bytes
    data: bytes | None
    """Packed. None if the part is already stored."""


FindStored: TypeAlias = Callable[[list[bytes]], Collection[bytes]]
"""`find_stored` for the agent. The append must commit only if what this returns is still true."""


def split(body: bytes, subjects: Collection[bytes], stored: FindStored) -> tuple[list[Part], bytes]:
    """Return the parts to share, if any, and what the body's own row is to hold."""
    packed = pack(body)
    if len(body) < WORTH_SHARING or len(packed) < _WORTH_SHARING_PACKED:
        return [], packed
    *shared, last = _cut(body)
    if not shared:
        return [], packed
    scope = len(subjects).to_bytes(4) + b"".join(sorted(subjects))
    hashes = [sha256(scope + part).digest() for part in shared]
    known = stored(hashes)
    parts = [
        Part(digest, None if digest in known else _pack(part))
        for digest, part in zip(hashes, shared, strict=True)
    ]
    return parts, _IN_PARTS + _pack(last)


def find_stored(connection: sa.Connection, agent: int, hashes: list[bytes]) -> set[bytes]:
    """Return those of some parts' hashes that an agent has."""
    return {found for (found,) in _STORED(connection, agent=agent, hashes=hashes)}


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
