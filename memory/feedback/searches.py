"""Reads a decision's searches of memory from its record."""

from contextlib import suppress

from pydantic import BaseModel, ValidationError

from minutebook.events.encoding import Json
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.sources import SUBJECTS_OWN, Query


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

    @property
    def for_notes(self) -> Query | None:
        """The query, if it is of a sort that could find a note."""
        if self.method == "subject":
            return SUBJECTS_OWN
        return None if self.method else Query(self.query, self.k, self.kind)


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
