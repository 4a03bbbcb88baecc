"""An agent, as a program sees it."""

import logging
from collections.abc import Callable, Coroutine, Iterator
from datetime import datetime
from functools import partial
from typing import Any, Self, TypeVar, overload

from minutebook.daemon.audit import comparisons
from minutebook.daemon.audit.comparisons import Bisection, WhatIf
from minutebook.daemon.audit.handler_reruns import Code, HandlerRerunner
from minutebook.daemon.audit.story import Story
from minutebook.daemon.client.backend import Backend, Local
from minutebook.daemon.client.deciding import AsyncDecider, Decider, sources_at
from minutebook.daemon.service.control import items
from minutebook.daemon.service.decisions import listing, recording
from minutebook.daemon.service.decisions.listing import DecisionView
from minutebook.daemon.service.history import versions
from minutebook.daemon.service.learning import feedback, review
from minutebook.daemon.service.learning.feedback import FeedbackReport
from minutebook.daemon.service.learning.review import ProposalView
from minutebook.daemon.service.schemas import bank
from minutebook.daemon.service.schemas.bank import Graded
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.service.skills import outcomes, routing
from minutebook.daemon.service.skills.outcomes import OutcomeReport
from minutebook.daemon.service.skills.routing import Routed
from minutebook.daemon.session import Session, Settings
from minutebook.events.encoding import Json
from minutebook.events.errors import NotFoundError
from minutebook.memory.decisions import handlers
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.recorder import Hit, Method, Query
from minutebook.memory.decisions.reruns import Rerun
from minutebook.memory.decisions.threads import awaitable
from minutebook.memory.decisions.values import plain
from minutebook.memory.items import NOTE

R = TypeVar("R")

_PAGE = 500
_logger = logging.getLogger(__name__)


class Agent:
    """One agent's memory and decisions. `aio` has the same methods, to be awaited."""

    def __init__(self, backend: Backend, name: str, settings: Settings) -> None:
        self._backend, self._settings = backend, settings
        self.name = name
        self.aio = AsyncAgent(self)

    @classmethod
    def of(cls, session: Session, name: str) -> Self:
        """For Minutebook's own use: a `Session` is not public. Programs call `connect`."""
        return cls(Local(session), name, session.facilities.settings)

    @overload
    def decides(self, function: Callable[..., Coroutine[Any, Any, R]]) -> AsyncDecider[R]: ...  # type: ignore[overload-overlap]
    @overload
    def decides(self, function: Callable[..., R]) -> Decider[R]: ...
    def decides(self, function: Callable[..., Any]) -> AsyncDecider[Any] | Decider[Any]:
        """Record each call of a handler as a decision. Its first argument is a `Recorder`."""
        handler = Handler(self.name, function)
        handlers.define(handler)
        wrapper = AsyncDecider if handler.is_async else Decider
        return wrapper(self._backend, self._settings, handler)

    def remember(
        self,
        /,
        name: str,
        text: str,
        *,
        kind: str = NOTE,
        subject: str | None = None,
        initial: bool = False,
    ) -> int:
        """Add an item to memory, or rewrite the one of that name. Return the version in force.

        With `initial`, do nothing if memory has ever held it. So a program can give its starting
        notes at every start, and overwrite no lesson and undo no rollback.
        """
        if handlers.is_loading():
            return 0
        report = self._backend.call(
            items.remember, self.name, name, text, kind=kind, subject=subject, initial=initial
        )
        if report.state == "waiting":
            _logger.warning("The item is not in memory yet: it waits for approval.")
        return report.version

    def recall(
        self,
        /,
        query: str,
        k: int = 5,
        *,
        kind: str | None = None,
        subject: str | None = None,
        at: int | datetime | None = None,
        by: Method = "text",
    ) -> list[Hit]:
        """Search memory, outside any decision. Nothing is recorded."""
        asked = Query(query, k, kind, by)
        return self._backend.call(dispatch.search, self.name, asked, subject, at).hits

    def feedback(
        self, /, decision: str, score: float, note: str = "", *, expected: object = None
    ) -> FeedbackReport:
        """Score a decision from 0 to 1, however much later. Under 0.5, the agent learns from it."""
        handlers.stop_loading()
        right: Json = plain(expected, "The expected result")
        return self._backend.call(feedback.give, self.name, decision, score, note, right)

    def route(self, /, query: str, *, k: int = 3, subject: str | None = None) -> Routed:
        """The skill that the router chooses for a task, or None where none fits."""
        return self._backend.call(routing.route, self.name, query, k=k, subject=subject)

    def report_outcome(
        self,
        /,
        query: str,
        skill: str | None,
        success: bool,
        *,
        note: str = "",
        expected: str | None = None,
        decision: str | None = None,
        subject: str | None = None,
    ) -> OutcomeReport:
        """Say how a skill did on a task. The router and the library learn from it."""
        handlers.stop_loading()
        return self._backend.call(
            outcomes.report,
            self.name,
            query,
            skill,
            success,
            note=note,
            expected=expected,
            decision=decision,
            subject=subject,
        )

    def configure_bank(self, /, domain: str) -> None:
        """Set the schema bank's domain, from TOML."""
        if not handlers.is_loading():
            self._backend.call(bank.configure, self.name, domain)

    def report_answer(
        self,
        /,
        decision: str,
        answer: str,
        *,
        expected: str | None = None,
        success: bool | None = None,
        solution: str = "",
        note: str = "",
    ) -> Graded:
        """Say how a decision that searched the schema bank came out."""
        handlers.stop_loading()
        return self._backend.call(
            bank.report,
            self.name,
            decision,
            answer,
            expected=expected,
            success=success,
            solution=solution,
            note=note,
        )

    def learn(self, /) -> list[ProposalView]:
        """Wait until all bad feedback has been reflected on. Return the proposals that came."""
        handlers.stop_loading()
        return self._backend.call(feedback.learn, self.name).proposals

    def propose(
        self, /, name: str, text: str, *, subject: str | None = None, reasoning: str = ""
    ) -> ProposalView:
        """Send a note through the gate, and wait for the verdict."""
        handlers.stop_loading()
        return self._backend.call(
            review.propose_item, self.name, name, text, subject=subject, reasoning=reasoning
        )

    def proposals(self, /) -> list[ProposalView]:
        """The proposals that wait for a person."""
        return self._backend.call(review.proposals, self.name).proposals

    def approve(self, /, proposal: str, reason: str = "") -> ProposalView:
        """Adopt a proposal that waits, unless memory or the evidence has overtaken it."""
        handlers.stop_loading()
        return self._backend.call(review.approve, self.name, proposal, reason)

    def reject(self, /, proposal: str, reason: str = "") -> ProposalView:
        """Refuse a proposal that waits."""
        handlers.stop_loading()
        return self._backend.call(review.reject, self.name, proposal, reason)

    def why(self, /, decision: str) -> Story:
        """What a decision saw, recalled and did, and how each item came to be in memory."""
        return self._backend.call(listing.why, self.name, decision)

    def replay(self, /, decision: str, *, code: Code = "current") -> Rerun:
        """Run the handler again on the record alone. No model, tool or effect is called."""
        return self._rerunner(code, may_call_model=False)(decision, None)

    def whatif(
        self, /, at: int | datetime, decision: str | None = None, *, call_model: bool = False
    ) -> WhatIf:
        """Rerun one of the handlers' decisions, or all, on another version. No effect is made."""
        version = self._version(at)
        rerun = self._rerunner("current", may_call_model=call_model)
        chosen = [decision] if decision else self._handled()
        return comparisons.what_if(version, (rerun(one, version) for one in chosen))

    def bisect(
        self, /, decision: str, good: int | datetime, *, call_model: bool = False
    ) -> Bisection:
        """Find the version, after `good`, at which a decision's result changed."""
        known = self._version(good)
        own = self._backend.call(recording.decision_record, self.name, decision).version
        rerun = partial(self._rerunner("current", may_call_model=call_model), decision)
        return comparisons.bisect(rerun, known, self._version(None) if known == own else own)

    def _version(self, at: int | datetime | None) -> int:
        return self._backend.call(versions.version_at, self.name, at).version

    def _handled(self) -> Iterator[str]:
        """The ids of the handlers' decisions, oldest first."""
        after = None
        while page := self._backend.call(
            listing.decisions, self.name, after=after, limit=_PAGE
        ).decisions:
            yield from (view.id for view in page if self._is_handled(view))
            after = page[-1].id

    def _is_handled(self, view: DecisionView) -> bool:
        if not view.erased:
            return view.handler is not None
        try:  # Erasure takes the handler's name, but only a handler's decision has a record.
            self._backend.call(recording.decision_record, self.name, view.id)
        except NotFoundError:
            return False
        return True

    def _rerunner(self, code: Code, *, may_call_model: bool) -> Callable[[str, int | None], Rerun]:
        handlers.stop_loading()
        backend, name = self._backend, self.name
        rerunner = HandlerRerunner(
            stored_source=lambda record: backend.call(recording.stored_code, name, record.id),
            sources=partial(sources_at, backend, name, self._settings),
            code=code,
            may_call_model=may_call_model,
        )
        return lambda decision, version: rerunner.rerun(
            backend.call(recording.decision_record, name, decision), version
        )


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
