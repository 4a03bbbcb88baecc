"""The log, and each event with its causes and effects."""

from itertools import groupby
from typing import Annotated

from fastapi import Query, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Before, Position
from minutebook.daemon.console.rendering import page, shown
from minutebook.daemon.service.history import timeline
from minutebook.daemon.service.history.timeline import EventView
from minutebook.events.encoding import Json
from minutebook.events.types import TYPES
from minutebook.memory.rulebook.observations import brief

router = new_router()

_KEY_FIELDS = (
    *("sort", "name", "status", "subject", "key", "input", "request", "action", "result"),
    *("proposer", "gate", "passed", "score", "version", "match", "won", "purpose", "handler"),
)
_TEXT_FIELDS = ("summary", "note", "reason", "reasoning", "error", "text")


@router.get("/agents/{agent}/timeline")
def events(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    of: Annotated[str, Query(alias="type")] = "",
    q: str = "",
    before: Before = None,
) -> Response:
    found = timeline.timeline(caller.session, agent, of, q, before)
    return page(
        request,
        "timeline",
        found=found,
        types=sorted(TYPES),
        runs=_runs,
        summary=_summary,
        of=of,
        q=q.strip(),
        before=before,
        size=timeline.PAGE,
    )


@router.get("/agents/{agent}/events/{position}")
def event(request: Request, caller: CurrentCaller, agent: str, position: Position) -> Response:
    found = timeline.linked(caller.session, agent, position)
    return page(request, "event", found=found, runs=_runs, summary=_summary, size=timeline.PAGE)


def _runs(views: list[EventView]) -> list[list[EventView]]:
    """Group neighbouring events whose rows would read the same."""
    return [list(run) for _, run in groupby(views, lambda v: (v.type, v.erased, _summary(v)))]


def _summary(view: EventView) -> str:
    """Summarise an event of any type in one line."""
    body = {name: value for name, value in view.body.items() if value not in (None, "", (), {})}
    words = [shown(body[name], 200) for name in _TEXT_FIELDS if isinstance(body.get(name), str)][:1]
    if view.type != "decision.opened":
        body.pop("key", None)  # An item's key is a hash, which tells a reader nothing.
    others = [name for name in body if name not in ("sources", *_TEXT_FIELDS)]
    named = [name for name in _KEY_FIELDS if name in body] or others[:3]
    return " · ".join([*(_labelled(name, body[name]) for name in named), *words])


def _labelled(name: str, value: Json) -> str:
    match name, value:
        case "input", {"args": [*args], "kwargs": dict(kwargs), **rest} if not rest:
            value = [*args, kwargs] if kwargs else args
    return shown(value, 200) if name in ("sort", "name", "status") else f"{name} {brief(value)}"
