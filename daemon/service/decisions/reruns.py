"""Running decisions again: on their own memory (replay), or on another (what-if and bisect)."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from operator import attrgetter
from typing import Any

from minutebook.daemon.audit import bisection, comparisons
from minutebook.daemon.audit.bisection import Bisection
from minutebook.daemon.audit.comparisons import ReplayReport, WhatIf
from minutebook.daemon.audit.policy_reruns import PolicyRerunner
from minutebook.daemon.service.decisions.code import stored_snapshot
from minutebook.daemon.service.decisions.handler_reruns import (
    Answer,
    HandlerReruns,
    RerunContext,
    Rerunner,
)
from minutebook.daemon.service.decisions.remote_reruns import Question, RemoteRerunner
from minutebook.daemon.service.decisions.rerunners import (
    BuiltInRerunner,
    ChildRerunner,
    TrustedRerunner,
)
from minutebook.daemon.session import Role, Session
from minutebook.events.batches import batched
from minutebook.events.errors import ForbiddenError
from minutebook.events.log import Log
from minutebook.events.redaction import redact
from minutebook.events.types import Event
from minutebook.events.types.acting import RunStarted
from minutebook.events.types.handling import DecisionOpened
from minutebook.memory.decisions import handlers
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
    """Search from `good` to the decision's own version, or to the latest if those are the same."""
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
    context = _context(session, question.agent, RerunOptions(question.code))

    def has_secrets(record: DecisionRecord) -> bool:
        handler = loaded.get(record.handler) if question.code == "current" else None
        today = handler.tracker.snapshot().contents() if handler else {}
        return redact(today) != today or _has_secrets(session, question.agent, record)

    with session.reading(question.agent) as memory:
        trusted = TrustedRerunner(context, isolator, question.code, loaded)
        users = _Withholding(trusted, session.role, has_secrets)
        reruns = _Reruns(session, memory, question.code, context, users)
        rerun = next(reruns.of(question.decision, question.version))
        return Answer(rerun, reruns.handlers.searches)


@contextmanager
def _rerunning(session: Session, agent: str, options: RerunOptions) -> Iterator["_Reruns"]:
    with session.reading(agent) as memory, ExitStack() as stack:
        context = _context(session, memory.agent.name, options)
        users: Rerunner
        if options.load_handlers:
            isolator = Isolator(lambda: session.facilities.sandbox, handlers.defined)
            child = ChildRerunner(context, stack.enter_context(isolator), options.code or "current")
            users = _Withholding(child, session.role, partial(_has_secrets, session, agent))
        else:  # The worker withholds secrets itself.
            remote = RemoteRerunner(session, memory.agent, options.code or "recorded")
            users = stack.enter_context(remote)
        yield _Reruns(session, memory, options.code, context, users)


def _context(session: Session, agent: str, options: RerunOptions) -> RerunContext:
    """A rerun reads as an operator, since it needs its secrets whoever asks."""
    operator = replace(session, role="operator")

    def call(operation: Callable[..., Any], name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name != agent and not options.load_handlers:
            raise ForbiddenError(f"A rerun for a server may not read another agent, as {name!r}.")
        return operation(operator, name, *args, **kwargs)

    return RerunContext(call, agent, session.facilities.settings, options.may_call_model)


def _has_secrets(session: Session, agent: str, record: DecisionRecord) -> bool:
    """Whether a decision's record or its stored code holds a sealed secret."""
    return record.sealed or stored_snapshot(session, agent, record.id).redacted


@dataclass(frozen=True, slots=True)
class _Withholding:
    """Shows only an operator the details of a rerun that had secrets, since they may reveal one."""

    rerunner: Rerunner
    role: Role
    has_secrets: Callable[[DecisionRecord], bool]

    def rerun(self, record: DecisionRecord, version: int | None) -> Answer:
        answer = self.rerunner.rerun(record, version)
        if self.role == "operator" or not self.has_secrets(record):
            return answer
        rerun = answer.rerun
        outline = Rerun(
            rerun.id,
            rerun.status,
            "" if rerun.identical else _WITHHELD,
            code_changed=rerun.code_changed,
            isolation=rerun.isolation,
            libraries=rerun.libraries,
        )
        return replace(answer, rerun=outline)


class _Reruns:
    """Reruns an agent's decisions, whether a handler or the rulebook's policy made them."""

    def __init__(
        self,
        session: Session,
        memory: Memory,
        code: Code | None,
        context: RerunContext,
        users: Rerunner,
    ) -> None:
        self._session, self.memory, self._code = session, memory, code
        built_ins = _Withholding(BuiltInRerunner(context), session.role, attrgetter("sealed"))
        self.handlers = HandlerReruns(context, built_ins, users)

    def of(self, identifier: str | None, version: int | None) -> Iterator[Rerun]:
        """Rerun one decision, or all. With no version, each is replayed on its own."""
        log = self.memory.log
        if identifier is None:
            if log.latest(RunStarted):
                yield from self._policy(version).every()
            with closing(_records(log)) as records:
                yield from (self.handlers.rerun(record, version) for record in records)
            return
        found = decisions.find(log, identifier)
        if isinstance(found.event, DecisionOpened):
            yield self.handlers.rerun(decisions.record_of(log, found.holding(found.event)), version)
        else:
            yield self._policy(version).one(found.position)

    def _policy(self, version: int | None) -> PolicyRerunner:
        modules = programs.policy() if self._code == "current" else None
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
    for page in batched(openings, _PAGE):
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
