"""The page that explains a decision, with its replay, what-if, export and score."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Form, Request, Response

from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.audit.story import Story
from minutebook.daemon.console.exchanges import exchange, is_chat
from minutebook.daemon.console.guard import new_router
from minutebook.daemon.console.observation_diffs import ObservationDiff, compare
from minutebook.daemon.console.pages import Lines, Number
from minutebook.daemon.console.rendering import go_to, link, page
from minutebook.daemon.service.decisions import listing, reruns
from minutebook.daemon.service.decisions.reruns import RerunOptions
from minutebook.daemon.service.integrity import bundles, signing_keys
from minutebook.daemon.service.learning import feedback
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

router = new_router()


@router.get("/agents/{agent}/decisions/{identifier}")
def decision(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    identifier: str,
    replay: bool = False,
    whatif: Number = None,
) -> Response:
    session, options = caller.session, RerunOptions()
    what_if = None if whatif is None else reruns.whatif(session, agent, whatif, identifier, options)
    replayed = reruns.replay(session, agent, identifier, options) if replay else None
    return _page(request, session, None, replayed=replayed, what_if=what_if)


@router.post("/agents/{agent}/decisions/{identifier}/score")
def score(
    request: Request,
    caller: CurrentCaller,
    agent: str,
    identifier: str,
    score: Annotated[float, Form()],
    expect: Annotated[int, Form()],
    note: Lines = "",
) -> Response:
    try:
        feedback.give(caller.session, agent, identifier, score, note, reviewer=True, expect=expect)
    except MinutebookError as error:
        return refused(request, caller, error, score=f"{score:g}", note=note)
    return go_to(link(agent, "decisions", identifier))


@router.get("/agents/{agent}/decisions/{identifier}/bundle")
def export(caller: CurrentCaller, agent: str, identifier: str) -> Response:
    with TemporaryDirectory() as folder:
        file = Path(folder, "bundle")
        bundles.export(caller.session, agent, file, [identifier])
        named = {"Content-Disposition": f'attachment; filename="{identifier}.bundle"'}
        return Response(file.read_bytes(), headers=named, media_type="application/octet-stream")


def refused(request: Request, caller: Caller, error: MinutebookError, **typed: object) -> Response:
    """Show the decision as it now is, with why a form was refused and what was typed into it."""
    return _page(request, caller.session, error, typed=typed)


def _page(
    request: Request, session: Session, error: MinutebookError | None, **given: object
) -> Response:
    agent, identifier = request.path_params["agent"], request.path_params["identifier"]
    story = listing.why(session, agent, identifier)
    return page(
        request,
        "decision",
        error=error,
        story=story,
        by_step={call.ordinal: call for call in story.calls},
        is_chat=is_chat,
        comparison=_comparison(story),
        neighbours=listing.neighbours(session, agent, identifier),
        public_key=_public_key(session),
        exchange=exchange,
        **{"replayed": None, "what_if": None, "typed": {}, **given},
    )


def _public_key(session: Session) -> str | None:
    try:
        return str(signing_keys.signing_key(session.facilities.settings).public)
    except MinutebookError:
        return None


def _comparison(story: Story) -> ObservationDiff | None:
    if story.predicted is None:
        return None
    followed = story.followed
    actual = followed.observation if followed and followed.action == story.action else UNKNOWN
    return compare([story.saw, story.predicted.observation, actual], story.action)
