"""The hashes that protect an event. No I/O. Auditors have docs/reference/proof-format.md.

    body hash = SHA-256(salt ‖ count of subjects ‖ subject tokens, sorted ‖ body)
    leaf hash = SHA-256(0x00 ‖ origin ‖ position ‖ time ‖ cause ‖ type version
                        ‖ sized(type) ‖ sized(actor) ‖ sized(trace id)
                        ‖ sized(facts) ‖ sized(body hash))

Integers are big-endian: 8 bytes for position, time (microseconds since 1970) and cause (0 for
none), 4 for the rest. `sized` puts a length before the bytes; an absent value has length 0.
The database completes the same leaf hash as it appends, in `append`.
"""

import struct
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

SALT_BYTES = 16
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

_PLACE, _NUMBERS = struct.Struct(">B16sqq"), struct.Struct(">qi")


class Content(NamedTuple):
    """The fields of an envelope that are known before the append."""

    cause: int | None
    type: str
    type_version: int
    actor: str
    trace_id: bytes | None
    facts: bytes
    body_hash: bytes | None


class Envelope(NamedTuple):
    """The part of an event that is never erased."""

    origin: UUID
    """The agent that wrote it. A fork's log starts with its parent's events."""
    position: int
    time: datetime
    cause: int | None
    type: str
    type_version: int
    actor: str
    trace_id: bytes | None
    facts: bytes
    body_hash: bytes | None

    def leaf_hash(self) -> bytes:
        origin, position, time, cause, name, version, actor, trace_id, facts, digest = self
        tail = leaf_tail(cause, name, version, actor, trace_id, facts, digest)
        return sha256(_PLACE.pack(0, origin.bytes, position, _microseconds(time)) + tail).digest()


def leaf_tail(
    cause: int | None,
    type_name: str,
    type_version: int,
    actor: str,
    trace_id: bytes | None,
    facts: bytes,
    body_hash: bytes | None,
) -> bytes:
    """Return what a leaf hash covers after the time, which is known before the append."""
    start, digest = _tail_start(cause, type_name, type_version, actor, trace_id), body_hash or b""
    return b"".join((start, len(facts).to_bytes(4), facts, len(digest).to_bytes(4), digest))


# Neighbouring events mostly have these two in common.
@lru_cache(maxsize=64)
def _tail_start(
    cause: int | None, type_name: str, type_version: int, actor: str, trace_id: bytes | None
) -> bytes:
    sized = (len(p).to_bytes(4) + p for p in (type_name.encode(), actor.encode(), trace_id or b""))
    return _NUMBERS.pack(cause or 0, type_version) + b"".join(sized)


@lru_cache(maxsize=1)
def _microseconds(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND


def body_hash(salt: bytes, subjects: Collection[bytes], body: bytes) -> bytes:
    return sha256(b"".join((salt, len(subjects).to_bytes(4), *sorted(subjects), body))).digest()


def subject_token(salt: bytes, name: str) -> bytes:
    """Return the token that bodies carry for a subject. Without the salt, it confirms no guess."""
    return sha256(salt + name.encode()).digest()
