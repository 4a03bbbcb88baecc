"""The one spelling of a subject's or an item's name."""

import unicodedata
from typing import Annotated, TypeAlias
from uuid import UUID

from pydantic import BeforeValidator

Subject: TypeAlias = str | int | UUID
"""What a program may name a subject by."""


def normal(name: Subject) -> str:
    """The name as text, trimmed and in NFC. `minutebook.normal_name` does the same in SQL."""
    return unicodedata.normalize("NFC", str(name).strip())


def normal_or_none(name: Subject | None) -> str | None:
    return None if name is None else normal(name)


def _integer_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


JsonSubject: TypeAlias = Annotated[
    str, BeforeValidator(_integer_as_text, json_schema_input_type=str | int)
]
"""A subject in a request: a string or an integer."""
