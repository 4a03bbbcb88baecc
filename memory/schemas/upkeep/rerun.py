"""Solving a past problem again for a gate: the real solver and the proposed schema, no decision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.decisions.tapes.reruns import UnrecordedTape
from minutebook.memory.items import Revision
from minutebook.memory.model import Model, ModelError, Reply, Request
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import extract
from minutebook.memory.schemas.solver import SolverConfig, work_out
from minutebook.memory.schemas.tools import Toolbox
from minutebook.memory.schemas.verifiers import Verifier


def solve_again(
    model: Model, verifier: Verifier, config: SolverConfig, proposed: Revision, episode: Episode
) -> str:
    """Return the answer. The tools find no other schema, and no past attempt at the problem."""
    sources = _Proposed(model, proposed, (proposed.position, episode.position))
    toolbox = Toolbox(verifier, partial(extract, verifier.domain), lambda _: [])
    with toolbox.in_use():
        recorder = Recorder(UnrecordedTape(), sources)
        return work_out(recorder, episode.problem, [proposed.item.text], config).answer


@dataclass(frozen=True, slots=True)
class _Proposed(Sources):
    """A recorder's sources, in which every recall finds the proposed schema."""

    model: Model
    revision: Revision
    sources: tuple[int, ...]

    def recall(self, query: Query) -> Sequence[Hit]:
        item = self.revision.item
        return [Hit(item.kind, item.name, item.text, 1.0, None, self.revision.position)]

    def complete(self, model: str | None, request: Request) -> Reply:
        try:
            asked = replace(request.lenient(), purpose="resolve", sources=self.sources)
            return self.model.complete(asked)
        except ModelError as error:
            if error.bad_request:
                return Reply.of("", "refusal")
            raise
