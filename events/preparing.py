"""Turns an event into what is stored for it: redacted, encoded, packed and hashed."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from opentelemetry import trace

from minutebook.events.encoding import Json, encode_quickly
from minutebook.events.envelope import SALT_BYTES, Content, body_hash
from minutebook.events.redaction import redact_body, redactor
from minutebook.events.storage.parts import FindStored, Part, split
from minutebook.events.types import Event


class NewEvent(NamedTuple):
    """An event as it will be stored. It lacks only a position and a time."""

    content: Content
    tokens: Collection[bytes] = ()
    salt: bytes | None = None
    data: bytes | None = None
    """What the body's own row holds."""
    parts: Sequence[Part] = ()
    """The rest of a large body."""


def prepare(
    event: Event, actor: str, cause: int | None, tokens: Collection[bytes], stored: FindStored
) -> NewEvent:
    """Prepare an event whose body is about the subjects with these tokens."""
    facts, body = event.split()
    span = trace.get_current_span().get_span_context()
    trace_id = span.trace_id.to_bytes(16) if span.is_valid else None
    known = cause, event.type_name, event.type_version, actor, trace_id, encode_quickly(facts)
    if not body:
        return NewEvent(Content(*known, None))
    salt, text = os.urandom(SALT_BYTES), serialise(body, verbatim=event.verbatim)
    parts, data = split(text, tokens, stored)
    return NewEvent(Content(*known, body_hash(salt, tokens, text)), tokens, salt, data, parts)


def serialise(body: dict[str, Json], *, verbatim: bool) -> bytes:
    """Return the bytes to store and hash, with secrets redacted unless `verbatim` or sealed."""
    text = encode_quickly(body)
    if verbatim or "sealed" in body or not redactor().may_hold_secret(text):
        return text
    return encode_quickly(redact_body(body))
