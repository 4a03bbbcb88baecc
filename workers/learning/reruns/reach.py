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
from minutebook.events.errors import DamagedError, DatabaseError, MinutebookError
from minutebook.events.types.handling import GOOD
from minutebook.memory.decisions import built_in
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.memory.feedback.searches import searches
from minutebook.projections import feedback
from minutebook.workers.handlers import HandlerHost
from minutebook.workers.learning.protocols import Candidate

MAX_GOOD, MAX_BAD = (80, 160, 320, 640), 40
"""How many decisions of one stratum are rerun. The good sample grows if the verdict needs it."""

_MAX_CLOSEST = 40
_BATCH = 100


@dataclass(frozen=True, slots=True)
class AffectedDecision:
    """How a change affects the recalls of one scored decision."""

    feedback: int
    """The position of the decision's feedback."""
    version: int
    """The version that recall was run on."""
    subject: Hashable
    """Equal for decisions of one subject, or else of one conversation. None if it has neither."""
    closeness: float | None
    """The best score of a changed item in its recalls. None if they would not change."""
    recalled: str
    """A digest of what it would recall."""
    weight: float = 1.0
    """How many decisions it stands for, if it is one of a sample."""


class AffectedDecisions:
    """The scored decisions that a candidate reaches, by stratum."""

    def __init__(self, candidate: Candidate, host: HandlerHost, version: int) -> None:
        work, proposal = candidate.work, candidate.proposal
        self._candidate, self._host, self._version = candidate, host, version
        self._known = _known(work.agent.uuid.hex, proposal.position, proposal.time, candidate.base)
        self._search = lru_cache(maxsize=1024)(self._hits)
        self._evidence: list[AffectedDecision] = []
        self._strata = defaultdict[tuple[bool, bool], list[AffectedDecision]](list)
        with work.reading() as memory:
            standing = list(feedback.effective(memory.log))
        self._recall([given.position for given in standing if given.position not in self._known])
        for given in standing:
            if (reach := self._known[given.position]) and given.position in proposal.event.evidence:
                self._evidence.append(reach)
            elif reach and reach.closeness is not None:
                self._strata[given.event.score >= GOOD, given.event.reviewer].append(reach)

    def choose(self, max_good: int) -> list[AffectedDecision]:
        """Return the decisions to rerun, oldest first. The proposal's evidence is among them."""
        chosen = list(self._evidence)
        for (good, _), reached in self._strata.items():
            chosen += sample(reached, max_good if good else MAX_BAD)
        known = self._known
        self._recall([reach.feedback for reach in chosen if reach.version != self._version])
        fresh = (replace(now, weight=old.weight) for old in chosen if (now := known[old.feedback]))
        return sorted(fresh, key=lambda reach: reach.feedback)

    def _recall(self, positions: Sequence[int]) -> None:
        """Find the reach of the decisions that some feedback scores. An erased one has none."""
        for start in range(0, len(positions), _BATCH):
            batch = positions[start : start + _BATCH]
            with self._candidate.work.reading() as memory:
                scored = feedback.scored(memory.log, batch)
            found = {one.position: self._reach(one.position, one.record) for one in scored}
            self._known.update({position: found.get(position) for position in batch})

    def _reach(self, position: int, record: DecisionRecord) -> AffectedDecision:
        changed = {one.position for one in (*self._candidate.written, *self._candidate.replaced)}
        hits = [
            hit
            for search in searches(record)
            if (query := search.for_notes) and search.at is None and not record.unanswered
            for hit in self._search(query, search.subject)
        ]
        loaded = record.handler == built_in.RESPOND or record.handler in self._host.handlers
        # Version 0.1 did not record `agent.recall`, so any of its decisions may be within reach.
        unrecorded = 0.0 if record.untyped and loaded and not hits else None
        closeness = max((hit.score for hit in hits if hit.revision in changed), default=unrecorded)
        digest = sha256(encode([loaded, [hit.revision for hit in hits]])).hexdigest()[:12]
        subject = None if record.voice is None else hash(record.voice)
        return AffectedDecision(position, self._version, subject, closeness, digest)

    def _hits(self, query: Query, subject: str | None) -> list[Hit]:
        """Search with the change, and also without it if it takes something away."""
        agent, changes = self._candidate.work.agent.name, self._candidate.proposal.event.changes
        try:
            return [
                hit
                for supposing in ([changes, ()] if self._candidate.replaced else [changes])
                for hit in self._host.search(agent, query, subject, self._version, supposing)
            ]
        except (DatabaseError, DamagedError):
            raise
        except MinutebookError:  # A client recorded it, and it is no query: it is empty, say.
            return []


def sample(reached: Sequence[AffectedDecision], limit: int) -> list[AffectedDecision]:
    """Take some that are closest to the change, and the others at random from the rest.

    The draw is by hash, so it hardly changes as feedback arrives, and earlier reruns stay of use.
    """
    if len(reached) <= limit:
        return list(reached)
    closest = _round_robin(reached, lambda reach: -(reach.closeness or 0))[
        : min(limit // 2, _MAX_CLOSEST)
    ]
    rest = set(reached).difference(closest)
    drawn = _round_robin(list(rest), _draw)[: limit - len(closest)]
    return [*closest, *(replace(reach, weight=len(rest) / len(drawn)) for reach in drawn)]


@lru_cache(maxsize=32)
def _known(*proposal: Hashable) -> dict[int, AffectedDecision | None]:
    """What this process has found of one proposal's reach, by feedback. It holds no text."""
    return {}


def _round_robin(
    reached: Sequence[AffectedDecision], key: Callable[[AffectedDecision], float]
) -> list[AffectedDecision]:
    """Sort by a key, with each subject's first before anyone's second, so none fills a sample."""
    turns, taken = {}, Counter[Hashable]()
    for reach in (ordered := sorted(reached, key=key)):
        turns[reach.feedback] = 0 if reach.subject is None else taken[reach.subject]
        taken[reach.subject] += 1
    return sorted(ordered, key=lambda reach: turns[reach.feedback])


def _draw(reach: AffectedDecision) -> int:
    return int.from_bytes(sha256(encode(reach.feedback)).digest()[:6])
