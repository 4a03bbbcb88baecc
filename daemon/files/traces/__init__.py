"""Conversations from other systems: logs, Langfuse's exports and OpenTelemetry's spans.

Each reply of the model becomes a decision on version 0, and each conversation is one commit. A
second import adds nothing to a conversation that has been erased. A row that has another's name,
and does not continue it, gets a name such as `chat-7 (row 2)`, and is erased with `chat-7`.

A file's score is a customer's, and counts only if the conversation has none yet. If a log lists no
tools, a rerun is offered those that it shows being called.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from minutebook.daemon.files.rows import Row
from minutebook.daemon.files.spool import Spool
from minutebook.daemon.files.traces import langfuse, logs, otlp
from minutebook.daemon.files.traces.pieces import Piece
from minutebook.events.encoding import Json, encode
from minutebook.events.errors import MinutebookError

Reader: TypeAlias = Callable[[Iterable[Row]], Iterator[Piece]]


def reader_for(first: Row) -> Reader | None:
    """Return the reader of a file that starts with this row, if it holds conversations."""
    if "before" in first.fields:
        return None
    return next((one.pieces for one in (otlp, langfuse, logs) if one.fits(first.fields)), None)


def conversation_of(piece: Json) -> list[Json]:
    return [piece["name"], piece["subject"], piece["row"]]


def read(path: Path, reader: Reader, rows: Iterable[Row]) -> Spool:
    """Check every row. Return the `Piece`s as JSON, with those of each conversation together."""
    pieces = (piece.model_dump() for piece in reader(rows))
    if not (found := Spool(pieces, group=lambda one: encode(conversation_of(one)))):
        raise MinutebookError(
            f"{path} holds no reply of a model. Traces must be made with their messages captured."
        )
    return found
