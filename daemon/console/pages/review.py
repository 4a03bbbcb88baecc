"""Proposals, to approve or reject."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Before, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.learning import review, review_queue
from minutebook.events.errors import CheckFailedError, ConflictError

router = new_router()


@router.get("/agents/{agent}/review")
def proposals(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    settled: bool = False,
    before: Before = None,
) -> Response:
    found = review_queue.page(caller.session, agent, everything=settled, before=before)
    showing = "all" if settled else "waiting"
    return page(request, "review", found=found, showing=showing, before=before)


@router.get("/agents/{agent}/review/{identifier}")
def proposal(request: Request, caller: CurrentCaller, agent: str, identifier: str) -> Response:
    found = review_queue.one(caller.session, agent, identifier)
    return page(request, "review", found=found, showing="one")


@router.post("/agents/{agent}/review/{identifier}")
def settle(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    identifier: str,
    to: Annotated[Literal["approve", "reject"], Form()],
    expect: Text,
    reason: Text = "",
) -> Response:
    try:
        if to == "approve":
            settled = review.approve(caller.session, agent, identifier, reason, expect=expect)
        else:
            settled = review.reject(caller.session, agent, identifier, reason)
    except (CheckFailedError, ConflictError) as error:
        found = review_queue.one(caller.session, agent, identifier)
        return page(request, "review", found=found, showing="one", error=error, typed=reason)
    return go_to(link(agent, "review", settled.id))
