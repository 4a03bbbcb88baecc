"""Rollback and revert: a preview, and then the deed, if memory still stands as previewed."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import Asking
from minutebook.daemon.console.pages import Number, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.console.signing_in import new_router
from minutebook.daemon.service.control import undoing
from minutebook.daemon.service.control.undoing import UndoOptions
from minutebook.daemon.service.history import versions
from minutebook.events.errors import ConflictError

How = Literal["revert", "rollback"]

router = new_router()


@router.get("/agents/{agent}/undo")
def preview(
    request: Request, caller: Asking, agent: str, how: How = "revert", version: Number = None
) -> Response:
    session, report, reach = caller.session, None, None
    if version is not None:
        act = undoing.revert if how == "revert" else undoing.rollback
        report = act(session, agent, version, UndoOptions("A preview.", dry_run=True))
        reach = undoing.undo_reach(session, agent, version, revert=how == "revert")
    steps = versions.steps(session, agent, versions.version_at(session, agent).version)
    return page(request, "undo", how=how, version=version, report=report, reach=reach, steps=steps)


@router.post("/agents/{agent}/undo")
def undo(
    caller: Asking,
    agent: str,
    how: Annotated[How, Form()],
    version: Annotated[int, Form()],
    expect: Annotated[int, Form()],
    reason: Text = "",
    quarantine: Annotated[bool, Form()] = False,
) -> Response:
    act = undoing.revert if how == "revert" else undoing.rollback
    report = act(caller.session, agent, version, UndoOptions(reason, quarantine, expect=expect))
    if not report.done:
        raise ConflictError("Later versions changed the same items. Revert those, or roll back.")
    return go_to(link(agent, "diff", new=report.version))
