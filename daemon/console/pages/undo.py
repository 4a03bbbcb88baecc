"""Previews a rollback or revert, and then makes it, if memory has not changed meanwhile."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.pages import Number, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.console.signing_in import new_router
from minutebook.daemon.service.control import undoing
from minutebook.daemon.service.control.undoing import UndoOptions, UndoReport
from minutebook.daemon.service.history import versions
from minutebook.daemon.session import Session
from minutebook.events.errors import ConflictError, MinutebookError
from minutebook.projections.undo import RollbackScope

How = Literal["revert", "rollback", "rollback-all"]

router = new_router()


@router.get("/agents/{agent}/undo")
def preview(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    how: How = "revert",
    version: Number = None,
    subject: str = "",
) -> Response:
    session, report, reach = caller.session, None, None
    if version is not None:
        scope = _scope(how, subject)
        report = _undo(session, agent, version, UndoOptions("A preview.", dry_run=True), scope)
        reach = undoing.undo_reach(session, agent, version, scope)
    steps = versions.steps(session, agent, versions.version_at(session, agent).version)
    chosen = {"how": how, "version": version, "subject": subject}
    return page(request, "undo", **chosen, report=report, reach=reach, steps=steps)


@router.post("/agents/{agent}/undo")
def undo(
    caller: CurrentCaller,
    agent: str,
    how: Annotated[How, Form()],
    version: Annotated[int, Form()],
    expect: Annotated[int, Form()],
    subject: Annotated[str, Form()] = "",
    reason: Text = "",
    quarantine: Annotated[bool, Form()] = False,
) -> Response:
    options = UndoOptions(reason, quarantine, expect=expect)
    report = _undo(caller.session, agent, version, options, _scope(how, subject))
    if not report.done:
        raise ConflictError("Later versions changed the same items. Revert those, or roll back.")
    return go_to(link(agent, "diff", new=report.version))


def _scope(how: How, subject: str) -> RollbackScope | None:
    if subject and how != "rollback":
        raise MinutebookError("Only a plain rollback takes a subject. Choose that, or clear it.")
    return None if how == "revert" else RollbackScope(how == "rollback-all", subject or None)


def _undo(
    session: Session, agent: str, version: int, options: UndoOptions, scope: RollbackScope | None
) -> UndoReport:
    if scope is None:
        return undoing.revert(session, agent, version, options)
    return undoing.rollback(session, agent, version, options, scope)
