"""The agents, and how each is doing."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Number, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.control import restraints, steering
from minutebook.daemon.service.decisions import effects, listing
from minutebook.daemon.service.history import overview, versions
from minutebook.daemon.service.integrity import proofs
from minutebook.daemon.service.learning import alerts, counterexamples

router = new_router()

_PAGE = 12
_MAX_READ = 100
"""Counterexamples, in the search for those that are neither erased nor corrected."""


@router.get("/")
def agents(request: Request, caller: CurrentCaller, q: str = "", start: Number = None) -> Response:
    reached = filter(caller.key.reaches, overview.names(caller.session))
    names, first = [name for name in reached if q.casefold() in name.casefold()], start or 0
    views = [overview.overview(caller.session, name) for name in names[first : first + _PAGE]]
    more = first + _PAGE if names[first + _PAGE :] else None
    return page(request, "agents", views=views, q=q, more=more)


@router.get("/agents/{agent}")
def one(request: Request, caller: CurrentCaller, agent: str) -> Response:
    session = caller.session
    held, view = restraints.restraints(session, agent), overview.overview(session, agent)
    return page(
        request,
        "overview",
        view=view,
        held=held,
        episodes=overview.episodes(session, agent, 8),
        steps=versions.latest(session, agent, view.version, 8),
        decisions=listing.decisions(session, agent, last=8).decisions[::-1],
        bad=counterexamples.latest(session, agent, 8, _MAX_READ),
        alerts=alerts.alerts(session, agent).alerts[::-1],
        unsettled=len(effects.open_effects(session, agent).effects),
    )


@router.post("/agents/{agent}/verify")
def verify(caller: CurrentCaller, agent: str) -> Response:
    proofs.verify(caller.session, agent)
    return go_to(link(agent))


@router.post("/agents/{agent}/learning")
def steer(
    caller: CurrentCaller,
    agent: str,
    to: Annotated[Literal["pause", "resume"], Form()],
    reason: Text = "",
    expect: Annotated[int | None, Form()] = None,
) -> Response:
    if to == "pause":
        steering.pause(caller.session, agent, reason)
    else:
        steering.resume(caller.session, agent, reason, keep_barred=True, expect=expect)
    return go_to(link(agent))
