"""The lines of a bundle: a manifest, its signature, and then the entries that it covers."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self, TypeAlias
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from minutebook.events.envelope import EPOCH, MICROSECOND, Envelope
from minutebook.events.records import Body, StoredEvent
from minutebook.events.storage.packing import unpack

VERSION = 1
LONGEST_LINE = 64 * 2**20
LONGEST_CONTENT = 64 * 2**30
LIMITS = "a line may unpack to 64 MiB, and all of them to 64 GiB"

_LATEST = (datetime.max.replace(tzinfo=UTC) - EPOCH) // MICROSECOND

Hash: TypeAlias = Annotated[bytes, Field(min_length=32, max_length=32)]
Position: TypeAlias = Annotated[int, Field(gt=0, lt=2**63)]
Name: TypeAlias = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Object: TypeAlias = Annotated[str, Field(pattern=r"^\{")]
"""A JSON object kept as text, because the hashes cover its exact bytes."""


class BundleLine(BaseModel):
    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", ser_json_bytes="hex", val_json_bytes="hex"
    )

    def encoded(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode() + b"\n"


class ConsistencyProof(BundleLine):
    """Proves that the log begins with the `size` events of an earlier checkpoint."""

    size: Position
    proof: list[Hash]


class Manifest(BundleLine):
    format: Literal["minutebook-bundle"] = "minutebook-bundle"
    version: int = VERSION
    agent: str
    whole: bool
    public_key: str
    checkpoint: str
    since: ConsistencyProof | None = None
    length: int = Field(ge=0)
    sha256: Hash
    """The hash of all the entries, which are `length` bytes long."""


class Signature(BundleLine):
    signature: bytes
    """The signature of the manifest's line."""


class SubjectEntry(BundleLine):
    """A subject's name and salt. It comes before the first body that carries its token."""

    entry: Literal["subject"] = "subject"
    name: Name
    salt: bytes


class BodyContent(BundleLine):
    salt: bytes
    subjects: list[Hash]
    text: Object


class _Enveloped(BundleLine):
    origin: UUID
    position: Position
    time: int = Field(ge=0, le=_LATEST)
    cause: Position | None = None
    type: Name
    type_version: int = Field(ge=0, lt=2**31)
    actor: Name
    trace_id: bytes | None = None
    facts: Object
    body_hash: Hash | None = None
    proof: list[Hash] | None = None

    @classmethod
    def of(cls, envelope: Envelope, **rest: object) -> Self:
        time, facts = (envelope.time - EPOCH) // MICROSECOND, envelope.facts.decode()
        return cls.model_validate(envelope._asdict() | {"time": time, "facts": facts} | rest)

    def stored(self) -> StoredEvent:
        fields = {name: getattr(self, name) for name in Envelope._fields}
        fields.update(time=EPOCH + self.time * MICROSECOND, facts=self.facts.encode())
        envelope = Envelope(**fields)
        return StoredEvent(envelope, envelope.leaf_hash(), None)


class ErasureEntry(_Enveloped):
    """An erasure event, listed early so that a reader knows which bodies will be missing."""

    entry: Literal["erasure"] = "erasure"


class EventEntry(_Enveloped):
    entry: Literal["event"] = "event"
    body: BodyContent | None = None
    withheld: Literal[True] | None = None
    """Set if the body is left out because it is about another subject."""

    def stored(self) -> StoredEvent:
        held = self.body
        body = Body(held.salt, held.subjects, held.text.encode()) if held else None
        return super().stored()._replace(body=body)


Entry: TypeAlias = SubjectEntry | ErasureEntry | EventEntry
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="entry")])


def content(body: Body) -> BodyContent:
    return BodyContent(
        salt=body.salt, subjects=sorted(body.subjects), text=unpack(body.data).decode()
    )
