"""Reruns a client's decisions from its own process, which may have their handlers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Any

from minutebook.daemon.audit import bisection, comparisons
from minutebook.daemon.audit.bisection import Bisection
from minutebook.daemon.audit.comparisons import WhatIf
from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.client.backend import Backend
from minutebook.daemon.service.decisions import listing, recording
from minutebook.daemon.service.decisions.handler_reruns import HandlerReruns, RerunContext
from minutebook.daemon.service.decisions.listing import DecisionView
from minutebook.daemon.service.decisions.rerunners import BuiltInRerunner, ChildRerunner
from minutebook.daemon.service.history import versions
from minutebook.daemon.session import Settings
from minutebook.events.errors import ForbiddenError, NotFoundError, SealedError
from minutebook.memory.decisions import handlers
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.reruns import Code, Rerun
from minutebook.workers.isolation.isolator import Isolator, kept

_PAGE = 500


class Reruns:
    def __init__(self, backend: Backend, agent: str, settings: Settings) -> None:
        self._backend, self._agent, self._settings = backend, agent, settings

    def replay(self, decision: str, code: Code) -> Rerun:
        with self._rerunning(code, may_call_model=False) as reruns:
            return reruns.rerun(self._record(decision), None)

    def whatif(self, at: int | datetime, decision: str | None, *, call_model: bool) -> WhatIf:
        with self._rerunning("current", may_call_model=call_model) as reruns:
            version = self._version(at)
            records = map(self._record, [decision] if decision else self._handled())
            return comparisons.what_if(version, (reruns.rerun(one, version) for one in records))

    def bisect(self, decision: str, good: int | datetime, *, call_model: bool) -> Bisection:
        with self._rerunning("current", may_call_model=call_model) as reruns:
            known, record = self._version(good), self._record(decision)
            other = self._version(None) if known == record.version else record.version
            return bisection.bisect(partial(reruns.rerun, record), known, other, reruns.recalled_at)

    @contextmanager
    def _rerunning(self, code: Code, *, may_call_model: bool) -> Iterator[HandlerReruns]:
        with Isolator(lambda: Installation.load().sandbox, handlers.defined, kept) as isolator:
            context = RerunContext(self._call, self._agent, self._settings, may_call_model)
            users = ChildRerunner(context, isolator, code)
            yield HandlerReruns(context, BuiltInRerunner(context), users)

    def _call(self, operation: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._backend.call(operation, *args, **kwargs)
        except ForbiddenError as error:
            if operation is recording.revealed:  # An auditor's key may still replay the rest.
                raise SealedError(str(error)) from error
            raise

    def _record(self, decision: str) -> DecisionRecord:
        return self._backend.call(recording.decision_record, self._agent, decision)

    def _version(self, at: int | datetime | None) -> int:
        return self._backend.call(versions.version_at, self._agent, at).version

    def _handled(self) -> Iterator[str]:
        """Yield the ids of the handlers' decisions, oldest first."""
        after = None
        while page := self._call(
            listing.decisions, self._agent, after=after, limit=_PAGE
        ).decisions:
            yield from (view.id for view in page if self._is_handled(view))
            after = page[-1].id

    def _is_handled(self, view: DecisionView) -> bool:
        if not view.erased:
            return view.handler is not None
        try:  # Erasure takes the handler's name, but only a handler's decision has a record.
            self._record(view.id)
        except NotFoundError:
            return False
        return True
