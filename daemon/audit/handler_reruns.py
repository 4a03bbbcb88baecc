"""Reruns handlers' decisions in this process, with their code found as the caller allows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import Literal, TypeAlias

from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions import handlers, reruns
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.decisions.reruns import Rerun
from minutebook.projections import code

Code: TypeAlias = Literal["current", "recorded"]


@dataclass
class HandlerRerunner:
    stored_source: Callable[[DecisionRecord], dict[str, str]]
    sources: Callable[[DecisionRecord, int], Sources]
    """Live recall at a version, and a live model, for what-ifs."""
    code: Code | None
    """None refuses to import any code but our own, as a server must."""
    may_call_model: bool = False
    _loaded: dict[tuple[str, str | None], dict[str, Handler] | str] = field(default_factory=dict)

    def rerun(self, record: DecisionRecord, version: int | None = None) -> Rerun:
        """Replay a decision; or given a version, work out what it would have been there."""
        if record.erased:
            return reruns.erased(record.id)
        handler = self._handler(record)
        if isinstance(handler, str):
            return Rerun(record.id, "unreplayable", handler)
        if version is None:
            rerun = reruns.replay(handler, record)
        else:
            sources = self.sources(record, version)
            rerun, _ = reruns.whatif(handler, record, sources, may_call_model=self.may_call_model)
        return replace(rerun, code_changed=code.digest(handler.modules) != record.code)

    def _handler(self, record: DecisionRecord) -> Handler | str:
        """The handler, or why it is not at hand."""
        if record.code is None:
            return "It is a record alone: no handler's code came with it."
        module, _, name = record.handler.partition(":")
        if self.code != "recorded" and record.handler in handlers.BUILT_IN:
            return _built_in(module, name)
        if self.code is None:
            return "The server runs no handler. Replay it where the handler's code is."
        if self.code == "current" and record.handler in handlers.defined:
            return handlers.defined[record.handler]
        key = module, record.code if self.code == "recorded" else None
        if key not in self._loaded:
            try:
                source = self.stored_source(record).get(module, "") if key[1] else None
                self._loaded[key] = handlers.load(module, source)
            except MinutebookError as error:
                self._loaded[key] = str(error)
        found = self._loaded[key]
        if isinstance(found, str):
            return found
        return found.get(record.handler) or _why_missing(module, name)


@cache
def _built_in(module: str, name: str) -> Handler:
    return Handler("", getattr(import_module(module), name))


def _why_missing(module: str, name: str) -> str:
    outer, nested, _ = name.partition(".<locals>.")
    cause = (
        f"Its handler is defined inside {outer}(), which loading {module} does not call."
        if nested
        else f"Loading {module} does not make {name} a handler: it has been renamed since, or "
        "`decides` is applied to it inside a function or in another module."
    )
    return f"{cause} Use agent.replay() where the handler exists, or define it at the top level."
