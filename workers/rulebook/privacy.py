"""The gate that keeps customers' data out of a rulebook of tools."""

from minutebook.memory.gates import Verdict
from minutebook.projections.erasure import identifiers
from minutebook.projections.rulebook import tools
from minutebook.workers.learning import Candidate, Gate
from minutebook.workers.learning.quotation import QUOTATION


class PrivacyGate(Gate):
    """No rule or executable may quote an id, a person's name or an address from any call."""

    def check(self, candidate: Candidate) -> Verdict | None:
        with candidate.work.reading() as memory:
            if not tools.is_world(memory):
                return None
            evidence = tools.evidence(memory.log, candidate.log_size)
        said = [[step.action["arguments"], step.after] for step in evidence.transitions()]
        lines = "\n".join(set(identifiers.text_of(said).splitlines()))
        people = {one.text for one in identifiers.found_in(lines) if one.sort == "name"}
        names = identifiers.text_of([step.action["name"] for step in evidence.transitions()])
        for revision in candidate.written:
            item = revision.item
            for one in identifiers.found_in(identifiers.text_of([item.name, item.text])):
                personal = one.sort != "capitals" or one.text in people
                if personal and one.pattern().search(lines) and not one.pattern().search(names):
                    reason = (
                        f"{item.name!r} quotes an id, a name or an address from the calls "
                        f"(a {len(one.text)}-character one). Say it without that."
                    )
                    return Verdict(QUOTATION, False, reason, sources=(revision.position,))
        return None
