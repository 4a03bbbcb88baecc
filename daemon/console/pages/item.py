"""One item and its history, with the forms that write, pin and retire it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.audit.changes import files_of
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Number, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.console.textareas import as_typed
from minutebook.daemon.service import lookup
from minutebook.daemon.service.control import items
from minutebook.daemon.service.history import item_history
from minutebook.daemon.session import Session
from minutebook.events.errors import ConflictError, MinutebookError
from minutebook.memory.items import NOTE

Action = Literal["write", "retire", "pin", "unpin"]

router = new_router()


@dataclass(frozen=True, slots=True)
class Address:
    name: str
    kind: str | None
    subject: str | None


@dataclass(frozen=True, slots=True)
class Typed:
    """What a form sent."""

    to: Action
    text: str
    reason: str


@router.get("/agents/{agent}/items")
def item(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    name: str = "",
    kind: str = "",
    subject: str = "",
    at: Number = None,
    done: Action | Literal["nothing"] | None = None,
) -> Response:
    """Without a name, it is the form for a new item."""
    address = Address(name, kind or None, subject.strip() or None)
    found = _history(caller.session, agent, address, at) if name else None
    return _page(request, address, found, done=done)


@router.post("/agents/{agent}/items")
def create(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    name: Text = "",
    kind: Text = NOTE,
    subject: Text = "",
    text: Text = "",
    reason: Text = "",
) -> Response:
    address, typed = Address(name, kind, subject.strip() or None), Typed("write", text, reason)
    try:
        return _act(caller.session, agent, address, typed, expect=lookup.ABSENT)
    except ConflictError as error:
        found = _history(caller.session, agent, address)
        return _page(request, address, found, typed=typed, error=error)
    except MinutebookError as error:
        return _page(request, address, None, typed=typed, error=error)


@router.post("/agents/{agent}/items/change")
def change(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    name: str,
    kind: str,
    to: Annotated[Action, Form()],
    expect: Annotated[int, Form()],
    subject: str = "",
    text: Text = "",
    reason: Text = "",
) -> Response:
    address, typed = Address(name, kind, subject or None), Typed(to, text, reason)
    try:
        return _act(caller.session, agent, address, typed, expect)
    except MinutebookError as error:
        found = _history(caller.session, agent, address)
        return _page(request, address, found, typed=typed, error=error)


def _act(session: Session, agent: str, address: Address, typed: Typed, expect: int) -> Response:
    name, kind, subject, reason = address.name, address.kind or NOTE, address.subject, typed.reason
    report: items.ItemReport
    if typed.to == "write":
        if not (found := _history(session, agent, address)).is_plain_text:
            raise MinutebookError(
                f"This {kind} is more than its text, so it cannot be written here."
            )
        text = as_typed(typed.text, found.revision.item.text if found.revision else "")
        report = items.remember(
            session,
            agent,
            name,
            text,
            kind=kind,
            subject=subject,
            reason=reason,
            compare=False,
            expect=expect,
        )
    elif typed.to == "retire":
        report = items.retire(
            session, agent, name, reason, kind=kind, subject=subject, expect=expect
        )
    else:
        pin = typed.to == "pin"
        report = items.pin(
            session,
            agent,
            name,
            pinned=pin,
            kind=kind,
            subject=subject,
            reason=reason,
            expect=expect,
        )
    done = typed.to if report.changed else "nothing"
    return go_to(link(agent, "items", name=report.name, kind=kind, subject=subject, done=done))


def _history(
    session: Session, agent: str, address: Address, at: int | None = None
) -> item_history.ItemHistory:
    return item_history.history(session, agent, address.name, address.kind, address.subject, at)


def _page(
    request: Request,
    address: Address,
    found: item_history.ItemHistory | None,
    *,
    done: str | None = None,
    typed: Typed | None = None,
    error: MinutebookError | None = None,
) -> Response:
    shown = {"address": address, "found": found, "files_of": files_of}
    return page(request, "item", **shown, done=done, typed=typed, error=error)
