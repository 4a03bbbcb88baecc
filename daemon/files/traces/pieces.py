"""What every reader of conversations gives, and how they make one."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from pydantic import BaseModel, Field, ValidationError, field_validator

from minutebook.daemon.files.rows import Row
from minutebook.daemon.files.spool import Spool
from minutebook.daemon.files.traces.messages import reply, request, tool
from minutebook.events import subjects
from minutebook.events.encoding import Json, as_text
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis.base import Body, mapping, objects, parsed, string
from minutebook.memory.replies import faults

_logger = logging.getLogger(__name__)


class Piece(BaseModel):
    """Some of a conversation, as chat messages. Each reply from `first` on is a decision."""

    name: str
    subject: str | None = None
    id: str = ""
    """The source's own id for the call, if it has one."""
    row: int = 0
    """For a whole conversation: how many rows so far have had its name and subject."""
    order: float = 0
    messages: list[Body]
    first: int = 0
    options: Body = {}
    """The rest of the request, such as `model` and `tools`."""
    tokens: tuple[int, int] = (0, 0)
    score: float | None = Field(default=None, ge=0, le=1)
    note: str = ""

    @field_validator("name")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        return subjects.check_conversation(name)

    @field_validator("subject")
    @classmethod
    def _is_a_subject(cls, subject: str | None) -> str | None:
        return subject and subjects.check(subject)


@contextmanager
def naming(row: Row) -> Iterator[None]:
    """Have any fault in this block name the row."""
    try:
        yield
    except ValidationError as error:
        raise row.error(f"{faults(error)}. Correct it.") from None
    except MinutebookError as error:
        raise row.error(str(error)) from None


def call(given: Json, output: Json, **fields: Json) -> Piece | None:
    """Return the piece for one call of a model. None if its prompt or its reply was not kept."""
    given, output = parsed(given), parsed(output)
    asked, said = request(given), reply(output)
    if not (asked and said):
        return None
    tools = [*filter(None, map(tool, objects(mapping(given).get("tools"))))]
    options = fields.pop("options", {}) | ({"tools": tools} if tools else {})
    options = {name: value for name, value in options.items() if value}
    return Piece(messages=[*asked, said], first=len(asked), options=options, **fields)


def kept(calls: Iterable[tuple[Row, Piece | None]]) -> Iterator[Piece]:
    """Yield the calls that were captured, and say how many were not."""
    lost, first = 0, None
    for row, piece in calls:
        if piece:
            yield piece
        else:
            lost, first = lost + 1, first or row
    if first:
        message = "%s: left out %d of the calls, with no prompt or reply. The first is on line %d."
        _logger.warning(message, first.path, lost, first.line)


def with_sole_users(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Give a call with no user that of its conversation, if that has just one."""
    users = defaultdict[str, set[str]](set)

    def noted(piece: Piece) -> Json:
        users[piece.name].update(filter(None, [piece.subject]))
        return piece.model_dump()

    for fields in Spool(map(noted, pieces)):
        yield Piece(**fields | {"subject": fields["subject"] or sole(users[fields["name"]])})


def sole(names: set[str]) -> str | None:
    return min(names) if len(names) == 1 else None


def label(*values: Json) -> str | None:
    """Return the first id that is given, as text. A table with gaps saves 41 as 41.0."""
    texts = (as_text(value).strip() for value in values if value not in (None, ""))
    return next((re.sub(r"^(\d+)\.0$", r"\1", text) for text in texts), None)


def seconds(time: Json) -> float:
    with suppress(ValueError):
        moment = datetime.fromisoformat(string(time))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return 0
