"""The methods of `Agent` that give feedback, and that make and review proposals."""

from typing import TYPE_CHECKING, cast

from minutebook.daemon.client import unrecorded
from minutebook.daemon.client.calling import Calling
from minutebook.daemon.service.learning import (
    conversation_scores,
    feedback,
    lessons,
    proposing,
    review,
)
from minutebook.daemon.service.learning.feedback import FeedbackReport
from minutebook.daemon.service.learning.review import ProposalView
from minutebook.daemon.service.skills import outcomes, routing
from minutebook.daemon.service.skills.outcomes import OutcomeReport
from minutebook.daemon.service.skills.routing import Routed
from minutebook.events.encoding import Json
from minutebook.events.errors import ForbiddenError, MinutebookError
from minutebook.events.names import Subject, normal_or_none
from minutebook.memory.decisions import handlers, recorder
from minutebook.memory.decisions.sources import Query
from minutebook.memory.decisions.values import plain

if TYPE_CHECKING:
    from minutebook.daemon.service.schemas.bank import Graded


class Learning(Calling):
    def feedback(
        self,
        /,
        decision: str | None = None,
        score: float | None = None,
        note: str = "",
        *,
        conversation: Subject | None = None,
        subject: Subject | None = None,
        expected: object = None,
        reviewer: bool = False,
    ) -> FeedbackReport:
        """Score a decision or a conversation from 0 to 1. Under 0.5, the agent learns from it.

        It is a customer's score, unless an operator says `reviewer=True`. `subject` tells apart
        conversations of the same name.
        """
        handlers.stop_loading()
        if score is None or (decision is None) == (conversation is None):
            raise MinutebookError("Give a score, and either a decision or a conversation.")
        if reviewer and recorder.current():
            raise ForbiddenError("A handler has an agent's rights. Only an operator is a reviewer.")
        right: Json = plain(expected, "The expected result")
        if decision is not None:
            return self._call(feedback.give, decision, score, note, right, reviewer=reviewer)
        return self._call(
            conversation_scores.give,
            str(conversation),
            score,
            note,
            right,
            subject=normal_or_none(subject),
            reviewer=reviewer,
        )

    def route(self, /, query: str, *, k: int = 3, subject: Subject | None = None) -> Routed:
        """The skill that the router chooses for a task, or None where none fits."""
        subject = normal_or_none(subject)
        if (d := unrecorded.rerunning()) and d.record and d.agent == self.name:
            hits = list(d.sources.search(Query(query, k, by="router"), subject, None))
            return Routed(d.record.version, hits[0].name if hits else None, hits, [])
        return self._call(routing.route, query, k=k, subject=subject)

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
        subject: Subject | None = None,
    ) -> OutcomeReport:
        """Say how a skill did on a task. The router and the library learn from it."""
        handlers.stop_loading()
        return self._call(
            outcomes.report,
            query,
            skill,
            success,
            note=note,
            expected=expected,
            decision=decision,
            subject=normal_or_none(subject),
        )

    def configure_bank(self, /, domain: str) -> None:
        """Set the schema bank's domain, from TOML."""
        from minutebook.daemon.service.schemas import bank  # It is slow to import.

        if not handlers.is_loading():
            self._call(bank.configure, domain)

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
    ) -> "Graded":
        """Say how a decision that searched the schema bank came out."""
        from minutebook.daemon.service.schemas import bank

        handlers.stop_loading()
        return self._call(
            bank.report,
            decision,
            answer,
            expected=expected,
            success=success,
            solution=solution,
            note=note,
        )

    def learn(self, /, *, tools: bool = False) -> list[ProposalView]:
        """Wait until all bad feedback has been reflected on. Return the proposals that came.

        With `tools`, also learn a rulebook from the tool calls on record.
        """
        handlers.stop_loading()
        if d := unrecorded.rerunning():
            return cast(list[ProposalView], unrecorded.result(d, "learn"))
        return self._call(lessons.learn, tools=tools).proposals

    def propose(
        self, /, name: str, text: str, *, subject: Subject | None = None, reasoning: str = ""
    ) -> ProposalView:
        """Send a note through the gate, and wait for the verdict."""
        handlers.stop_loading()
        subject = normal_or_none(subject)
        return self._call(proposing.propose_item, name, text, subject=subject, reasoning=reasoning)

    def proposals(self, /) -> list[ProposalView]:
        """The proposals that wait for a person."""
        return self._call(review.proposals).proposals

    def approve(self, /, proposal: str, reason: str = "") -> ProposalView:
        """Adopt a proposal that waits, unless memory or the evidence has overtaken it."""
        handlers.stop_loading()
        return self._call(review.approve, proposal, reason)

    def reject(self, /, proposal: str, reason: str = "") -> ProposalView:
        """Refuse a proposal that waits."""
        handlers.stop_loading()
        return self._call(review.reject, proposal, reason)
