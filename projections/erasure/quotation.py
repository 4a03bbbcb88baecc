"""Finds the events that may hold the text of others, so that an erasure can take them too."""

from collections.abc import Set

from minutebook.events import general_texts
from minutebook.events.agents import END
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import (
    CounterexampleFound,
    DecisionMade,
    EpisodeStarted,
    ObservationMade,
    PredictionMade,
    RunStarted,
    TransitionLogged,
)
from minutebook.events.types.learning import (
    CompileAttempted,
    ModelCalled,
    ProposalMade,
    ReflectionMade,
    RevisionWritten,
    VersionMade,
)
from minutebook.events.types.meetings import MeetingHeld
from minutebook.memory.rulebook.population import RIVAL
from minutebook.memory.rulebook.proposer import EXECUTABLE, RULE
from minutebook.memory.skills.skill import ROUTER
from minutebook.projections.derivation import derived_from, learned_from

_RULEBOOK = RULE, RIVAL, EXECUTABLE
_PREDICTING = DecisionMade, PredictionMade, ObservationMade, CounterexampleFound
_PLAYED = RunStarted, EpisodeStarted, ObservationMade


def influenced_by(log: Log, evidence: Set[int], known: Set[int], first: int) -> set[int]:
    """Return the revisions that may hold the text of some events, even without citing them.

    A learner's rewrite of an item may keep its lines. And a rulebook is fitted to every transition,
    whether or not it was a counterexample. `known` are those found before position `first`.
    """
    if not evidence:
        return set()
    found, fitted_from = learned_from(log, evidence) | set(known), _first_transition(log, evidence)
    keys = _keys(log, known)
    later = general_texts.positions(log, max(first, min(evidence)))
    for record in log.many(later, RevisionWritten, facts_only=True):
        fitted = record.event.kind in _RULEBOOK and record.position > fitted_from
        if record.position in found or (record.cause and (fitted or record.event.key in keys)):
            found.add(record.position)
            keys.add(record.event.key)
    return (found | derived_from(log, found)).difference(evidence) if found else found


def authoring_events(log: Log, revisions: Set[int]) -> set[int]:
    """Return the reflections, compilations, meetings and model calls that wrote revisions."""
    causes = {r.cause for r in log.many(revisions, RevisionWritten, facts_only=True) if r.cause}
    steps = [
        record
        for record in log.many(causes, Event, facts_only=True)
        if isinstance(record.event, ReflectionMade | CompileAttempted | MeetingHeld)
    ]
    sources = {source for step in steps for source in step.event.sources}
    return {r.position for r in (*steps, *log.many(sources, ModelCalled, facts_only=True))}


def with_quotations(log: Log, revisions: Set[int], first: int, *, rewrites: bool) -> set[int]:
    """Return some revisions, and every event from position `first` on that may quote them.

    Of the revisions derived from them, it includes executables, and with `rewrites` all.
    """
    if not revisions:
        return set()
    unquotable = routers(log, revisions)
    reached = set(revisions) - unquotable
    keys = _keys(log, {position for position in reached if position < first})
    for record in log.scan(Event, first=first, facts_only=True):
        event = record.event
        if isinstance(event, RevisionWritten):
            rewrite = event.key in keys and record.cause in reached
            made_from = rewrite or not reached.isdisjoint(event.derived_from)
            if record.position in reached or (made_from and (rewrites or event.kind == EXECUTABLE)):
                reached.add(record.position)
                keys.add(event.key)
        elif not reached.isdisjoint(event.sources) or _is_only_about(event, reached, keys):
            reached.add(record.position)
    return reached | unquotable | _predictions(log, reached, keys, first)


def routers(log: Log, revisions: Set[int]) -> set[int]:
    """Return the revisions that are routers, which hold embeddings and no text to quote."""
    written = log.many(revisions, RevisionWritten, facts_only=True)
    return {record.position for record in written if record.event.kind == ROUTER}


def _keys(log: Log, revisions: Set[int]) -> set[str]:
    return {record.event.key for record in log.many(revisions, RevisionWritten, facts_only=True)}


def _first_transition(log: Log, positions: Set[int]) -> int:
    """Return the first of these positions that a rulebook could learn from, or else `END`."""
    for record in log.many(positions, Event, facts_only=True):
        run = isinstance(record.event, _PLAYED) and log.latest(RunStarted, last=record.position)
        if isinstance(record.event, TransitionLogged) or (run and run.event.learning):
            return record.position
    return END


def _predictions(log: Log, revisions: Set[int], keys: Set[str], first: int) -> set[int]:
    """Return the predictions and counterexamples that may repeat the words of some rules."""
    written = log.many(revisions, RevisionWritten, facts_only=True)
    executables = {record.position for record in written if record.event.kind == EXECUTABLE}
    quoting: dict[int, list[int]] = {}  # By the decision, or once it is answered, the observation.
    under_way = log.latest(DecisionMade, last=first)
    first = max(under_way.position if under_way else first, min(executables, default=END))
    record: Record[Event]
    for record in log.scan(*_PREDICTING, first=first, facts_only=True):
        match record.event, record.cause:
            case DecisionMade(used=used), _ if not executables.isdisjoint(used):
                quoting[record.position] = []
            case ObservationMade(tested=tested), int(decision) if decision in quoting:
                predicted = quoting.pop(decision)
                if not (tested and keys.isdisjoint(tested)):
                    quoting[record.position] = predicted
            case PredictionMade() | CounterexampleFound(), int(cause) if cause in quoting:
                quoting[cause].append(record.position)
    return {position for positions in quoting.values() for position in positions}


def _is_only_about(event: Event, revisions: Set[int], keys: Set[str]) -> bool:
    """Whether it gives a reason for writing or retiring these items, and no others."""
    changes = event.changes if isinstance(event, ProposalMade | VersionMade) else ()
    return bool(changes) and all(
        change.revision in revisions if change.revision else change.key in keys
        for change in changes
    )
