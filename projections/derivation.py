"""Finds the revisions that were learned from some events, or derived from other revisions."""

from collections.abc import Iterable, Set

from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.storage.statements import Statement
from minutebook.events.storage.tables import CITED, CITING
from minutebook.events.types.handling import CallMade, FeedbackGiven
from minutebook.events.types.learning import ProposalMade, RevisionWritten

_CITING = Statement(f"""
    SELECT agent, position FROM unnest(CAST(:cited AS text[])) AS cited, LATERAL (
        SELECT * FROM minutebook.events WHERE {CITING} AND {CITED} @> ARRAY[cited] OFFSET 0
    ) AS citing
""")


def learned_from(log: Log, evidence: Set[int]) -> set[int]:
    """The further revisions that some events caused or were cited for, adopted or not."""
    learned = {r.position for r in log.caused_by(evidence, RevisionWritten, facts_only=True)}
    first = min(evidence, default=0)
    for proposal in log.many(_citing(log, evidence), ProposalMade, facts_only=True):
        written = (change.revision for change in proposal.event.changes if change.revision)
        learned.update(revision for revision in written if revision > first)
    return (learned | derived_from(log, {*learned, *evidence})).difference(evidence)


def derived_from(log: Log, revisions: Set[int]) -> set[int]:
    """The revisions derived from any of these, at any remove."""
    reached, latest = set(revisions), set(revisions)
    while latest:
        derived = log.many(_citing(log, latest), RevisionWritten, facts_only=True)
        latest = {record.position for record in derived} - reached
        reached |= latest
    return reached.difference(revisions)


def descendants_among(log: Log, candidates: Set[int], revisions: Set[int]) -> set[int]:
    """The candidates that `derived_from` would find. It reads their ancestry, and not the log."""
    ancestry: dict[int, Record[RevisionWritten]] = {}
    wanted, oldest = set(candidates), min(revisions, default=0)
    while wanted:
        found = log.many(wanted, RevisionWritten, facts_only=True)
        ancestry |= {record.position: record for record in found}
        parents = {parent for record in found for parent in record.event.derived_from}
        wanted = {parent for parent in parents if parent > oldest and parent not in ancestry}
    return _closure(revisions, (ancestry[position] for position in sorted(ancestry))) & candidates


def prompted_among(log: Log, candidates: Set[int], revisions: Set[int]) -> set[int]:
    """The candidates that were learned from feedback on a decision that recalled any revision."""
    if not candidates:
        return set()
    cited = [
        (change.revision, position)
        for record in log.scan(ProposalMade, first=min(candidates), facts_only=True)
        for change in record.event.changes
        if change.revision and change.revision in candidates
        for position in record.event.evidence
    ]
    feedback = log.many({position for _, position in cited}, FeedbackGiven, facts_only=True)
    calls = log.caused_by({r.cause for r in feedback if r.cause}, CallMade, facts_only=True)
    decisions = {call.cause for call in calls if not revisions.isdisjoint(call.event.used)}
    prompting = {record.position for record in feedback if record.cause in decisions}
    return {revision for revision, position in cited if position in prompting}


def _citing(log: Log, positions: Set[int]) -> set[int]:
    """The revisions derived straight from these events, and the proposals that cite them."""
    rows = _CITING(log.connection, cited=list(map(str, positions)))
    return {position for agent, position in rows if log.agent.includes(agent, position)}


def _closure(revisions: Set[int], in_log_order: Iterable[Record[RevisionWritten]]) -> set[int]:
    """One pass is enough, since a revision comes after those that it is derived from."""
    reached = set(revisions)
    for record in in_log_order:
        if not reached.isdisjoint(record.event.derived_from):
            reached.add(record.position)
    return reached
