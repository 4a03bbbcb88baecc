"""Where a recorder's live answers come from: memory and models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from inspect import isawaitable
from typing import Any, Literal, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.decisions.threads import wait_for
from minutebook.memory.model import Reply, Request, Stream


@dataclass(frozen=True, slots=True)
class Hit:
    """An item that a recall found."""

    kind: str
    name: str
    text: str
    score: float
    subject: str | None
    revision: int
    data: Json = None
    """What a search by router or bank adds about the item."""
    relied_on: Sequence[int] = ()
    """Further revisions that led to the hit, such as a router's weights."""


Method: TypeAlias = Literal["text", "router", "bank", "subject"]
"""How to search: all items by vector and text, skills by the router, or schemas by the bank.
By "subject", the hits are all of the subject's own items."""


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    k: int = 5
    kind: str | None = None
    by: Method = "text"
    hints: Json = None
    """What the method may want besides the text, such as a problem's features."""


SUBJECTS_OWN = Query("", by="subject")


class Sources:
    """The base class reaches no memory or model. A subclass overrides what it can answer."""

    def recall(self, query: Query) -> Sequence[Hit]:
        """Search the decision's version of memory, for its subject."""
        raise MinutebookError("This rerun cannot search memory.")

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        """Search for any subject. A what-if takes its own version for the latest."""
        raise MinutebookError("This rerun cannot search memory.")

    def read(
        self, operation: str, agent: str, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Any:
        """Make an unrecorded call of the client, if it only reads. Otherwise return None."""

    def remember(
        self, name: str, text: str, kind: str, subject: str | None, *, initial: bool
    ) -> dict[str, Json]:
        """Write an item. Return the `version` in force, and the `revision` written, if any."""
        return {"version": 0, "revision": None}

    def predict(self, query: ToolQuery) -> Prediction:
        """Ask the rulebook about a call that the decision might make next."""
        return Prediction()

    def complete(self, model: str | None, request: Request) -> Reply:
        raise MinutebookError("This rerun cannot call a model.")

    def stream(self, model: str | None, request: Request) -> Stream:
        reply = self.complete(model, request)
        yield from filter(None, (reply.text, reply))

    def pure(
        self, function: Callable[..., Any], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Any:
        """Call a pure tool for a what-if."""
        result = function(*args, **kwargs)
        return wait_for(result) if isawaitable(result) else result
