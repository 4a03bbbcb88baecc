"""The effects that have no outcome on record, and the form that settles one."""

import json
from typing import Annotated

from fastapi import Form, Request, Response

from minutebook.daemon.api.errors import InvalidError
from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Number, Text
from minutebook.daemon.console.pages.decision import refused
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.decisions import effects
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

router = new_router()

_PAGE = 25


@router.get("/agents/{agent}/effects")
def unsettled(request: Request, caller: CurrentCaller, agent: str, start: Number = 0) -> Response:
    found, first = effects.open_effects(caller.session, agent), start or 0
    shown, more = found.effects[first : first + _PAGE], found.effects[first + _PAGE :]
    return page(
        request,
        "effects",
        found=found,
        shown=shown,
        back=first and link(agent, "effects"),
        onward=more and link(agent, "effects", start=first + _PAGE),
    )


@router.post("/agents/{agent}/decisions/{identifier}/settle")
def settle(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    identifier: str,
    step: Annotated[int, Form()],
    expect: Annotated[int, Form()],
    happened: Annotated[bool, Form()],
    result: Text = "",
) -> Response:
    try:
        value = _parsed(result) if happened else None
        effects.settle(
            caller.session,
            agent,
            identifier,
            happened=happened,
            result=value,
            step=step,
            expect=expect,
        )
    except MinutebookError as error:
        return refused(request, caller, error, step=step, happened=happened, result=result)
    return go_to(f"{link(agent, 'decisions', identifier)}#step-{step}")


def _parsed(result: str) -> Json:
    try:
        return json.loads(result.strip() or "null")
    except (ValueError, RecursionError) as error:
        raise InvalidError(f'The result is not JSON ({error}). Quote text, as "paid".') from None
