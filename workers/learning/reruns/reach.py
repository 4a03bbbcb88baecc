"""Chooses the scored decisions to rerun: those whose recall a change would alter.

Recall is cheap, so it is run again for the whole history. Reruns may call a model, so beyond a
limit they are a sample of each stratum: good or bad, and scored by a reviewer or by a customer.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256

from minutebook.events.encoding import encode
from minutebook.events.types.handling import GOOD
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.sources import Query
from minutebook.memory.feedback.searches import searches
from minutebook.projections import feedback
from minutebook.workers.handlers import HandlerHost
from minutebook.workers.learning.protocols import Candidate

MAX_GOOD, MAX_BAD = 80, 40
"""How many decisions of one stratum are rerun."""


@dataclass(frozen=True, slots=True)
class Reach:
    """How a change bears on one scored decision."""

    feedback: int
    version: int
    """The version that recall was run on."""
    subject: Hashable
    """Equal for decisions about the same subject, and None for one about nobody."""
    closeness: float | None
    """The best score of a changed item in its recalls. None if they would not change."""
    recalled: str
    """A digest of what it would recall."""
    weight: float = 1.0


def choose(candidate: Candidate, host: HandlerHost, version: int) -> list[Reach]:
    """Return the decisions to rerun, oldest first. The proposal's own evidence is among them."""
    work, proposal = candidate.work, candidate.proposal
    known = _known(work.agent.uuid.hex, proposal.position, proposal.time, candidate.base)

    def reach_of(position: int) -> Reach | None:
        with work.reading() as memory:
            found = feedback.scored(memory.log, [position])
        return _reach(candidate, host, version, position, found[0].record) if found else None

    with work.reading() as memory:
        standing = list(feedback.standing(memory.log))
    chosen, strata = [], defaultdict[tuple[bool, bool], list[Reach]](list)
    for given in standing:
        if given.position not in known:
            known[given.position] = reach_of(given.position)
        if (reach := known[given.position]) and given.position in proposal.event.evidence:
            chosen.append(reach)
        elif reach and reach.closeness is not None:
            strata[given.event.score >= GOOD, given.event.reviewer].append(reach)
    for (good, _), reached in strata.items():
        chosen += sample(reached, MAX_GOOD if good else MAX_BAD)

    for reach in chosen:
        if reach.version != version:
            known[reach.feedback] = reach_of(reach.feedback)
    fresh = (replace(now, weight=old.weight) for old in chosen if (now := known[old.feedback]))
    return sorted(fresh, key=lambda reach: reach.feedback)


def sample(reached: Sequence[Reach], limit: int) -> list[Reach]:
    """Take half from the closest to the change, and half at random from the rest.

    The draw is by hash, so it hardly changes as feedback arrives, and earlier reruns stay of use.
    """
    if len(reached) <= limit:
        return list(reached)
    closest = _taking_turns(reached, lambda reach: -(reach.closeness or 0))[: limit // 2]
    rest = set(reached).difference(closest)
    drawn = _taking_turns(list(rest), _draw)[: limit - len(closest)]
    return [*closest, *(replace(reach, weight=len(rest) / len(drawn)) for reach in drawn)]


@lru_cache(maxsize=64)
def _known(*proposal: Hashable) -> dict[int, Reach | None]:
    """What this process has found of one proposal's reach, by feedback. It holds no text."""
    return {}


def _reach(
    candidate: Candidate, host: HandlerHost, version: int, position: int, record: DecisionRecord
) -> Reach:
    agent, changes = candidate.work.agent.name, candidate.proposal.event.changes
    changed = {revision.position for revision in (*candidate.written, *candidate.replaced)}
    hits = [
        hit
        for search in searches(record)
        if not search.method and search.at is None
        for supposing in ([changes, ()] if candidate.replaced else [changes])
        for hit in host.search(
            agent, Query(search.query, search.k, search.kind), search.subject, version, supposing
        )
    ]
    # Version 0.1 did not record `agent.recall`, so any of its decisions may be within reach.
    unrecorded = 0.0 if record.untyped and not hits else None
    closeness = max((hit.score for hit in hits if hit.revision in changed), default=unrecorded)
    digest = sha256(encode([record.handler in host.handlers, [hit.revision for hit in hits]]))
    subject = None if record.subject is None else hash(record.subject)
    return Reach(position, version, subject, closeness, digest.hexdigest()[:12])


def _taking_turns(reached: Sequence[Reach], key: Callable[[Reach], float]) -> list[Reach]:
    """Sort by a key, with each subject's first before anyone's second, so none fills a sample."""
    turns, taken = {}, Counter[Hashable]()
    for reach in (ordered := sorted(reached, key=key)):
        turns[reach.feedback] = 0 if reach.subject is None else taken[reach.subject]
        taken[reach.subject] += 1
    return sorted(ordered, key=lambda reach: turns[reach.feedback])


def _draw(reach: Reach) -> int:
    return int.from_bytes(sha256(encode(reach.feedback)).digest()[:6])
