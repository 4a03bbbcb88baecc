"""The step before a lesson on a conversation that went badly: finding the turn at fault."""

from dataclasses import dataclass

from minutebook.events.records import Record
from minutebook.events.types.handling import ConversationScored
from minutebook.memory.conversations.tracing import Trace
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.projections import conversations, counterexamples, decisions, feedback
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.learning import Context, Draft, Round, registry


@dataclass(frozen=True)
class TraceContext(Context):
    scored: Record[ConversationScored]
    turns: list[DecisionRecord]


def context(round_: Round, memory: Memory) -> TraceContext | Draft | None:
    """Take the oldest conversation in the queue. Its turn joins the queue for a later lesson."""
    waiting = memory.log.many(round_.pending, ConversationScored, facts_only=True)
    if not waiting:
        return None
    scored = memory.log.get(waiting[0].position, ConversationScored)
    turns, sources = conversations.turns(memory.log, scored.cause or 0)
    if not turns:
        return Draft("The conversation has been erased.", evidence=[scored.position])
    return TraceContext([scored.position], {scored.position, *sources}, scored, turns)


def record(tx: Transaction, context: TraceContext, trace: Trace, reflection: int) -> None:
    """Give the conversation's score to the turn at fault, unless it has been scored again."""
    if trace.decision is None or counterexamples.invalid(tx, [context.scored.position]):
        return
    turn = decisions.record_of(tx.log, decisions.find_handled(tx.log, trace.decision))
    if given := feedback.pass_on(tx, context.scored, turn, trace.reasoning, reflection):
        counterexamples.record(tx, given.position, turn.version, given.event.note, [registry.NOTES])
