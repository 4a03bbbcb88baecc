"""The base classes of event types.

An event's fields are of two sorts. *Facts* are structure (numbers, positions, hashed keys, words
from a fixed list): they go in the envelope, for ever, and are all that a fold may read. Fields
marked `Erasable` hold text and data: they go in the body, and read as their defaults once erased.
"""

from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

_T = TypeVar("_T")
_IN_BODY = object()
Erasable: TypeAlias = Annotated[_T, _IN_BODY]

TYPES: dict[str, type["Event"]] = {}


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Event(Value):
    """Subclass with `name=` to add a type. To change one, raise `version=` and write `upcast`."""

    type_name: ClassVar[str]
    type_version: ClassVar[int]
    body_fields: ClassVar[tuple[str, ...]]
    verbatim: ClassVar[bool] = False
    """True where the body is our own source code, which redaction must not touch."""

    sources: tuple[int, ...] = ()
    """The events whose text this one holds. It inherits their subjects."""

    def __init_subclass__(cls, name: str | None = None, version: int = 1) -> None:
        if name is not None:
            cls.type_name, cls.type_version = name, version
            TYPES[name] = cls

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        fields = cls.model_fields.items()
        cls.body_fields = tuple(name for name, field in fields if _IN_BODY in field.metadata)

    @classmethod
    def upcast(cls, fields: dict[str, Json], version: int) -> dict[str, Json]:
        """Rewrite fields stored by an older version of this type. The body's may be missing.

        A version that only adds fields with defaults need not override this.
        """
        return fields

    def split(self) -> tuple[dict[str, Json], dict[str, Json]]:
        """Return the facts and the body."""
        facts = self.__pydantic_serializer__.to_python(self)
        if not self.sources:
            del facts["sources"]
        return facts, {name: facts.pop(name) for name in self.body_fields}


class Sealable(Event):
    """An event whose secrets running code may need again. See `events.sealing`."""

    sealed: Erasable[str | None] = None
    """What redaction took out of the other fields, encrypted."""

    def split(self) -> tuple[dict[str, Json], dict[str, Json]]:
        facts, body = super().split()
        if sealed := body.pop("sealed"):
            body["sealed"] = sealed  # Last, since it would spoil a part that others could share.
        return facts, body


def from_fields(name: str, version: int, fields: dict[str, Json]) -> Event:
    """Rebuild an event from its stored fields."""
    cls = TYPES.get(name)
    if cls is None or version > cls.type_version:
        raise MinutebookError(
            f"The log holds a {name!r} event (version {version}) from a newer Minutebook. "
            "Upgrade Minutebook to read it."
        )
    return cls.model_validate(
        fields if version == cls.type_version else cls.upcast(fields, version)
    )
