"""The quotation gate: a general item may not quote what only one subject's record holds."""

from collections.abc import Hashable
from itertools import islice

from minutebook.memory.gates import Verdict
from minutebook.projections import feedback, proposals
from minutebook.projections.erasure import identifiers
from minutebook.projections.feedback import ScoredDecision
from minutebook.workers.learning.protocols import Candidate, Gate
from minutebook.workers.learning.reruns.gate import RERUN

QUOTATION = "quotation"

_COMPARED = 200
"""So many of the latest scored decisions are searched, besides the proposal's evidence."""


class QuotationGate(Gate):
    """It looks for what erasure does: names, e-mail and street addresses, and reference numbers."""

    def check(self, candidate: Candidate) -> Verdict | None:
        general = [revision for revision in candidate.written if revision.item.subject is None]
        text = identifiers.text_of([[one.item.name, one.item.text] for one in general])
        with candidate.work.reading() as memory:
            if not general or RERUN in proposals.verdicts_on(memory, candidate.proposal.position):
                return None  # It came through this gate on its way to that one.
            latest = (given.position for given in islice(feedback.standing(memory.log), _COMPARED))
            scored = feedback.scored(memory.log, {*latest, *candidate.proposal.event.evidence})
        old = identifiers.text_of([revision.item.text for revision in candidate.replaced])
        records = [(decision, _own_text(decision)) for decision in scored]
        for pattern in (identifier.pattern() for identifier in identifiers.found_in(text)):
            holders = [decision for decision, own in records if pattern.search(own)]
            if len(set(map(_owner, holders))) == 1 and not pattern.search(old):
                return _refusal(holders[0], "a name, address or number that only one record holds")
        for decision in scored:
            subject = decision.record.subject
            if subject and identifiers.name_pattern(subject, on_record=True).search(text):
                return _refusal(decision, "a subject's name")
        return None


def _own_text(decision: ScoredDecision) -> str:
    """Return a decision's input and tool calls, and its subject's own feedback."""
    record, given = decision.record, decision.feedback
    calls = [[c.request, c.reply] for c in record.calls if c.sort in ("tool", "effect")]
    note = given.note if record.subject and not given.reviewer else ""
    return identifiers.text_of([record.input, calls, note])


def _owner(decision: ScoredDecision) -> Hashable:
    return decision.record.subject or decision.position


def _refusal(decision: ScoredDecision, what: str) -> Verdict:
    reason = (
        f"A general item quotes {what} (see {decision.record.id}). "
        "State the rule without it, or keep the item to that subject."
    )
    return Verdict(QUOTATION, False, reason)
