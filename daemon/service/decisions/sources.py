"""The live sources behind a handler's recorder: recall at one version, and the configured model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from minutebook.daemon.service.terms import NO_MODEL
from minutebook.daemon.session import Settings
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.model import Reply, Request, Stream
from minutebook.workers import genai
from minutebook.workers.models import Retrying, open_model


@dataclass(frozen=True)
class LiveSources(Sources):
    settings: Settings
    find: Callable[[Query], Sequence[Hit]]

    def recall(self, query: Query) -> Sequence[Hit]:
        return self.find(query)

    def complete(self, model: str | None, request: Request) -> Reply:
        settings = self.settings
        if (name := model or settings.model) == NO_MODEL:
            raise MinutebookError("No model is configured. Set MINUTEBOOK_MODEL, or pass `model=`.")
        once = genai.Observed(open_model(name, timeout=settings.model_timeout), name)
        return replace(Retrying(once, settings.model_attempts).complete(request), model=name)

    def stream(self, model: str | None, request: Request) -> Stream:
        reply = self.complete(model, request)
        if reply.text:
            yield reply.text
        yield reply
