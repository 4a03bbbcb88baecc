"""Finds the impact of a change: the decisions that used it, and the items derived from it."""

from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass

import sqlalchemy as sa

from minutebook.events.agents import END
from minutebook.events.encoding import Json
from minutebook.events.log import Log
from minutebook.events.names import ERASED
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import DecisionMade, ObservationMade
from minutebook.events.types.handling import (
    CallMade,
    DecisionClosed,
    DecisionOpened,
    FeedbackGiven,
    Status,
)
from minutebook.events.types.schemas import EpisodeGraded
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.apis.base import json_object, mapping, objects
from minutebook.memory.items import INTERNAL_KINDS, Revision
from minutebook.projections import derivation
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory
from minutebook.projections.tables import spans
from minutebook.projections.undo import RollbackScope

_FEEDBACK = FeedbackGiven, EpisodeGraded, OutcomeReported


@dataclass(frozen=True, slots=True)
class DerivedItem:
    kind: str
    name: str
    version: int
    """The first version that held it."""


@dataclass(frozen=True, slots=True)
class Effect:
    decision: str
    name: str
    request: Json
    status: Status
    """An effect that raised, or has no outcome on record, may still have happened."""


@dataclass(frozen=True, slots=True)
class ToolRequest:
    """A tool call that a model asked for outside a handler. Its caller may have made it."""

    decision: str
    name: str
    request: Json


@dataclass(frozen=True, slots=True)
class Impact:
    decisions: list[str]
    decisive: list[str]
    """Those among them that recalled one of the items, or whose prediction rested on one."""
    derived: list[DerivedItem]
    """Items that were made from it, keep a line of it, or were learned from feedback on those."""
    effects: list[Effect]
    """What those decisions did to the world. No undo takes these back."""
    tool_calls: list[ToolRequest]
    """What the model asked for, in those that came through a wrapped client or the proxy."""


NO_IMPACT = Impact([], [], [], [], [])


def impact_of(memory: Memory, version: int, last: int = END) -> Impact:
    """Return the impact of the content that a version added, on decisions up to position `last`."""
    made = memory.version_event(version)
    before = memory.contents(
        memory.states(version - 1, [c.key for c in made.event.changes]).values()
    )
    earlier = {revision.key: revision for revision in before}
    written = {c.revision for c in made.event.changes if c.revision} - {r.position for r in before}
    rewrites = {
        position
        for new in memory.written(written)
        for position in _rewrites(memory, version, earlier.get(new.key), new)
    }
    keys = {change.key for change in made.event.changes if change.revision in written}
    return _impact(memory, written, rewrites, keys, (made.position, last))


def impact_since(memory: Memory, version: int, scope: RollbackScope, last: int = END) -> Impact:
    """Return the impact of all the content in a scope that later versions than this one added."""
    later = sa.select(spans.c.revision, spans.c.key).where(
        spans.c.agent == memory.agent.id, spans.c.since > version, spans.c.revision.is_not(None)
    )
    key_of = {row.revision: row.key for row in memory.connection.execute(later.distinct())}
    for state in memory.states(version, set(key_of.values())).values():
        key_of.pop(state.revision, None)
    newest = {key: revision for revision, key in sorted(key_of.items())}
    subjects = {r.key: r.item.subject for r in memory.written(newest.values())}
    keys = {key for key in newest if scope.covers(subjects.get(key))}
    written = {revision for revision, key in key_of.items() if key in keys}
    return _impact(memory, written, set(), keys, (memory.version_event(version + 1).position, last))


def _impact(
    memory: Memory, written: set[int], rewrites: set[int], keys: Set[str], within: tuple[int, int]
) -> Impact:
    log = memory.log
    derived = rewrites | derivation.derived_from(log, written | rewrites)
    used = _decisions(log, written | derived, keys, *within)
    decisive = sorted(position for position in used if used[position])
    followed = log.caused_by(decisive, Event, facts_only=True)
    feedback = {record.position for record in followed if isinstance(record.event, _FEEDBACK)}
    derived |= derivation.learned_from(log, feedback)
    return Impact(
        decisions=[decision_id(position) for position in sorted(used)],
        decisive=[decision_id(position) for position in decisive],
        derived=[
            DerivedItem(revision.item.kind, revision.item.name, admitted)
            for revision in memory.written(derived)
            if (admitted := memory.first_version(revision.position))
        ],
        effects=list(_effects(log, decisive)),
        tool_calls=list(_tool_calls(log, decisive)),
    )


def _rewrites(memory: Memory, version: int, old: Revision | None, new: Revision) -> Iterator[int]:
    """Yield the later revisions of an item that still hold a line that `new` added."""
    if new.item.kind in INTERNAL_KINDS:
        return
    added = _lines(new) - (_lines(old) if old else set())
    later = (state for since, state in memory.history(new.key) if since > version)
    for revision in memory.contents(later):
        if revision.position > new.position and added & _lines(revision):
            yield revision.position


def _lines(revision: Revision) -> set[str]:
    return {line for line in revision.item.text.splitlines() if any(map(str.isalnum, line))}


def _decisions(
    log: Log, revisions: Set[int], keys: Set[str], first: int, last: int
) -> dict[int, bool]:
    """Return the decisions that used any of the revisions, and whether each use was decisive."""
    used: dict[int, bool] = {}
    record: Record[Event]
    kinds = DecisionMade, ObservationMade, CallMade
    for record in log.scan(*kinds, first=first, last=last, facts_only=True):
        match record.event, record.cause:
            case DecisionMade(used=read), _ if not revisions.isdisjoint(read):
                used[record.position] = False
            case ObservationMade(tested=tested), int(decision) if decision in used:
                used[decision] = not keys.isdisjoint(tested)
            case CallMade(used=read), int(decision) if not revisions.isdisjoint(read):
                used[decision] = True
    return used


def _effects(log: Log, decisions: Collection[int]) -> Iterator[Effect]:
    calls = log.caused_by(decisions, CallMade, facts_only=True)
    latest = {(r.cause, r.event.ordinal): r.position for r in calls if r.event.sort == "effect"}
    for record in log.many(latest.values(), CallMade):
        if (call := record.event).status != "voided":
            name = ERASED if record.erased else call.name
            yield Effect(decision_id(call.decision), name, call.request, call.status)


def _tool_calls(log: Log, decisions: Collection[int]) -> Iterator[ToolRequest]:
    opened = log.many(decisions, DecisionOpened, facts_only=True)
    relayed = [record.position for record in opened if record.event.via != "handler"]
    for record in log.caused_by(relayed, DecisionClosed):
        for call in objects(mapping(record.event.result).get("tool_calls")):
            arguments = json_object(call["arguments"])
            yield ToolRequest(decision_id(record.cause or 0), call["name"], arguments)
