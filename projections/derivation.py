"""Finds the revisions that were learned from some events, or derived from other revisions."""

from collections.abc import Set

from minutebook.events.log import Log
from minutebook.events.storage.statements import Statement
from minutebook.events.storage.tables import CITED, CITING
from minutebook.events.types.handling import CallMade, FeedbackGiven
from minutebook.events.types.learning import ProposalMade, RevisionWritten

_CITING = Statement(f"""
    SELECT agent, position FROM unnest(CAST(:cited AS text[])) AS cited, LATERAL (
        SELECT * FROM minutebook.events WHERE {CITING} AND {CITED} @> ARRAY[cited] OFFSET 0
    ) AS citing
""")
_REMEMBERING = Statement("""
    SELECT position FROM minutebook.events
    WHERE agent = :agent AND type = 'call.made' AND position BETWEEN :first AND :last
        AND position('"sort":"remember"' IN facts) > 0
""")


def learned_from(log: Log, evidence: Set[int]) -> set[int]:
    """Return the revisions, adopted or not, that some events caused or are the evidence for."""
    learned = {r.position for r in log.caused_by(evidence, RevisionWritten, facts_only=True)}
    first = min(evidence, default=0)
    for proposal in log.many(_citing(log, evidence), ProposalMade, facts_only=True):
        written = (change.revision for change in proposal.event.changes if change.revision)
        learned.update(revision for revision in written if revision > first)
    return (learned | derived_from(log, {*learned, *evidence})).difference(evidence)


def derived_from(log: Log, revisions: Set[int]) -> set[int]:
    """Return the revisions derived from any of these, directly or indirectly."""
    reached, latest = set(revisions), set(revisions)
    while latest:
        derived = log.many(_citing(log, latest), RevisionWritten, facts_only=True)
        latest = {record.position for record in derived} - reached
        reached |= latest
    return reached.difference(revisions)


def descendants_among(log: Log, candidates: Set[int], revisions: Set[int]) -> set[int]:
    """Return the candidates derived from `revisions`. It reads only the candidates' ancestors."""
    parents = ancestry(log, candidates, after=min(revisions, default=0))
    reached = set(revisions)
    for position in sorted(parents):  # One pass, since a revision comes after its parents.
        if not reached.isdisjoint(parents[position]):
            reached.add(position)
    return reached & candidates


def ancestry(log: Log, revisions: Set[int], after: int = 0) -> dict[int, tuple[int, ...]]:
    """Return the parents of each of these revisions, and of their ancestors after a position."""
    parents: dict[int, tuple[int, ...]] = {}
    while revisions:
        written = log.many(revisions, RevisionWritten, facts_only=True)
        found = {record.position: record.event.derived_from for record in written}
        parents |= found
        revisions = {p for some in found.values() for p in some if p > after} - parents.keys()
    return parents


def prompted_among(log: Log, candidates: Set[int], revisions: Set[int]) -> set[int]:
    """Return the candidates that resulted from a decision that recalled any of `revisions`.

    The decision wrote them afterwards, or they were learned from feedback on it.
    """
    if not candidates:
        return set()
    origins = [*_reflected_on(log, candidates), *_remembered_by(log, candidates)]
    calls = log.caused_by({decision for _, decision, _ in origins}, CallMade, facts_only=True)
    recalled = {c.cause: c.position for c in calls[::-1] if not revisions.isdisjoint(c.event.used)}
    return {revision for revision, decision, at in origins if recalled.get(decision, at) < at}


def _reflected_on(log: Log, revisions: Set[int]) -> list[tuple[int, int, int]]:
    """Return (revision, decision, feedback) for each revision that was learned from feedback."""
    cited = [
        (change.revision, position)
        for record in log.scan(ProposalMade, first=min(revisions), facts_only=True)
        for change in record.event.changes
        if change.revision and change.revision in revisions
        for position in record.event.evidence
    ]
    feedback = log.many({position for _, position in cited}, FeedbackGiven, facts_only=True)
    scored = {record.position: record.cause for record in feedback if record.cause}
    return [(revision, scored[at], at) for revision, at in cited if at in scored]


def _remembered_by(log: Log, revisions: Set[int]) -> list[tuple[int, int, int]]:
    """Return (revision, decision, call) for each revision that a handler wrote."""
    since = min(revisions)
    positions = [
        position
        for holder, first, last in log.agent.segments
        for (position,) in _REMEMBERING(
            log.connection, agent=holder, first=max(first, since), last=last
        )
    ]
    return [
        (revision, call.event.decision, call.position)
        for call in log.many(positions, CallMade, facts_only=True)
        for revision in call.event.sources
        if revision in revisions
    ]


def _citing(log: Log, positions: Set[int]) -> set[int]:
    """Return the revisions derived directly from these events, and proposals that cite them."""
    rows = _CITING(log.connection, cited=list(map(str, positions)))
    return {position for agent, position in rows if log.agent.includes(agent, position)}
