"""The page that explains a decision, with its replay, what-if and export."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import Request, Response

from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.audit.story import Story
from minutebook.daemon.console.comparison import ObservationDiff, compare
from minutebook.daemon.console.pages import Number
from minutebook.daemon.console.rendering import page
from minutebook.daemon.console.signing_in import new_router
from minutebook.daemon.service.decisions import listing, reruns
from minutebook.daemon.service.decisions.reruns import RerunOptions
from minutebook.daemon.service.integrity import bundles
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
    story = listing.why(session, agent, identifier)
    supposed = (
        None if whatif is None else reruns.whatif(session, agent, whatif, identifier, options)
    )
    return page(
        request,
        "decision",
        story=story,
        comparison=_comparison(story),
        neighbours=listing.neighbours(session, agent, identifier),
        replayed=reruns.replay(session, agent, identifier, options) if replay else None,
        supposed=supposed,
    )


@router.get("/agents/{agent}/decisions/{identifier}/bundle")
def export(caller: CurrentCaller, agent: str, identifier: str) -> Response:
    with TemporaryDirectory() as folder:
        file = Path(folder, "bundle")
        bundles.export(caller.session, agent, file, [identifier])
        named = {"Content-Disposition": f'attachment; filename="{identifier}.bundle"'}
        return Response(file.read_bytes(), headers=named, media_type="application/octet-stream")


def _comparison(story: Story) -> ObservationDiff | None:
    if story.predicted is None:
        return None
    followed = story.followed
    actual = followed.observation if followed and followed.action == story.action else UNKNOWN
    return compare([story.saw, story.predicted.observation, actual], story.action)
