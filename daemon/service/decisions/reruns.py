"""Running decisions again: on their own memory (replay), or on another (what-if and bisect)."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.audit import comparisons
from minutebook.daemon.audit.comparisons import Bisection, ReplayReport, WhatIf
from minutebook.daemon.audit.handler_reruns import Code, HandlerRerunner
from minutebook.daemon.audit.policy_reruns import PolicyRerunner
from minutebook.daemon.service.decisions import code
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.session import Session
from minutebook.events.types.acting import RunStarted
from minutebook.events.types.handling import DecisionOpened
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import BUILT_IN
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.rulebook import programs
from minutebook.projections import decisions
from minutebook.projections.memory import Memory


@dataclass(frozen=True, slots=True)
class RerunOptions:
    code: Code | None = None
    """By default the built-in policy runs as recorded, and a handler as it is today."""
    load_handlers: bool = False
    """Whether this process may import users' code. A server never does."""
    may_call_model: bool = False


def replay(
    session: Session, agent: str, identifier: str | None, options: RerunOptions
) -> ReplayReport:
    """Replay one decision, or all."""
    with session.reading(agent) as memory:
        return comparisons.replay_report(_Reruns(session, memory, options).of(identifier, None))


def whatif(
    session: Session, agent: str, at: int | datetime, identifier: str | None, options: RerunOptions
) -> WhatIf:
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        return comparisons.what_if(
            version, _Reruns(session, memory, options).of(identifier, version)
        )


def bisect(
    session: Session, agent: str, identifier: str, good: int | datetime, options: RerunOptions
) -> Bisection:
    """Search between `good` and the decision's own version; or if they are one, the latest."""
    with session.reading(agent) as memory:
        own = decisions.find(memory.log, identifier).event.version
        known, reruns = memory.resolve(good), _Reruns(session, memory, options)
        other = memory.version() if known == own else own
        return comparisons.bisect(
            lambda version: next(reruns.of(identifier, version)), known, other
        )


class _Reruns:
    def __init__(self, session: Session, memory: Memory, options: RerunOptions) -> None:
        self._session, self._memory, self._options = session, memory, options
        self._handlers = HandlerRerunner(
            stored_source=lambda record: code.stored_code(session, memory.agent.name, record.id),
            sources=self._sources,
            code=(options.code or "current") if options.load_handlers else None,
            may_call_model=options.may_call_model,
        )

    def of(self, identifier: str | None, version: int | None) -> Iterator[Rerun]:
        log = self._memory.log
        if identifier is None:
            if log.latest(RunStarted):
                yield from self._policy(version).every()
            for opened in log.scan(DecisionOpened, last=log.size()):
                yield self._handlers.rerun(decisions.record_of(log, opened), version)
            return
        found = decisions.find(log, identifier)
        if isinstance(found.event, DecisionOpened):
            yield self._handlers.rerun(
                decisions.record_of(log, found.holding(found.event)), version
            )
        else:
            yield self._policy(version).one(found.position)

    def _policy(self, version: int | None) -> PolicyRerunner:
        modules = programs.policy() if self._options.code == "current" else None
        return PolicyRerunner(self._memory, self._session.facilities.sandbox, version, modules)

    def _sources(self, record: DecisionRecord, version: int) -> LiveSources:
        session, agent = self._session, self._memory.agent.name
        return LiveSources(
            session.facilities.settings,
            lambda query: dispatch.search(session, agent, query, record.subject, version).hits,
            built_in=record.handler in BUILT_IN,
        )
