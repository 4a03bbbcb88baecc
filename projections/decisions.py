"""Reads decisions by id. An id is "d" and the position of the decision's event."""

import re
from hashlib import sha256

from minutebook.events.agents import Agent
from minutebook.events.encoding import encode
from minutebook.events.errors import NotFoundError
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import Decision
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.housekeeping import StoredCode
from minutebook.memory.decisions.decision import DecisionRecord, DecisionState, Feedback, ending_of
from minutebook.projections.folding.fold import Mark
from minutebook.projections.memory import Memory


def decision_id(position: int) -> str:
    return f"d{position}"


def find(log: Log, identifier: str, *, facts_only: bool = False) -> Record[Decision]:
    for record in log.many(positions_of(identifier), Decision, facts_only=facts_only):
        return record
    raise NotFoundError(
        f"Agent {log.agent.name!r} has no decision {identifier!r}. "
        f"`minutebook decisions {log.agent.name}` lists them."
    )


def find_handled(log: Log, identifier: str, *, facts_only: bool = False) -> Record[DecisionOpened]:
    record = find(log, identifier, facts_only=facts_only)
    if not isinstance(record.event, DecisionOpened):
        raise NotFoundError(
            f"Decision {identifier} is the built-in policy's, which learns from its environment. "
            "Choose one of a handler's."
        )
    return record.holding(record.event)


def opening_and_events(
    memory: Memory, identifier: str, *, end_only: bool = False
) -> tuple[Record[DecisionOpened], list[Record[Event]]]:
    """Return the facts of a handler's decision, and of the events that it caused."""
    found = memory.event_group(next(iter(positions_of(identifier)), 0), end_only=end_only)
    if found and isinstance(found[0].event, DecisionOpened):
        return found[0].holding(found[0].event), found[1:]
    return find_handled(memory.log, identifier, facts_only=True), []  # Raises, with the cause.


def nonce(agent: Agent, opened: Record[DecisionOpened]) -> str:
    """Return a hash that identifies a decision even if a failover reuses its position."""
    unique = [agent.family.hex, opened.position, opened.time.isoformat()]
    if opened.event.attempt:
        unique.append(opened.event.attempt)
    return sha256(encode(unique)).hexdigest()[:32]


def positions_of(identifier: str) -> list[int]:
    """Return a list of the position that an id names. It is empty if the id is malformed."""
    return [int(identifier[1:])] if re.fullmatch(r"d[0-9]{1,18}", identifier) else []


def key_hash(log: Log, key: str) -> str:
    return sha256(log.agent.family.bytes + encode(key)).hexdigest()[:32]


def with_open_effects(memory: Memory) -> list[int]:
    return sorted({int(target.partition(":")[0]) for target in memory.marked(Mark.INTENDED)})


def course(log: Log, decision: int, *, facts_only: bool = False) -> DecisionState:
    return DecisionState.of(log.caused_by([decision], Event, facts_only=facts_only))


def record_of(
    log: Log, opened: Record[DecisionOpened], state: DecisionState | None = None
) -> DecisionRecord:
    state = state or course(log, opened.position)
    return build_record(log.agent, opened, code_digest(log, code_position(opened, state)), state)


def code_position(opened: Record[DecisionOpened], state: DecisionState) -> int | None:
    """Return the position of a decision's code. Its closing may name more than its opening."""
    return (state.closed.event.code if state.closed else None) or opened.event.code


def code_digest(log: Log, position: int | None) -> str | None:
    stored = log.many([position] if position else [], StoredCode, facts_only=True)
    return stored[0].event.digest if stored else None


def build_record(
    agent: Agent, opened: Record[DecisionOpened], code: str | None, state: DecisionState
) -> DecisionRecord:
    """Build a decision's record from events that the caller has already read."""
    event, closed = opened.event, state.closed
    given = state.feedback.event if state.feedback else None
    parts = [record for record in (opened, *state.calls.values(), closed) if record]
    return DecisionRecord(
        id=decision_id(opened.position),
        version=event.version,
        time=opened.time,
        nonce=nonce(agent, opened),
        handler=event.handler,
        code=code,
        input=event.input,
        subject=event.subject,
        calls=state.as_calls(),
        ending=ending_of(closed.event) if closed else None,
        feedback=Feedback.of(given) if given else None,
        erased=any(record.erased for record in parts),
        input_types=event.types,
        highest=state.highest,
        sealed=any(record.event.sealed for record in parts),
        # The clock may have been set back in between.
        seconds=max(0.0, (closed.time - opened.time).total_seconds()) if closed else 0.0,
        code_position=code_position(opened, state),
        conversation=event.conversation,
        via=event.via,
    )
