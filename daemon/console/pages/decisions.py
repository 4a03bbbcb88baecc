"""The list of decisions, with its filters."""

from fastapi import Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.filters import FilterFields, filter_of
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Before
from minutebook.daemon.console.rendering import page
from minutebook.daemon.service.decisions import listing
from minutebook.events.errors import MinutebookError

PAGE = 50

router = new_router()


@router.get("/agents/{agent}/decisions")
def decisions(
    request: Request, caller: CurrentCaller, agent: str, typed: FilterFields, before: Before = None
) -> Response:
    caller.session.store.find(agent)
    try:
        found = listing.newest(caller.session, agent, filter_of(typed), before, PAGE)
    except MinutebookError as error:
        return page(request, "decisions", typed=typed, before=before, found=None, error=error)
    return page(request, "decisions", typed=typed, before=before, found=found)
