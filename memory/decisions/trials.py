"""Running a built-in handler for a gate: live, unrecorded, and with one item as its memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.decisions.tapes.reruns import UnrecordedTape
from minutebook.memory.model import Model, ModelError, Reply, Request


@dataclass(frozen=True, slots=True)
class OneItem(Sources):
    """Every recall finds `hit`. A request that the provider refuses gets an empty reply."""

    hit: Hit
    model: Model
    purpose: str

    def recorder(self) -> Recorder:
        return Recorder(UnrecordedTape(), self)

    def recall(self, query: Query) -> Sequence[Hit]:
        return [self.hit]

    def complete(self, model: str | None, request: Request) -> Reply:
        try:
            return self.model.complete(replace(request.lenient(), purpose=self.purpose))
        except ModelError as error:
            if error.bad_request:
                return Reply.of("", "refusal")
            raise
