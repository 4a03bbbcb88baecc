"""Running decisions again: on their own memory (replay), or on another (what-if and bisect)."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from itertools import islice
from typing import Any

from minutebook.daemon.audit import bisection, comparisons
from minutebook.daemon.audit.bisection import Bisection
from minutebook.daemon.audit.comparisons import ReplayReport, WhatIf
from minutebook.daemon.audit.policy_reruns import PolicyRerunner
from minutebook.daemon.service.decisions.code import stored_snapshot
from minutebook.daemon.service.decisions.handler_reruns import HandlerReruns
from minutebook.daemon.service.decisions.remote_reruns import Answer, Question, RemoteReruns
from minutebook.daemon.session import Session
from minutebook.events.errors import ForbiddenError
from minutebook.events.log import Log
from minutebook.events.redaction import redact
from minutebook.events.types import Event
from minutebook.events.types.acting import RunStarted
from minutebook.events.types.handling import DecisionOpened
from minutebook.memory.decisions import built_in, handlers
from minutebook.memory.decisions.decision import DecisionRecord, DecisionState
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.reruns import Code, Rerun
from minutebook.memory.rulebook import programs
from minutebook.projections import decisions
from minutebook.projections.memory import Memory
from minutebook.workers.isolation.isolator import Isolator

_PAGE, _PAGES_AHEAD = 64, 16
_WITHHELD = "Its record or its code holds a sealed secret, so only an operator is told more."


@dataclass(frozen=True, slots=True)
class RerunOptions:
    code: Code | None = None
    """By default the built-in policy runs as recorded, and a handler as it is today.
    For a server, a handler runs as recorded too."""
    load_handlers: bool = False
    """Whether users' code may run in a child of this process. A server asks a worker."""
    may_call_model: bool = False


def replay(
    session: Session, agent: str, identifier: str | None, options: RerunOptions
) -> ReplayReport:
    """Replay one decision, or all."""
    with _rerunning(session, agent, options) as reruns:
        return comparisons.replay_report(reruns.of(identifier, None))


def whatif(
    session: Session, agent: str, at: int | datetime, identifier: str | None, options: RerunOptions
) -> WhatIf:
    with _rerunning(session, agent, options) as reruns:
        version = reruns.memory.resolve(at)
        return comparisons.what_if(version, reruns.of(identifier, version))


def bisect(
    session: Session, agent: str, identifier: str, good: int | datetime, options: RerunOptions
) -> Bisection:
    """Search between `good` and the decision's own version; or if they are one, the latest."""
    with _rerunning(session, agent, options) as reruns:
        memory = reruns.memory
        own, known = decisions.find(memory.log, identifier).event.version, memory.resolve(good)
        other = memory.version() if known == own else own
        return bisection.bisect(
            lambda at: next(reruns.of(identifier, at)), known, other, reruns.handlers.recalled_at
        )


def answer(
    session: Session, question: Question, isolator: Isolator, loaded: Mapping[str, Handler]
) -> Answer:
    """On a worker, rerun a decision for a server. The session has the role of whoever asked."""
    with session.reading(question.agent) as memory:
        reruns = _Reruns(session, memory, RerunOptions(question.code), isolator, loaded)
        return Answer(
            next(reruns.of(question.decision, question.version)), reruns.handlers.searches
        )


@contextmanager
def _rerunning(session: Session, agent: str, options: RerunOptions) -> Iterator["_Reruns"]:
    with session.reading(agent) as memory:
        isolator = (
            Isolator(lambda: session.facilities.sandbox, handlers.defined)
            if options.load_handlers
            else RemoteReruns(session, memory.agent, options.code or "recorded")
        )
        with isolator:
            yield _Reruns(session, memory, options, isolator)


class _Reruns:
    def __init__(
        self,
        session: Session,
        memory: Memory,
        options: RerunOptions,
        isolator: Isolator | RemoteReruns,
        loaded: Mapping[str, Handler] | None = None,
    ) -> None:
        self._session, self.memory, self._options = session, memory, options
        self._unsealing = replace(session, role="operator")
        self._is_local = isinstance(isolator, Isolator)
        self._loaded = loaded or {}
        self.handlers = HandlerReruns(
            self._call,
            memory.agent.name,
            session.facilities.settings,
            isolator,
            options.code or "current",
            may_call_model=options.may_call_model,
            loaded=loaded,
        )

    def of(self, identifier: str | None, version: int | None) -> Iterator[Rerun]:
        log = self.memory.log
        if identifier is None:
            if log.latest(RunStarted):
                yield from self._policy(version).every()
            with closing(_records(log)) as records:
                yield from (self._handled(record, version) for record in records)
            return
        found = decisions.find(log, identifier)
        if isinstance(found.event, DecisionOpened):
            yield self._handled(decisions.record_of(log, found.holding(found.event)), version)
        else:
            yield self._policy(version).one(found.position)

    def _handled(self, record: DecisionRecord, version: int | None) -> Rerun:
        """A rerun gets its secrets whoever asks. What it says may show them, in any form."""
        rerun = self.handlers.rerun(record, version)
        if self._session.role == "operator" or not self._was_given_secrets(record):
            return rerun
        return Rerun(
            rerun.id,
            rerun.status,
            "" if rerun.identical else _WITHHELD,
            code_changed=rerun.code_changed,
            isolation=rerun.isolation,
            libraries=rerun.libraries,
        )

    def _was_given_secrets(self, record: DecisionRecord) -> bool:
        if record.erased or record.code is None:
            return False
        if built_in.id_of(record.handler):
            return record.sealed
        if self._options.code == "current" and (handler := self._loaded.get(record.handler)):
            today = handler.tracker.snapshot().contents()
            if redact(today) != today:
                return True
        agent = self.memory.agent.name
        return self._is_local and (
            record.sealed or stored_snapshot(self._session, agent, record.id).redacted
        )

    def _call(self, operation: Callable[..., Any], agent: str, /, *args: Any, **kwargs: Any) -> Any:
        if agent != self.memory.agent.name and not self._options.load_handlers:
            raise ForbiddenError(f"A rerun for a server may not read another agent, as {agent!r}.")
        return operation(self._unsealing, agent, *args, **kwargs)

    def _policy(self, version: int | None) -> PolicyRerunner:
        modules = programs.policy() if self._options.code == "current" else None
        return PolicyRerunner(self.memory, self._session.facilities.sandbox, version, modules)


def _records(log: Log) -> Generator[DecisionRecord, None, None]:
    """Yield all the handlers' decisions. A thread reads ahead while the child works."""
    pages = _pages(log)
    with ThreadPoolExecutor(1) as reader:
        ahead = deque(reader.submit(next, pages, None) for _ in range(_PAGES_AHEAD))
        while page := ahead.popleft().result():
            ahead.append(reader.submit(next, pages, None))
            yield from page


def _pages(log: Log) -> Iterator[list[DecisionRecord]]:
    digest = cache(partial(decisions.code_digest, log))
    openings = log.scan(DecisionOpened, last=log.size())
    while page := list(islice(openings, _PAGE)):
        caused = defaultdict(list)
        for record in log.caused_by([opened.position for opened in page], Event):
            caused[record.cause].append(record)
        states = ((opened, DecisionState.of(caused[opened.position])) for opened in page)
        yield [
            decisions.build_record(
                log.agent, opened, digest(decisions.code_position(opened, state)), state
            )
            for opened, state in states
        ]
