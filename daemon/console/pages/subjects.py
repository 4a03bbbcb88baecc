"""All that is on record about one subject, and its erasure."""

from dataclasses import asdict, replace
from typing import Annotated

from fastapi import Form, Request, Response

from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.catalog import OPERATE
from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Text
from minutebook.daemon.console.rendering import page
from minutebook.daemon.service.control import erasure, holds
from minutebook.daemon.service.control.erasure import EraseOptions
from minutebook.daemon.service.conversations import finding
from minutebook.daemon.service.decisions import listing
from minutebook.daemon.service.history import snapshots
from minutebook.events import subjects
from minutebook.events.errors import CheckFailedError, ConflictError, MinutebookError
from minutebook.events.names import normal
from minutebook.projections.filtering import DecisionFilter

_LATEST = 10

router = new_router()


@router.get("/agents/{agent}/subjects")
def subject(request: Request, caller: CurrentCaller, agent: str, name: str = "") -> Response:
    session = caller.session
    if not name.strip():
        session.store.find(agent)
        return page(request, "subject", name="")
    name = subjects.check(name)
    where = DecisionFilter(subject=name)
    # A hold on any fork binds them all, but a key may read only the agents that it reaches.
    binding = [one for one in holds.listed(session, agent).holds if caller.key.reaches(one.agent)]
    return page(
        request,
        "subject",
        name=name,
        items=snapshots.show(session, agent, subject=name).items,
        conversations=finding.newest(session, agent, where, None, _LATEST),
        decisions=listing.newest(session, agent, where, None, _LATEST),
        holds=[one for one in binding if one.subject is None or normal(one.subject) == name],
    )


@router.get("/agents/{agent}/subjects/erase")
def preview(
    request: Request, caller: CurrentCaller, agent: str, name: str, derived: bool = False
) -> Response:
    return _preview(request, caller, agent, name, EraseOptions(derived=derived))


@router.post("/agents/{agent}/subjects/erase")
def erase(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    name: Annotated[str, Form()],
    expect: Annotated[str, Form()],
    derived: Annotated[bool, Form()] = False,
    reason: Text = "",
) -> Response:
    _require_rights(caller, agent)
    options = EraseOptions(reason, derived, expect=expect)
    try:
        receipt = erasure.erase_subject(caller.session, agent, name, options)
    except (ConflictError, CheckFailedError) as error:
        return _preview(request, caller, agent, name, options, error)
    return page(request, "receipt", receipt=receipt, whole=asdict(receipt))


def _preview(
    request: Request,
    caller: Caller,
    agent: str,
    name: str,
    options: EraseOptions,
    error: MinutebookError | None = None,
) -> Response:
    _require_rights(caller, agent)
    trial, receipt = replace(options, dry_run=True, expect=None), None
    try:
        receipt = erasure.erase_subject(caller.session, agent, name, trial)
    except CheckFailedError as held:
        error = held
    return page(request, "erase", name=name, options=options, receipt=receipt, error=error)


def _require_rights(caller: Caller, agent: str) -> None:
    """Even a preview takes an operator, whose key covers all of the agent's forks."""
    caller.require_role(OPERATE)
    caller.require_family(agent)
