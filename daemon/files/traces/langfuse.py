"""Langfuse's exports: traces with their observations, or observations alone."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from minutebook.daemon.files.rows import Row
from minutebook.daemon.files.traces.pieces import (
    Piece,
    call,
    kept,
    label,
    naming,
    seconds,
    with_sole_users,
)
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis.base import Body, mapping, number, objects, string


def fits(fields: Body) -> bool:
    return any(
        "observations" in one or ("traceId" in one and "startTime" in one) for one in _page(fields)
    )


def pieces(rows: Iterable[Row]) -> Iterator[Piece]:
    """Each generation is a decision. A session is a conversation, and so is a trace with none."""
    return with_sole_users(kept((row, piece) for row in rows for piece in _calls(row)))


def _calls(row: Row) -> list[Piece | None]:
    with naming(row):
        if not fits(row.fields):
            raise MinutebookError("this is neither a trace nor an observation. Remove it.")
        return [piece for entry in _page(row.fields) for piece in _generations(entry)]


def _page(fields: Body) -> list[Body]:
    """The API gives a page of them, under `data`."""
    return objects(fields.get("data")) or [fields]


def _generations(trace: Body) -> Iterator[Piece | None]:
    observations = trace.get("observations", [trace])
    if observations and not objects(observations):
        raise MinutebookError("the trace lists only its observations' ids. Export it with them.")
    score, note = _score(trace)
    for one in objects(observations):
        if string(one.get("type")).upper() == "GENERATION":
            usage = mapping(one.get("usageDetails") or one.get("usage"))
            yield call(
                one.get("input"),
                one.get("output"),
                name=label(trace.get("sessionId"), one.get("traceId"), trace.get("id")),
                subject=label(trace.get("userId")),
                id=label(one.get("id")) or "",
                order=seconds(one.get("startTime")),
                options={"model": one.get("model") or one.get("providedModelName")},
                tokens=(number(usage.get("input")), number(usage.get("output"))),
                score=score,
                note=note,
            )


def _score(trace: Body) -> tuple[float | None, str]:
    """Take the lowest that is named for feedback. Others, like toxicity, may mean the reverse."""
    found = []
    for one in objects(trace.get("scores")):
        name, value = string(one.get("name")).lower(), one.get("value", "")
        named = name in ("score", "reward", "correctness") or "feedback" in name
        with suppress(TypeError, ValueError, OverflowError):
            if named and 0 <= float(value) <= 1:
                found.append((float(value), string(one.get("comment"))))
    return min(found) if found else (None, "")
