"""The learner of notes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from minutebook.memory.conversations.tracing import Trace, trace
from minutebook.memory.decisions.decision import Feedback
from minutebook.memory.feedback.reflection import Brief, reflect
from minutebook.memory.items import NOTE
from minutebook.memory.model import Model
from minutebook.memory.replies import ReplyError
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.learning import Draft, Gate, Learner, Round, registry
from minutebook.workers.learning.quotation import QuotationGate
from minutebook.workers.learning.reruns import RerunGate
from minutebook.workers.notes import tidying, tracing
from minutebook.workers.notes.context import NoteContext, gather
from minutebook.workers.notes.tracing import TraceContext


@dataclass(frozen=True)
class NoteLearner(Learner[NoteContext | TraceContext]):
    name: ClassVar[str] = registry.NOTES
    kind: ClassVar[str] = NOTE

    tidies: bool = True

    def context(self, round_: Round, memory: Memory) -> NoteContext | TraceContext | Draft | None:
        if round_.pending:
            return tracing.context(round_, memory) or gather(round_, memory)
        return tidying.context(round_, memory) if self.tidies else None

    def propose(self, round_: Round, context: NoteContext | TraceContext, model: Model) -> Draft:
        if isinstance(context, TraceContext):
            return trace(model, context.turns, Feedback.of(context.scored.event))
        if context.retirement:
            return context.retirement
        brief = context.brief
        if brief.alike:
            return replace(_reconcile(model, brief), attribution=None, blamed=brief.alike)
        draft = reflect(model, brief)
        # The search for its failures' inputs may have missed a note that the draft repeats.
        found = {r.position: r for item in draft.write for r in tidying.similar(round_, item)}
        shown = {revision.position for revision in brief.items}
        if missed := [revision for position, revision in found.items() if position not in shown]:
            again = replace(brief, items=[*brief.items, *missed])
            return reflect(model, again, [revision.position for revision in missed])
        return draft

    def compile(
        self,
        tx: Transaction,
        round_: Round,
        context: NoteContext | TraceContext,
        draft: Draft,
        reflection: int,
    ) -> bool:
        if isinstance(context, TraceContext) and isinstance(draft, Trace):
            tracing.record(tx, context, draft, reflection)
        return False

    def gates(self) -> Sequence[Gate]:
        return [QuotationGate(), RerunGate()]


def _reconcile(model: Model, brief: Brief) -> Draft:
    """Ask the model about two similar notes. A bad reply is not retried, even later."""
    try:
        return reflect(model, brief)
    except ReplyError as error:
        return Draft(f"The reply could not be used: {error}")
