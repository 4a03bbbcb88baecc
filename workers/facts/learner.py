"""Keeps what customers say of themselves. Its queue holds the turns that it has yet to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from minutebook.events.records import Record
from minutebook.events.types.handling import DecisionOpened
from minutebook.memory.conversations import facts
from minutebook.memory.conversations.facts import Statement
from minutebook.memory.items import NOTE, Revision
from minutebook.memory.model import Model
from minutebook.projections import conversations, decisions, personal
from minutebook.projections.memory import Memory
from minutebook.workers.learning import (
    Candidate,
    Context,
    Draft,
    Gate,
    Learner,
    Round,
    Verdict,
    registry,
)

OWN_WORDS = "own words"

_MAX_TURNS, _MAX_SEARCHED = 20, 200
_MAX_GENERAL = 1000
"""How many of the latest general items a fact is compared with."""


@dataclass(frozen=True)
class FactContext(Context):
    subject: str
    said: Sequence[Statement]
    known: Sequence[Revision]


@dataclass(frozen=True)
class FactLearner(Learner[FactContext]):
    name: ClassVar[str] = registry.FACTS
    kind: ClassVar[str] = NOTE
    can_rebase: ClassVar[bool] = False

    def context(self, round_: Round, memory: Memory) -> FactContext | Draft | None:
        """Take the waiting turns of the oldest conversation."""
        waiting = memory.log.many(round_.pending[:_MAX_SEARCHED], DecisionOpened, facts_only=True)
        if not waiting:
            return None
        start = conversations.start_of(waiting[0])
        chosen = [one.position for one in waiting if conversations.start_of(one) == start]
        turns = memory.log.many(chosen[:_MAX_TURNS], DecisionOpened)
        evidence, said = [turn.position for turn in turns], [*filter(None, map(_said, turns))]
        if not (said and (subject := turns[0].event.subject)):
            return Draft("The customer said nothing that is still on record.", evidence=evidence)
        known = personal.items(memory, round_.base, subject)
        sources = {*evidence, *(revision.position for revision in known)}
        return FactContext(evidence, sources, subject, said, known)

    def propose(self, round_: Round, context: FactContext, model: Model) -> Draft:
        refusals = [rejection.reason for rejection in round_.rejections]
        return facts.choose(model, context.subject, context.said, context.known, refusals)

    def gates(self) -> Sequence[Gate]:
        return [OwnWordsGate()]


class OwnWordsGate(Gate):
    """Each fact must be whole sentences that its own subject said in a recorded turn."""

    def check(self, candidate: Candidate) -> Verdict:
        sources = tuple(revision.position for revision in candidate.written)
        with candidate.work.reading() as memory:
            for revision in candidate.written:
                if fault := _fault(memory, revision):
                    reason = f"The fact {revision.item.name!r} {fault}."
                    return Verdict(OWN_WORDS, False, reason, sources=sources)
        return Verdict(OWN_WORDS, True, "Each fact is in the customer's own words.")


def _fault(memory: Memory, revision: Revision) -> str | None:
    item = revision.item
    quoted = decisions.positions_of(facts.quoted_turn(item.data) or "")
    turns = [t for t in memory.log.many(quoted, DecisionOpened) if t.event.subject == item.subject]
    if not (turns and item.subject):
        return "names none of this customer's turns"
    # The agent's code may have searched memory itself, and pasted the hits into the message.
    version = turns[0].event.version
    general = memory.log.unerased(memory.held_after(version, 0), general=True)[-_MAX_GENERAL:]
    held = [*personal.items(memory, version, item.subject), *memory.written(general)]
    return facts.fault(item, _said(turns[0]), [one.item.text for one in held])


def _said(turn: Record[DecisionOpened]) -> Statement | None:
    identifier, opened = decisions.decision_id(turn.position), turn.event
    imported = opened.via == "import"
    return facts.statement(identifier, opened.handler, opened.input, imported=imported)
