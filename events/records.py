"""Events as they are read back: the stored form, and the decoded one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar, cast

from pydantic import ValidationError

from minutebook.events.encoding import decode
from minutebook.events.envelope import Envelope
from minutebook.events.errors import DamagedError
from minutebook.events.storage.packing import unpack
from minutebook.events.types import Event, from_fields

E = TypeVar("E", bound=Event)
E_co = TypeVar("E_co", bound=Event, covariant=True)


class Body(NamedTuple):
    salt: bytes
    subjects: Sequence[bytes]
    data: bytes
    """The body's bytes, as `packing.pack` gave them."""


class StoredEvent(NamedTuple):
    envelope: Envelope
    leaf_hash: bytes
    body: Body | None

    def decoded(self) -> "Record[Event]":
        envelope = self.envelope
        try:
            fields = decode(envelope.facts) | (decode(unpack(self.body.data)) if self.body else {})
            event = from_fields(envelope.type, envelope.type_version, fields)
        except (DamagedError, TypeError, ValueError, ValidationError) as error:
            raise DamagedError(
                f"The event at position {envelope.position} is damaged. "
                "Run `minutebook verify`, and restore a backup."
            ) from error
        return Record(
            position=envelope.position,
            time=envelope.time,
            cause=envelope.cause,
            actor=envelope.actor,
            trace_id=envelope.trace_id,
            event=event,
            erased=envelope.body_hash is not None and self.body is None,
        )


@dataclass(frozen=True)
class Record(Generic[E_co]):
    position: int
    time: datetime
    cause: int | None
    actor: str
    trace_id: bytes | None
    event: E_co
    erased: bool = False
    """Whether the body is absent: erased, or left out by a scan of facts alone."""

    def holding(self, event: E) -> "Record[E]":
        """Return this record with its event's type narrowed, or with another event."""
        if event is self.event:
            return cast("Record[E]", self)
        return cast("Record[E]", replace(self, event=event))  # type: ignore[arg-type]


def facts_of(envelopes: Iterable[Envelope]) -> list[Record[Event]]:
    """Decode events without their bodies."""
    return [StoredEvent(envelope, b"", None).decoded() for envelope in envelopes]
