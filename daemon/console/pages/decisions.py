"""The list of decisions, with its filters."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from pydantic import TypeAdapter, ValidationError

from minutebook.daemon.api.errors import InvalidError, status_of
from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.rendering import page
from minutebook.daemon.console.signing_in import new_router
from minutebook.daemon.service.decisions import listing
from minutebook.events.errors import MinutebookError
from minutebook.projections.filtering import DecisionFilter

PAGE = 50
Before = Annotated[int | None, Query(ge=1, le=2**62)]

router = new_router()

_FILTER = TypeAdapter(DecisionFilter)
_TIME = "a time, such as 2026-03-01T09:30"
_FORMS = {"since": _TIME, "until": _TIME, "score_below": "a number", "version": "a whole number"}


def _typed(request: Request) -> dict[str, str]:
    """Return the filter's fields that are filled in, as they were typed."""
    fields, query = DecisionFilter.__dataclass_fields__, request.query_params
    return {name: query[name] for name in fields if query.get(name, "").strip()}


Typed = Annotated[dict[str, str], Depends(_typed)]


@router.get("/agents/{agent}/decisions")
def decisions(
    request: Request, caller: CurrentCaller, agent: str, typed: Typed, before: Before = None
) -> Response:
    caller.session.store.find(agent)
    asked = {"typed": typed, "before": before}
    try:
        found = listing.newest(caller.session, agent, filter_of(typed), before, PAGE)
    except MinutebookError as error:
        return page(request, "decisions", status_of(error)[0], **asked, found=None, error=error)
    return page(request, "decisions", **asked, found=found, error=None)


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
