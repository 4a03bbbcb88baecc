"""What an undo did, what is now paused and barred, and the forms that lift each."""

from typing import Annotated

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Number, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.control import restraints, undoing
from minutebook.daemon.service.history.timeline import PAGE
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError

router = new_router()


@router.get("/agents/{agent}/undo/restraints")
def restrained(
    request: Request, caller: CurrentCaller, agent: str, after: Number = None, whole: bool = False
) -> Response:
    """`after` is the version that an undo made."""
    return _page(request, caller.session, agent, after, whole=whole)


@router.post("/agents/{agent}/undo/restraints")
def lift(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    sort: Annotated[restraints.Sort, Form()],
    expect: Annotated[int, Form()],
    only: Text = "",
    reason: Text = "",
    after: Number = None,
) -> Response:
    try:
        restraints.lift(caller.session, agent, sort, reason, expect=expect, only=only or None)
    except MinutebookError as error:
        return _page(request, caller.session, agent, after, reasons={sort: reason}, error=error)
    return go_to(link(agent, "undo", "restraints", after=after))


def _page(
    request: Request,
    session: Session,
    agent: str,
    after: int | None,
    *,
    whole: bool = False,
    reasons: dict[str, str] | None = None,
    error: MinutebookError | None = None,
) -> Response:
    return page(
        request,
        "restraints",
        after=after,
        undone=None if after is None else undoing.undone(session, agent, after),
        held=restraints.restraints(session, agent, None if whole else PAGE),
        whole=whole,
        reasons=reasons or {},
        error=error,
    )
