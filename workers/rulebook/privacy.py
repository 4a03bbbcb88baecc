"""The gate that keeps a rulebook of tools clear of customers' data, and of the agent's rules."""

from collections import defaultdict
from collections.abc import Iterator

from minutebook.events.log import Log
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.tools import ToolObserved
from minutebook.memory.gates import Verdict
from minutebook.memory.items import Revision
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.observations import leaves
from minutebook.memory.rulebook.tools.calls import fails
from minutebook.projections.erasure import identifiers
from minutebook.projections.rulebook import rulebooks, tools
from minutebook.workers.learning import Candidate, Gate
from minutebook.workers.learning.quotation import QUOTATION

_MIN_WORDS, _MAX_HOLDERS = 4, 200


class PrivacyGate(Gate):
    """No rule or executable may quote an id, a person's name or an address from any call."""

    def check(self, candidate: Candidate) -> Verdict | None:
        written, reason = candidate.written, "It quotes no id, name or address."
        with candidate.work.reading() as memory:
            if not tools.is_world(memory):
                return None
            evidence = tools.evidence(memory.log, candidate.log_size)
            for revision in _identifying(candidate, evidence):
                reason = (
                    f"{revision.item.name!r} quotes an id, a name or an address from the calls."
                )
                return Verdict(QUOTATION, False, reason, sources=(revision.position,))
            own = {r.position for r in rulebooks.at(memory, candidate.base).revisions}
            if any(revision.position not in own for revision in candidate.replaced):
                review = "It would replace a rule that is not of the tools."
            elif _quotes_one_subject(memory.log, "\n".join(r.item.text for r in written), evidence):
                review = "It quotes a text that only one subject's calls hold."
            else:
                return None
        return Verdict(QUOTATION, False, reason, review=review)


def _identifying(candidate: Candidate, evidence: Evidence) -> Iterator[Revision]:
    said = [[step.action["arguments"], step.after] for step in evidence.transitions()]
    lines = "\n".join(set(identifiers.text_of(said).splitlines()))
    people = {one.text for one in identifiers.found_in(lines) if one.sort == "name"}
    names = identifiers.text_of(list({step.action["name"] for step in evidence.transitions()}))
    for revision in candidate.written:
        for one in identifiers.found_in(
            identifiers.text_of([revision.item.name, revision.item.text])
        ):
            personal = one.sort != "capitals" or one.text in people
            if personal and one.pattern().search(lines) and not one.pattern().search(names):
                yield revision


def _quotes_one_subject(log: Log, text: str, evidence: Evidence) -> bool:
    """Whether a text repeats a sentence of a result, other than an error, that one subject has."""
    holders = defaultdict[str, list[int]](list)
    for step in (step for step in evidence.transitions() if not fails(step.after)):
        for _, value in leaves(step.after):
            if isinstance(value, str) and len(value.split()) >= _MIN_WORDS:
                holders[value].append(step.position)
    for positions in (found for value, found in holders.items() if value in text):
        calls = log.many(
            positions[:: len(positions) // _MAX_HOLDERS + 1], ToolObserved, facts_only=True
        )
        made = log.many({call.cause or 0 for call in calls}, DecisionOpened)
        if len(subjects := {one.event.subject for one in made}) == 1 and None not in subjects:
            return True
    return False
