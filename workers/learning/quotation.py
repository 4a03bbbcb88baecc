"""The quotation gate: an item may not quote what only another subject's record holds."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from minutebook.events.types import Event
from minutebook.memory.gates import RERUN, Verdict
from minutebook.memory.items import Item
from minutebook.projections import feedback, proposals
from minutebook.projections.decisions import decision_id
from minutebook.projections.erasure import identifiers
from minutebook.projections.feedback import ScoredDecision
from minutebook.projections.memory import Memory
from minutebook.workers.learning.protocols import Candidate, Gate

QUOTATION = "quotation"

_COMPARED = 200
"""How many of the latest scored decisions are searched, besides the proposal's evidence."""


class _OwnedText(NamedTuple):
    """Some text, and whose it is."""

    place: str
    subject: str | None
    text: str
    voice: str | None = None
    """The conversation, for a decision that has no subject."""


class QuotationGate(Gate):
    """Looks for the identifiers that erasure does: names, addresses and reference numbers."""

    def check(self, candidate: Candidate) -> Verdict | None:
        with candidate.work.reading() as memory:
            rerun = proposals.verdicts_on(memory, candidate.proposal.position).get(RERUN)
            if not candidate.written or (rerun and rerun.event.cases):
                return None  # It passed this gate before the rerun gate first judged it.
            texts = list(_owned_texts(memory, candidate))
        for revision in candidate.written:
            item = revision.item
            old = [one.item.text for one in candidate.replaced if one.item.subject == item.subject]
            if fault := _fault(item, identifiers.text_of(old), texts):
                reason = f"The item {item.name!r} quotes {fault}. Say it without that."
                return Verdict(QUOTATION, False, reason, sources=(revision.position,))
        return None


def _owned_texts(memory: Memory, candidate: Candidate) -> Iterator[_OwnedText]:
    """Yield the latest scored decisions, the proposal's evidence, and what its proposer saw."""
    log, seen = memory.log, candidate.seen_by_proposer(memory)
    evidence = candidate.proposal.event.evidence
    latest = (given.position for given in islice(feedback.effective(log), _COMPARED))
    scored = feedback.scored(log, {*latest, *seen, *evidence})
    for decision in scored:
        record = decision.record
        yield _OwnedText(record.id, record.subject, _own_text(decision), record.voice)
    for note in (revision.item for revision in memory.written(seen) if revision.item.subject):
        yield _OwnedText("their notes", note.subject, identifiers.text_of(note.text))
    # Outcomes and graded answers may be about a subject with no feedback on record.
    covered = {decision.record.id for decision in scored}
    for report in log.many(evidence, Event):
        tokens = log.subjects_of([] if report.erased else [report.position])
        if tokens and decision_id(report.cause or 0) not in covered:
            text = identifiers.text_of(report.event.model_dump(mode="json"))
            yield _OwnedText(f"event {report.position}", b"".join(sorted(tokens)).hex(), text)


def _fault(item: Item, old: str, texts: Sequence[_OwnedText]) -> str | None:
    """Return what an item quotes of someone else's record, that the text before it did not."""
    text = identifiers.text_of([item.name, item.text])
    others = [one for one in texts if item.subject is None or one.subject != item.subject]
    for pattern in (identifier.pattern() for identifier in identifiers.found_in(text)):
        holders = [one for one in texts if pattern.search(one.text)]
        alone = len({one.subject or one.voice or one.place for one in holders}) == 1
        if alone and holders[0] in others and not pattern.search(old):
            return f"a name, address or number that only one record holds (see {holders[0].place})"
    for one in others:
        if one.subject and identifiers.name_pattern(one.subject, on_record=True).search(text):
            return f"a subject's name (see {one.place})"
    return None


def _own_text(decision: ScoredDecision) -> str:
    """Return a decision's input and tool calls, and its subject's own feedback."""
    record, given = decision.record, decision.feedback
    calls = [[c.request, c.reply] for c in record.calls if c.sort in ("tool", "effect")]
    note = given.note if record.subject and not given.reviewer else ""
    return identifiers.text_of([record.input, calls, note])
