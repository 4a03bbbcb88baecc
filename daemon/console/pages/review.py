"""Proposals, to approve or reject."""

from fastapi import Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.pages import Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.console.signing_in import new_router
from minutebook.daemon.service.learning import review

router = new_router()

_PAGE = 20


@router.get("/agents/{agent}/review")
def proposals(
    request: Request, caller: CurrentCaller, agent: str, settled: bool = False
) -> Response:
    found = review.proposals(caller.session, agent, everything=settled, limit=_PAGE).proposals
    showing = "all" if settled else "waiting"
    return page(request, "review", proposals=found[::-1], showing=showing, size=_PAGE)


@router.get("/agents/{agent}/review/{identifier}")
def proposal(request: Request, caller: CurrentCaller, agent: str, identifier: str) -> Response:
    found = review.proposal(caller.session, agent, identifier)
    return page(request, "review", proposals=[found], showing="one", size=_PAGE)


@router.post("/agents/{agent}/review/{identifier}")
def settle(
    caller: CurrentCaller, agent: str, identifier: str, to: Text, reason: Text = ""
) -> Response:
    act = review.approve if to == "approve" else review.reject
    return go_to(link(agent, "review", act(caller.session, agent, identifier, reason).id))
