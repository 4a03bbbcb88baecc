"""The list of conversations, and one of them as a chat, with a form to score it."""

from functools import partial
from typing import Annotated

from fastapi import Form, Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.console.filters import FilterFields, filter_of
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.pages import Before, Lines, Number, Text
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.conversations import finding, reading
from minutebook.daemon.service.learning import conversation_scores
from minutebook.events.errors import MinutebookError

PAGE = 50

router = new_router()


@router.get("/agents/{agent}/conversations")
def conversations(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    typed: FilterFields,
    name: str = "",
    skip: Number = None,
    before: Before = None,
    scored: bool = False,
) -> Response:
    """A name leads to its conversation. If only subjects have one of that name, it lists them."""
    session, subject = caller.session, typed.get("subject")
    session.store.find(agent)
    listed = {field: text for field, text in typed.items() if field in ("subject", "score_below")}
    named = name if name.strip() else ""
    form = listed | {"name": named} if named else listed
    show = partial(page, request, "conversations", typed=form, before=before)
    try:
        if named and (chat := reading.chat(session, agent, name, subject, skip or 0)):
            return _chat_page(request, chat, {}, scored=scored)
        where = filter_of(listed | {"conversation": name} if named else listed)
        found = finding.newest(session, agent, where, before, PAGE)
    except MinutebookError as error:
        return show(found=None, error=error)
    return show(found=found, most_searched=finding.MAX_SEARCHED)


@router.post("/agents/{agent}/conversations")
def give_score(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    name: Annotated[str, Form()],
    score: Annotated[float, Form()],
    shown: Annotated[int, Form()],
    subject: Text = "",
    note: Lines = "",
) -> Response:
    try:
        conversation_scores.review(caller.session, agent, name, subject or None, score, note, shown)
    except MinutebookError as error:
        if (chat := reading.chat(caller.session, agent, name, subject or None)) is None:
            raise
        return _chat_page(request, chat, {"score": f"{score:g}", "note": note}, error=error)
    return go_to(link(agent, "conversations", name=name, subject=subject, scored="true"))


def _chat_page(
    request: Request,
    chat: reading.Chat,
    typed: dict[str, str],
    *,
    scored: bool = False,
    error: MinutebookError | None = None,
) -> Response:
    return page(
        request,
        "conversation",
        chat=chat,
        size=reading.PAGE,
        typed=typed,
        scored=scored,
        error=error,
    )
