"""The live sources behind a handler's recorder: recall at one version, and the configured model."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from minutebook.daemon.service.terms import NO_MODEL
from minutebook.daemon.session import Settings
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.model import Reply, Request, Stream, StreamingModel
from minutebook.workers import genai
from minutebook.workers.models import Retrying, open_model


@dataclass(frozen=True)
class LiveSources(Sources):
    settings: Settings
    find: Callable[[Query], Sequence[Hit]]
    built_in: bool = field(default=False, kw_only=True)
    """Whether the handler is ours. Those run on any model, even one that has no `temperature`."""

    def recall(self, query: Query) -> Sequence[Hit]:
        return self.find(query)

    def complete(self, model: str | None, request: Request) -> Reply:
        name, opened, request = self._prepare(model, request)
        return replace(opened.complete(request), model=name)

    def stream(self, model: str | None, request: Request) -> Stream:
        name, opened, request = self._prepare(model, request)
        with closing(opened.stream(request)) as stream:
            for part in stream:
                yield part if isinstance(part, str) else replace(part, model=name)

    def _prepare(self, model: str | None, request: Request) -> tuple[str, StreamingModel, Request]:
        settings = self.settings
        if (name := model or settings.model) == NO_MODEL:
            raise MinutebookError("No model is configured. Set MINUTEBOOK_MODEL, or pass `model=`.")
        once = genai.Observed(open_model(name, timeout=settings.model_timeout), name)
        retrying = Retrying(once, settings.model_attempts)
        return name, retrying, request.lenient() if self.built_in else request
