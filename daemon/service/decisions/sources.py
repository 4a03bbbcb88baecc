"""The live sources behind a handler's recorder: recall at one version, and the configured model."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from minutebook.daemon.service.options import NO_MODEL
from minutebook.daemon.session import Settings
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.model import Reply, Request, Stream, StreamingModel
from minutebook.workers import genai
from minutebook.workers.models import open_model, retrying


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
        reply = retrying.complete(opened.complete, request, self.settings.model_attempts)
        return replace(reply, model=name)

    def stream(self, model: str | None, request: Request) -> Stream:
        name, opened, request = self._prepare(model, request)
        stream = retrying.stream(opened.stream, request, self.settings.model_attempts)
        with closing(stream):
            for part in stream:
                yield part if isinstance(part, str) else replace(part, model=name)

    def _prepare(self, model: str | None, request: Request) -> tuple[str, StreamingModel, Request]:
        settings = self.settings
        if (name := model or settings.model) == NO_MODEL:
            raise MinutebookError("No model is configured. Set MINUTEBOOK_MODEL, or pass `model=`.")
        opened = genai.TracedModel(open_model(name, timeout=settings.model_timeout), name)
        return name, opened, request.lenient() if self.built_in else request
