"""Memory at any version: its items, a search of them, a diff, and blame."""

from fastapi import Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.audit import changes
from minutebook.daemon.console import skill_map
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Number
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.history import (
    investigation,
    item_history,
    snapshots,
    timeline,
    versions,
)
from minutebook.daemon.service.schemas import bank
from minutebook.daemon.service.search import recall
from minutebook.events.errors import NotFoundError
from minutebook.memory.skills.skill import SKILL

router = new_router()


@router.get("/agents/{agent}/memory")
def memory(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    at: Number = None,
    kind: str = "",
    name: str = "",
    sheet: Number = None,
    q: str = "",
    subject: str = "",
) -> Response:
    session = caller.session
    wanted = snapshots.ItemFilter(kind or None, name.strip(), subject.strip() or None)
    listing = snapshots.item_page(session, agent, at, wanted, sheet or 0)
    version, about = listing.version, wanted.subject
    return page(
        request,
        "memory",
        listing=listing,
        sheet=sheet or 0,
        size=timeline.PAGE,
        steps=versions.latest(session, agent, version),
        files_of=changes.files_of,
        q=q,
        wanted=wanted,
        recalled=recall.recall(session, agent, q, subject=about, at=version) if q.strip() else None,
        points=skill_map.points(session, agent, version) if listing.kind == SKILL else [],
        bank=bank.view(session, agent, version) if listing.kind == "schema" else None,
    )


@router.get("/agents/{agent}/diff")
def diff(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    old: Number = None,
    new: Number = None,
    whole: bool = False,
) -> Response:
    version = versions.version_at(caller.session, agent, new).version
    base = max(version - 1, 0) if old is None else old
    origin = versions.origin(caller.session, agent, version) if base == version - 1 else None
    found = investigation.diff(caller.session, agent, base, version)
    return page(request, "diff", diff=found, origin=origin, whole=whole)


@router.get("/agents/{agent}/blame")
def blame(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    name: str,
    kind: str | None = None,
    subject: str | None = None,
    at: Number = None,
    file: str | None = None,
    whole: bool = False,
) -> Response:
    try:
        found = investigation.blame(
            caller.session, agent, name, kind=kind, subject=subject, at=at, file=file
        )
    except NotFoundError:
        if item_history.history(caller.session, agent, name, kind, subject, at).revision:
            raise
        # Its own page says whether it was retired or erased.
        return go_to(link(agent, "items", name=name, kind=kind, subject=subject, at=at))
    return page(request, "blame", blame=found, subject=subject, whole=whole)
