"""Reads the form that filters decisions and conversations."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Request
from pydantic import TypeAdapter, ValidationError

from minutebook.daemon.api.errors import InvalidError
from minutebook.projections.filtering import DecisionFilter

_FILTER = TypeAdapter(DecisionFilter)
_TIME = "a time, such as 2026-03-01T09:30"
_FORMS = {"since": _TIME, "until": _TIME, "score_below": "a number", "version": "a whole number"}


def _filled_in(request: Request) -> dict[str, str]:
    """Return the filter's fields that are filled in, as they were typed."""
    fields, query = DecisionFilter.__dataclass_fields__, request.query_params
    return {name: query[name] for name in fields if query.get(name, "").strip()}


FilterFields = Annotated[dict[str, str], Depends(_filled_in)]


def filter_of(typed: dict[str, str]) -> DecisionFilter:
    """Read a form's fields. A time with no zone is in UTC."""
    try:
        where = _FILTER.validate_python(typed)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise InvalidError(f"{typed[name]!r} is not {_FORMS.get(name, 'text')}.") from None
    return replace(where, since=_zoned(where.since), until=_zoned(where.until))


def _zoned(time: datetime | None) -> datetime | None:
    return time and time.replace(tzinfo=time.tzinfo or UTC)
