"""Chooses the child in which each handler reruns, and keeps it for the next decision."""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.memory.decisions.code import Snapshot
from minutebook.memory.decisions.codec import Trust
from minutebook.memory.decisions.decision import DecisionRecord, Ending
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.sandbox import Sandbox
from minutebook.workers.isolation import processes
from minutebook.workers.isolation.child import file_of
from minutebook.workers.isolation.parent import RerunChild
from minutebook.workers.sandbox import Bubblewrap

_MAX_RUNNING = 4
_MAX_POOLED = 64
"""The pool's size. It counts ended children, kept to remember that a module does not load."""


class ChildPool:
    """Idle children, by what each has loaded. Those idle for longest are closed."""

    def __init__(self) -> None:
        self._idle: dict[Hashable, RerunChild] = {}
        self._lock = threading.Lock()

    def take(self, key: Hashable) -> RerunChild | None:
        with self._lock:
            return self._idle.pop(key, None)

    def put(self, key: Hashable, child: RerunChild) -> None:
        with self._lock:
            spare = [self._idle.pop(key, None)]
            self._idle[key] = child
            running = [k for k, one in self._idle.items() if one.process.is_open]
            spare += [self._idle.pop(k) for k in running[:-_MAX_RUNNING]]
            spare += [self._idle.pop(k) for k in list(self._idle)[:-_MAX_POOLED]]
        for one in filter(None, spare):
            one.process.close()

    def drain(self) -> dict[Hashable, RerunChild]:
        with self._lock:
            idle, self._idle = self._idle, {}
        return idle

    def close(self) -> None:
        for child in self.drain().values():
            child.process.close()


kept = ChildPool()
"""The idle interpreters that a process keeps between its batches of reruns."""


class Isolator(AbstractContextManager["Isolator"]):
    """Runs one batch of reruns. Its forks see this process as it is at their first rerun."""

    def __init__(
        self,
        sandbox: Callable[[], Sandbox],
        local_handlers: Mapping[str, Handler],
        kept: ChildPool | None = None,
        *,
        runs_pure_tools: bool = True,
    ) -> None:
        """`local_handlers` are this process's. `kept` holds interpreters between batches.

        Unless `runs_pure_tools`, a what-if has this process import and call nothing of the user's.
        """
        self._runs_pure_tools = runs_pure_tools
        self._sandbox, self._local_handlers, self._kept = sandbox, local_handlers, kept
        self._interpreters, self._forks = ChildPool(), ChildPool()
        self._environment = Path.cwd(), tuple(sys.path), frozenset(os.environ.items())
        self._chosen: tuple[Hashable, RerunChild] | None = None

    def __exit__(self, *_: object) -> None:
        self._forks.close()
        if self._kept:
            for key, child in self._interpreters.drain().items():
                self._kept.put(key, child)
        self._interpreters.close()

    def rerun(
        self,
        record: DecisionRecord,
        sources: Sources,
        *,
        what_if: bool,
        may_call_model: bool,
        snapshot: Snapshot | None = None,
        trust: Trust = "import",
    ) -> tuple[Rerun, Ending | None]:
        """Replay a decision or run its what-if: on `snapshot`, or else on today's code."""
        wanted = record.handler, snapshot
        if not (self._chosen and self._chosen[0] == wanted and self._chosen[1].process.is_open):
            if isinstance(child := self._choose(record, snapshot, sources), str):
                return Rerun(record.id, "unreplayable", child), None
            self._chosen = wanted, child
        child = self._chosen[1]
        return child.rerun(
            record,
            sources,
            what_if=what_if,
            may_call_model=may_call_model,
            may_call_tools=self._runs_pure_tools,
            trust=trust,
        )

    def _choose(
        self, record: DecisionRecord, snapshot: Snapshot | None, sources: Sources
    ) -> RerunChild | str:
        """Return a child that has the handler, or the reason why there is none."""
        handler = None if snapshot else self._local_handlers.get(record.handler)
        child = None
        if handler is None or _is_importable(handler):
            child = self._interpreter(record, snapshot, sources, can_fork=handler is not None)
        file = child.loaded.handlers.get(record.handler) if child else None
        if handler and not (file and os.path.realpath(file) == os.path.realpath(file_of(handler))):
            return self._fork(handler)
        assert child
        return child if file else redact(child.loaded.problem) or _why_missing(record.handler)

    def _fork(self, handler: Handler) -> RerunChild:
        child = self._forks.take(handler.path)
        if not (child and child.process.is_open):
            child = RerunChild(processes.fork(handler), forked=True)
        self._forks.put(handler.path, child)
        return child

    def _interpreter(
        self, record: DecisionRecord, snapshot: Snapshot | None, sources: Sources, *, can_fork: bool
    ) -> RerunChild | None:
        """Return a child that has tried to load the handler's module. None if a fork will do."""
        module = record.handler.partition(":")[0]
        key = module, snapshot, can_fork, self._environment
        child = self._interpreters.take(key) or self._reusable(key, can_fork)
        if child is None or (child.loaded.handlers and not child.process.is_open):
            if (child := self._start(can_fork, recorded=snapshot is not None)) is None:
                return None
            if can_fork:  # If it reads memory as it loads, the fork has what it read then.
                child.load(module, snapshot, sys.argv, Sources())
            else:
                child.load(module, snapshot, sys.argv[:1], sources)
        self._interpreters.put(key, child)
        return child

    def _reusable(self, key: Hashable, can_fork: bool) -> RerunChild | None:
        """Take a kept child, unless it is stale, or failed to load and no fork can replace it."""
        child = self._kept.take(key) if self._kept else None
        if child and (child.is_stale() or not (child.loaded.handlers or can_fork)):
            child.process.close()
            return None
        return child

    def _start(self, can_fork: bool, *, recorded: bool) -> RerunChild | None:
        with suppress(MinutebookError, OSError):  # This machine has no sandbox.
            if isinstance(sandbox := self._sandbox(), Bubblewrap):
                child = RerunChild(processes.spawn(sandbox), recorded=recorded)
                if child.has_started():
                    return child
        if can_fork:
            return None
        if (child := RerunChild(processes.spawn(None), recorded=recorded)).has_started():
            return child
        raise MinutebookError(
            f"{sys.executable} does not start a child that can import Minutebook. "
            "Check the installation, and the machine's limits on processes and memory."
        )


def _is_importable(handler: Handler) -> bool:
    """Whether importing its module may give the same handler."""
    module = inspect.unwrap(handler.function).__globals__.get("__name__")
    return "<locals>" not in handler.path and module not in ("__main__", "__mp_main__")


def _why_missing(path: str) -> str:
    module, _, name = path.partition(":")
    outer, nested, _ = name.partition(".<locals>.")
    cause = (
        f"Its handler is defined inside {outer}(), which loading {module} does not call."
        if nested
        else f"Loading {module} does not make {name} a handler: it has been renamed since, or "
        "`decides` is applied to it inside a function or in another module."
    )
    return f"{cause} Use agent.replay() where the handler exists, or define it at the top level."
