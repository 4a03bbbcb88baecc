"""Previews a rollback or revert, and then makes it, if memory has not changed meanwhile."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console import impact_files
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Number, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.control import restraints, undoing
from minutebook.daemon.service.control.undo_previews import UndoReport
from minutebook.daemon.service.control.undoing import UndoOptions
from minutebook.daemon.service.history import undo_impact, versions
from minutebook.daemon.session import Session
from minutebook.events.errors import ConflictError, MinutebookError
from minutebook.projections.undo import RollbackScope

How = Literal["revert", "rollback", "rollback-all"]

router = new_router()

_PREVIEW = UndoOptions("", dry_run=True)
_FORMATS = {
    "csv": (impact_files.as_csv, "text/csv"),
    "json": (impact_files.as_json, "application/json"),
}


@dataclass(frozen=True, slots=True)
class Choice:
    how: How
    version: int | None
    subject: str


@router.get("/agents/{agent}/undo")
def preview(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    how: How = "revert",
    version: Number = None,
    subject: str = "",
    whole: bool = False,
) -> Response:
    return _page(request, caller.session, agent, Choice(how, version, subject.strip()), whole=whole)


@router.get("/agents/{agent}/undo/impact.{suffix}")
def download(
    caller: CurrentCaller,
    agent: str,
    suffix: Literal["csv", "json"],
    version: int,
    how: How = "revert",
    subject: str = "",
) -> Response:
    impact = undo_impact.impact(caller.session, agent, version, _scope(how, subject), whole=True)
    write, media_type = _FORMATS[suffix]
    saved_as = {"Content-Disposition": f'attachment; filename="impact-{how}-v{version}.{suffix}"'}
    return Response(write(impact.found), media_type=media_type, headers=saved_as)


@router.post("/agents/{agent}/undo")
def undo(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    how: Annotated[How, Form()],
    version: Annotated[int, Form()],
    expect: Annotated[int, Form()],
    subject: Text = "",
    reason: Text = "",
    quarantine: Annotated[bool, Form()] = False,
) -> Response:
    options = UndoOptions(reason, quarantine, expect=expect)
    try:
        report = _undo(caller.session, agent, version, options, _scope(how, subject))
        if not report.done:
            raise ConflictError("Later versions changed the same items, so nothing was done.")
    except MinutebookError as error:
        choice = Choice(how, version, subject)
        return _page(request, caller.session, agent, choice, typed=options, error=error)
    return go_to(link(agent, "undo", "restraints", after=report.version))


def _page(
    request: Request,
    session: Session,
    agent: str,
    choice: Choice,
    *,
    whole: bool = False,
    typed: UndoOptions = _PREVIEW,
    error: MinutebookError | None = None,
) -> Response:
    report, impact = None, None
    if choice.version is not None:
        try:
            scope = _scope(choice.how, choice.subject)
            report = _undo(session, agent, choice.version, _PREVIEW, scope)
            impact = undo_impact.impact(session, agent, choice.version, scope, whole=whole)
        except MinutebookError as refusal:
            report, error = None, refusal
    return page(
        request,
        "undo",
        choice=choice,
        report=report,
        impact=impact,
        searched=undo_impact.MAX_SEARCHED,
        whole=whole,
        typed=typed,
        error=error,
        held=restraints.restraints(session, agent),
        steps=versions.latest(session, agent, versions.version_at(session, agent).version),
    )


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
