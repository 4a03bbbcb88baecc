"""Reads a decision's searches of memory from its record."""

from contextlib import suppress

from pydantic import BaseModel, ValidationError

from minutebook.events.encoding import Json
from minutebook.memory.decisions.decision import DecisionRecord


class Found(BaseModel):
    kind: str
    name: str
    revision: int


class Search(BaseModel):
    method: str
    """Empty for a search by text."""
    query: str = ""
    k: int = 5
    kind: str | None = None
    subject: str | None
    at: Json = None
    """The version or time that it searched, if not the latest."""
    hits: list[Found]


def searches(record: DecisionRecord) -> list[Search]:
    """Return the recalls that returned. An HTTP client may record any shape, which is left out."""
    found = []
    for call in record.calls:
        if (call.sort, call.status) == ("recall", "returned") and isinstance(call.request, dict):
            outcome = {"method": call.name, "hits": call.reply}
            with suppress(ValidationError):
                found.append(
                    Search.model_validate({"subject": record.subject} | call.request | outcome)
                )
    return found
