"""The client's `Agent`, through which a program uses one agent's memory and decisions."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Literal, Self, TypeVar, cast, overload

from minutebook.daemon.client import about, unrecorded
from minutebook.daemon.client.about import About
from minutebook.daemon.client.auditing import Auditing
from minutebook.daemon.client.backend import Backend, Local
from minutebook.daemon.client.binding import BoundHandler
from minutebook.daemon.client.deciding import AsyncDecider, Decider, StreamingDecider, decider
from minutebook.daemon.client.learning import Learning
from minutebook.daemon.client.operating import Operating
from minutebook.daemon.client.sources import warn_if_waiting
from minutebook.daemon.client.streaming import AsyncStreamingDecision, StreamingDecision
from minutebook.daemon.service.control import items as writing
from minutebook.daemon.service.control.items import Remembered
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.session import Session, Settings
from minutebook.events.errors import MinutebookError
from minutebook.events.names import Subject, normal_or_none
from minutebook.memory.conversations import responding
from minutebook.memory.decisions import handlers, recorder
from minutebook.memory.decisions.handlers import Files, Handler
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Hit, Method, Query
from minutebook.memory.decisions.tapes.base import performing
from minutebook.memory.decisions.threads import awaitable, bound
from minutebook.memory.items import NOTE

R = TypeVar("R")


class Agent(Learning, Auditing, Operating):
    """One agent's memory and decisions. `aio` has the same methods, to be awaited."""

    def __init__(self, backend: Backend, name: str, settings: Settings) -> None:
        super().__init__(backend, name, settings)
        self.aio = AsyncAgent(self)

    @classmethod
    def of(cls, session: Session, name: str) -> Self:
        """For Minutebook's own use: a `Session` is not public. Programs call `connect`."""
        return cls(Local(session), name, session.facilities.settings)

    @overload
    def decides(  # type: ignore[overload-overlap]
        self, function: Callable[..., Coroutine[Any, Any, R]], *, files: Files = ()
    ) -> AsyncDecider[R]: ...
    @overload
    def decides(  # type: ignore[overload-overlap]
        self, function: Callable[..., AsyncIterator[R]], *, files: Files = ()
    ) -> StreamingDecider[AsyncStreamingDecision[R]]: ...
    @overload
    def decides(  # type: ignore[overload-overlap]
        self, function: Callable[..., Iterator[R]], *, files: Files = ()
    ) -> StreamingDecider[StreamingDecision[R]]: ...
    @overload
    def decides(self, function: Callable[..., R], *, files: Files = ()) -> Decider[R]: ...
    @overload
    def decides(self, *, files: Files = ()) -> Callable[[Callable[..., Any]], Any]: ...
    def decides(self, function: Callable[..., Any] | None = None, *, files: Files = ()) -> Any:
        """Record each call of a handler as a decision. Its first argument is a `Recorder`.

        `files` are prompts and the like that it reads. They are stored with its code.
        """
        if function is None:
            return partial(self.decides, files=files)
        handler = Handler(self.name, function, files)
        handlers.define(handler)
        return decider(BoundHandler(self._backend, self._settings, handler))

    def wrap(self, client: R) -> R:
        """Return a copy of an OpenAI or Anthropic client whose calls recall and are recorded.

        Outside a handler each call is a decision, and inside one it is a step of that.
        """
        from minutebook.daemon.client.providers import wrapping  # It imports httpx.

        return wrapping.wrap(client, self.name, lambda: self._responder)

    @contextmanager
    def about(
        self, subject: Subject | None = None, conversation: Subject | None = None
    ) -> Iterator[About]:
        """Give the decisions made in this block a subject, a conversation or both."""
        outer, subject = about.current(self.name), normal_or_none(subject)
        same = subject in (None, outer.subject)
        conversation = normal_or_none(conversation) or (outer.conversation if same else None)
        within = outer.within if subject is None else recorder.current()
        block = About(outer.subject if subject is None else subject, conversation, within)
        try:
            with bound(about.blocks, about.blocks.get({}) | {self.name: block}):
                yield block
        finally:
            outer.decisions.extend(block.decisions)

    @overload
    def remember(
        self,
        /,
        name: str,
        text: str,
        *,
        kind: str = ...,
        subject: Subject | None = ...,
        initial: bool = ...,
    ) -> int: ...

    @overload
    def remember(
        self,
        /,
        name: str,
        text: str,
        *,
        kind: str = ...,
        subject: Subject | None = ...,
        initial: bool = ...,
        report: Literal[True],
    ) -> Remembered: ...

    def remember(
        self,
        /,
        name: str,
        text: str,
        *,
        kind: str = NOTE,
        subject: Subject | None = None,
        initial: bool = False,
        report: bool = False,
    ) -> int | Remembered:
        """Add an item to memory, or rewrite the one of that name. Return the version in force.

        With `initial`, do nothing if memory has ever held it. So a program can give its starting
        notes at every start, and overwrite no lesson and undo no rollback.

        With `report`, return its `version`, its `state` and the items that it `resembles`.
        """
        if handlers.is_loading():
            return Remembered(0, kind, name, changed=False) if report else 0
        if report and recorder.current():
            raise MinutebookError("A handler's `remember` makes no report. Leave `report` out.")
        subject = normal_or_none(subject)
        if d := self._own_recorder():
            step = d.steps.write(name, text, kind, subject, initial=initial)
            version = d.play_unless_untyped(step)
            if not unrecorded.rerunning():
                return int(version)
        if d := unrecorded.rerunning():
            return cast(int, unrecorded.result(d, "remember"))
        written = self._call(
            writing.remember,
            name,
            text,
            kind=kind,
            subject=subject,
            initial=initial,
            as_agent=bool(recorder.current() or performing.get()),  # In a handler, or its tool.
            compare=report,
        )
        return written if report else warn_if_waiting(written).version

    def recall(
        self,
        /,
        query: str,
        k: int = 5,
        *,
        kind: str | None = None,
        subject: Subject | None = None,
        at: int | datetime | None = None,
        by: Method = "text",
    ) -> list[Hit]:
        """Search memory. Only inside a handler is this recorded."""
        asked, subject = Query(query, k, kind, by), normal_or_none(subject)
        if d := self._own_recorder():
            return d.play_unless_untyped(d.steps.search(asked, subject, at))
        return self._call(dispatch.search, asked, subject, at).hits

    @cached_property
    def _responder(self) -> BoundHandler:
        return BoundHandler(self._backend, self._settings, responding.handler(self.name))

    def _own_recorder(self) -> Recorder | None:
        """Return the calling handler's recorder, if the handler decides for this agent."""
        d = recorder.current()
        return d if d and d.agent == self.name else None


class AsyncAgent:
    """An `Agent` whose methods are awaited."""

    def __init__(self, agent: Agent) -> None:
        self.blocking = agent

    remember = awaitable(Agent.remember)
    recall = awaitable(Agent.recall)
    feedback = awaitable(Agent.feedback)
    route = awaitable(Agent.route)
    report_outcome = awaitable(Agent.report_outcome)
    configure_bank = awaitable(Agent.configure_bank)
    report_answer = awaitable(Agent.report_answer)
    learn = awaitable(Agent.learn)
    propose = awaitable(Agent.propose)
    proposals = awaitable(Agent.proposals)
    approve = awaitable(Agent.approve)
    reject = awaitable(Agent.reject)
    why = awaitable(Agent.why)
    replay = awaitable(Agent.replay)
    whatif = awaitable(Agent.whatif)
    bisect = awaitable(Agent.bisect)
    decisions = awaitable(Agent.decisions)
    items = awaitable(Agent.items)
    retire = awaitable(Agent.retire)
    erase = awaitable(Agent.erase)
    rollback = awaitable(Agent.rollback)
    revert = awaitable(Agent.revert)
    promote = awaitable(Agent.promote)
