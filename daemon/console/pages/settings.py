"""An agent's learning policy, daily budget and retention."""

from typing import Annotated

from fastapi import Form, Request, Response

from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.control import budget, retention, settings, steering
from minutebook.events.errors import ForbiddenError, MinutebookError
from minutebook.events.types.control import LearningPolicy

router = new_router()


@router.get("/agents/{agent}/settings")
def show(request: Request, caller: CurrentCaller, agent: str, saved: bool = False) -> Response:
    return _page(request, caller, agent, saved=saved)


@router.post("/agents/{agent}/settings/policy")
def set_policy(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    policy: Annotated[LearningPolicy, Form()],
    expect: Annotated[int, Form()],
    facts: Annotated[bool, Form()] = False,
    reason: Text = "",
) -> Response:
    session = caller.session
    switched = None if facts == settings.current(session, agent).facts else facts
    try:
        steering.set_policy(session, agent, policy, reason, facts=switched, expect=expect)
    except MinutebookError as error:
        return _page(request, caller, agent, error, policy=policy, facts=facts, why_policy=reason)
    return go_to(link(agent, "settings", saved="true"))


@router.post("/agents/{agent}/settings/budget")
def set_budget(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    expect: Annotated[int, Form()],
    cost: Annotated[float | None, Form()] = None,
    tokens: Annotated[int | None, Form()] = None,
    reason: Text = "",
) -> Response:
    session = caller.session
    session.store.find(agent)  # Setting a budget would create it.
    try:
        budget.set_budget(session, agent, cost, tokens, reset=True, reason=reason, expect=expect)
    except MinutebookError as error:
        return _page(request, caller, agent, error, cost=cost, tokens=tokens, why_budget=reason)
    return go_to(link(agent, "settings", saved="true"))


def _page(
    request: Request,
    caller: Caller,
    agent: str,
    error: MinutebookError | None = None,
    *,
    saved: bool = False,
    **typed: object,
) -> Response:
    """Show what is in force. The forms hold that too, or else what was typed."""
    session = caller.session
    now, used = settings.current(session, agent), budget.budget(session, agent)
    form: dict[str, object] = {"policy": now.policy, "facts": now.facts}
    form |= {"cost": now.limits.daily_cost, "tokens": now.limits.daily_tokens, **typed}
    shown = {"now": now, "budget": used, "retention": _retention(caller, agent)}
    return page(request, "settings", **shown, form=form, error=error, saved=saved)


def _retention(caller: Caller, agent: str) -> retention.Retention | None:
    """Return None unless the key reaches the whole family, whose setting it is."""
    try:
        caller.require_family(agent)
    except ForbiddenError:
        return None
    return retention.retention(caller.session, agent)
