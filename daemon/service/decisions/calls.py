"""Recording a decision's calls. A call costs the same however many came before it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from pydantic import ValidationError

from minutebook.daemon.service.decisions import heartbeats
from minutebook.daemon.session import Session
from minutebook.events import sealing
from minutebook.events.agents import END
from minutebook.events.encoding import Json, fields_of
from minutebook.events.errors import (
    ConflictError,
    LostWriteError,
    MinutebookError,
    NotFoundError,
    OvertakenError,
)
from minutebook.events.limits import check_value
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.handling import CallMade, Status, Usage
from minutebook.events.types.learning import RevisionWritten
from minutebook.memory.decisions.decision import Call, DecisionState, call_of
from minutebook.projections import decisions
from minutebook.projections.folding.fold import Mark
from minutebook.projections.memory import Memory
from minutebook.projections.store import Writer

MAX_CALLS = 10_000

_OUTCOMES = ("returned", "raised")


@dataclass(frozen=True, slots=True)
class Writing:
    """What a client sends with each write to a decision."""

    nonce: str | None = None
    """The decision's. The write is refused if its id has come to name another decision."""
    after: int = 0
    """The `position` of the client's last write. It is refused if that has been lost."""
    secrets: Sequence[str] = ()
    """Texts to hide that only the client knows for secrets."""
    earlier: Sequence[Call] = ()
    """Finished calls that have waited for this write, in order. None may be an effect. They are
    recorded with it, unless another attempt has recorded calls in their place."""


@dataclass(frozen=True, slots=True)
class Entered:
    position: int
    """Of the decision's latest event."""
    standing: Call | None = None
    """Another attempt's call that holds the ordinal, or the next one that an intent has to follow.
    If there is one, nothing was written."""
    running: bool = False
    """Whether that call is an effect that its process is still making."""


def record_call(
    session: Session, agent: str, identifier: str, call: Call, writing: Writing = Writing()
) -> Entered:
    """Put a call on record, unless another stands at its ordinal. It is safe to send again."""
    check(call)
    check_earlier(writing, before=call.ordinal)

    def record(tx: Writer) -> Entered:
        decision, caused = checked_events(tx, identifier, writing)
        caused += append_earlier(session, tx, decision, caused, writing)
        if (highest := _highest_if_free(tx, decision, caused, call)) is not None:
            last_call, usage = caused[-1].position if caused else None, _usage(call)
        else:
            state = decisions.course(tx.log, decision, facts_only=True)
            standing = state.calls.get(call.ordinal)
            if standing and not _supersedes(call, call_of(standing.event), state):
                return _unwritten(tx, call, standing, caused[-1].position)
            if not standing and (unseen := _later_call(call, state)):
                return _unwritten(tx, call, unseen, caused[-1].position)
            if state.closed and not standing:
                raise ConflictError(f"Decision {identifier} has ended, and takes no more calls.")
            highest, last_call = _highest(state, call.ordinal), state.last_call
            usage = None if standing and standing.event.usage else _usage(call)
        made = _event(tx, call, decision, last_call, highest, usage)
        sealed = session.seal(made, writing.secrets)
        return Entered(tx.append(sealed, cause=decision, subject=_subject(call)).position)

    return session.write_optimistically(agent, record)


def append_earlier(
    session: Session, tx: Writer, decision: int, caused: list[Record[Event]], writing: Writing
) -> list[Record[Event]]:
    """Append those of a write's `earlier` calls that no earlier try of it has recorded."""
    calls, last_call = writing.earlier, caused[-1].position if caused else None
    if calls and _highest_if_free(tx, decision, caused, calls[0]) is None:
        state = decisions.course(tx.log, decision, facts_only=True)
        recorded = {(n, one.event.attempt) for n, one in state.calls.items() if one.event.attempt}
        calls = [call for call in calls if (call.ordinal, call.attempt) not in recorded]
        if calls and (state.closed or state.highest >= calls[0].ordinal):
            raise overtaken(decisions.decision_id(decision))
        last_call = state.last_call
    appended: list[Record[Event]] = []
    for call in calls:
        made = _event(tx, call, decision, last_call, call.ordinal, _usage(call))
        sealed: Event = session.seal(made, writing.secrets)
        appended.append(tx.append(sealed, cause=decision, subject=_subject(call)))
        last_call = appended[-1].position
    return appended


def overtaken(identifier: str) -> OvertakenError:
    return OvertakenError(
        f"Another attempt at decision {identifier} has recorded its calls first. "
        "Read the decision, and go on from those."
    )


def checked_events(
    tx: Writer, identifier: str, writing: Writing
) -> tuple[int, list[Record[Event]]]:
    """Return a decision's position and last steps. Raise if the writer's last write was lost."""
    lost = ConflictError(
        f"The database no longer holds decision {identifier}: it has failed over to a replica "
        "that was behind, or has been restored. Any effect of the decision is not on record. "
        "Check those, and decide again."
    )
    try:
        opened, caused = decisions.opening_and_events(tx, identifier, end_only=True)
    except NotFoundError as error:
        raise (lost if writing.nonce else error) from None
    if writing.nonce not in (None, decisions.nonce(tx.agent, opened)):
        raise lost
    if (caused or [opened])[-1].position < writing.after:
        raise LostWriteError(
            f"The database has lost calls of decision {identifier}, as in a failover to a replica "
            "that was behind. Send them again."
        )
    return opened.position, caused


def amend(session: Session, effect: CallMade, status: Status, reply: Json = None) -> CallMade:
    """Return a copy of an effect's event with another outcome, and no attempt."""
    amended = sealing.amend(effect, {"reply": reply, "reply_types": None}, session.keyring)
    return amended.model_copy(update={"status": status, "attempt": None})


def append(tx: Writer, state: DecisionState, event: CallMade) -> None:
    """Append an event about a call that is already on record."""
    place = {
        "highest": _highest(state, event.ordinal),
        "sources": sources(event.decision, state.last_call),
    }
    tx.append(event.model_copy(update=place), cause=event.decision)


def sources(decision: int, last_call: int | None) -> tuple[int, ...]:
    """Return a new event's sources, since it may quote the input or any earlier call.

    Each call names only the one before it, which names the one before that.
    """
    return (decision, last_call) if last_call else (decision,)


def check(call: Call) -> int:
    """Return the size of a call's values, or raise if it cannot be recorded."""
    values = (call.request, call.request_types, call.reply, call.reply_types, call.yielded)
    size = sum(check_value(value, f"The {call.label} call") for value in values)
    if not 0 < call.ordinal <= MAX_CALLS:
        raise MinutebookError(f"A decision may make {MAX_CALLS:,} calls, numbered from 1.")
    if call.status == "voided" or (call.status == "intended" and call.sort != "effect"):
        raise MinutebookError(f"A {call.sort} call cannot be recorded as {call.status}.")
    return size


def check_earlier(writing: Writing, before: int = END) -> None:
    """Raise if a write's `earlier` calls cannot be recorded ahead of the ordinal `before`."""
    for call in writing.earlier:
        check(call)
        if not may_wait(call):
            raise MinutebookError(
                "`earlier` may hold only finished calls, and no effect. Send the others alone."
            )
    if any(a >= b for a, b in pairwise([*(call.ordinal for call in writing.earlier), before])):
        raise MinutebookError("The ordinals in `earlier` must rise, and stay below the call's.")


def may_wait(call: Call) -> bool:
    """Whether a call may be sent with a later write."""
    return call.sort != "effect" and call.status in _OUTCOMES


def _event(
    tx: Writer,
    call: Call,
    decision: int,
    last_call: int | None,
    highest: int | None,
    usage: Usage | None,
) -> CallMade:
    quoted = (*sources(decision, last_call), *_revisions(tx, call))
    return CallMade(
        **fields_of(call), decision=decision, usage=usage, highest=highest, sources=quoted
    )


def _highest_if_free(
    tx: Writer, decision: int, caused: list[Record[Event]], call: Call
) -> int | None:
    """Return the new highest ordinal, if the latest event alone shows that the call is allowed."""
    if not caused:
        return call.ordinal
    last = caused[-1].event
    if not isinstance(last, CallMade) or last.highest is None:
        return None
    if call.ordinal > last.highest:
        return call.ordinal
    if _is_effects_outcome(call):
        target = f"{decision}:{call.ordinal}"
        just_intended = (last.ordinal, last.status) == (call.ordinal, "intended")
        if just_intended or target in tx.marked(Mark.INTENDED, target):
            return last.highest
    return None


def _highest(state: DecisionState, ordinal: int) -> int | None:
    return None if state.closed else max(ordinal, state.highest)


def _supersedes(call: Call, standing: Call, state: DecisionState) -> bool:
    """Whether a call may replace a recorded one: as an effect's outcome, or as its own update."""
    if standing.status == "intended" and _is_effects_outcome(call):
        return True
    if call.attempt is None or call.attempt != standing.attempt:
        return False
    if standing.status not in _OUTCOMES and call.status not in ("intended", standing.status):
        return True
    newly_cancelled = call.cancelled and not standing.cancelled
    return newly_cancelled and call.status == standing.status and not state.closed


def _is_effects_outcome(call: Call) -> bool:
    return call.sort == "effect" and call.status in _OUTCOMES


def _later_call(call: Call, state: DecisionState) -> Record[CallMade] | None:
    """Return another attempt's later call, which may be the same effect as this intent."""
    if not (call.attempt and call.status == "intended"):
        return None
    later = (
        record
        for ordinal, record in sorted(state.calls.items())
        if ordinal > call.ordinal and record.event.attempt != call.attempt
    )
    return next(later, None)


def _unwritten(tx: Writer, call: Call, standing: Record[CallMade], latest: int) -> Entered:
    if call.attempt and call.attempt == standing.event.attempt:
        return Entered(latest)
    competitor = call_of(tx.log.get(standing.position, CallMade).event)
    return Entered(
        latest, competitor, competitor.status == "intended" and heartbeats.running(tx, standing)
    )


def _revisions(tx: Writer, call: Call) -> tuple[int, ...]:
    """Return the revisions whose text a call holds: those that it recalled or wrote."""
    revisions = call.used
    match call.sort, call.reply:
        case "remember", {"revision": int(written)}:
            revisions = (written,)
    checked = tx.cached("revisions", lambda _: set[int]()) if revisions else set()
    if new := frozenset(revisions) - checked:
        if not tx.cached(("revisions", new), partial(_are_revisions, new)):
            raise NotFoundError("The call names a revision that does not exist.")
        checked |= new
    return revisions


def _are_revisions(positions: Collection[int], memory: Memory) -> bool:
    named = [position for position in positions if 0 < position < END]
    return len(memory.log.many(named, RevisionWritten, facts_only=True)) == len(positions)


def _subject(call: Call) -> str | None:
    """Return the subject of a recall or a write, which may not be the decision's."""
    match call.sort, call.status, call.request:
        case "recall" | "remember", "returned", {"subject": str(subject)}:
            return subject
    return None


def _usage(call: Call) -> Usage | None:
    """Return a model call's usage, or None if the client's reply does not validly give one."""
    if call.sort == "llm" and isinstance(call.reply, dict):
        with suppress(ValidationError):
            return Usage.model_validate({name: call.reply.get(name) for name in Usage.model_fields})
    return None
