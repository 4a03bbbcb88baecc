"""The names of subjects, items and actors."""

import unicodedata
from typing import Annotated, TypeAlias
from uuid import UUID

from pydantic import BeforeValidator

Subject: TypeAlias = str | int | UUID
"""The types that a program may use as a subject's name."""

KEY_ACTOR = "key:"
"""How the actor of an event begins, if the holder of a server's key wrote it."""

ERASED = "[erased]"
"""What is shown in place of a name or a text that has been erased."""


def normal(name: Subject) -> str:
    """Return the name trimmed and in NFC, as `minutebook.normal_name` does in SQL."""
    return unicodedata.normalize("NFC", str(name).strip())


def normal_or_none(name: Subject | None) -> str | None:
    return None if name is None else normal(name)


def _integer_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


JsonSubject: TypeAlias = Annotated[
    str, BeforeValidator(_integer_as_text, json_schema_input_type=str | int)
]
"""A subject in a request: a string or an integer."""
