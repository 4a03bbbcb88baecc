"""Recording a decision, call by call, while a user's own code makes it."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace

from pydantic import ValidationError

from minutebook.daemon.service.decisions.code import store_code as store_code
from minutebook.daemon.service.decisions.code import stored_code as stored_code
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.encoding import Json
from minutebook.events.errors import ConflictError, ErasedError, MinutebookError, NotFoundError
from minutebook.events.limits import check_value
from minutebook.events.records import Record
from minutebook.events.types.handling import (
    CallMade,
    DecisionClosed,
    DecisionOpened,
    DecisionResumed,
    Usage,
)
from minutebook.events.types.learning import RevisionWritten
from minutebook.memory.decisions.decision import Call, Course, DecisionRecord, Ending, call_of
from minutebook.memory.decisions.tapes.base import departure
from minutebook.projections import decisions
from minutebook.projections.store import Transaction, Writer

MOST_CALLS = 10_000
_LONGEST_KEY = 512


@dataclass(frozen=True, slots=True)
class Opening:
    input: Json = None
    handler: str = ""
    code: int | None = None
    """As `store_code` gave it. Without it, the decision is a record that cannot be replayed."""
    key: str | None = None
    subject: str | None = None


def open_decision(session: Session, agent: str, opening: Opening) -> DecisionRecord:
    """Start a decision, or take up the one that its key already names."""
    check_value(opening.input, "The input")
    if opening.key is not None and not 0 < len(opening.key) <= _LONGEST_KEY:
        raise MinutebookError(f"A decision's key must have from 1 to {_LONGEST_KEY} characters.")
    if opening.subject is not None:
        subjects.check(opening.subject)

    def begin(tx: Writer) -> DecisionRecord | Record[DecisionOpened]:
        hashed = None if opening.key is None else decisions.key_hash(tx.log, opening.key)
        if hashed and (earlier := decisions.by_key(tx, hashed)):
            return earlier
        digest = decisions.code_digest(tx.log, opening.code)
        if opening.code is not None and digest is None:
            raise NotFoundError(f"No code is stored at position {opening.code}. Store it first.")
        opened = DecisionOpened(
            version=tx.version(),
            code=opening.code,
            key_hash=hashed,
            handler=opening.handler,
            key=opening.key,
            subject=opening.subject,
            input=opening.input,
        )
        record = tx.append(opened, subject=opening.subject)
        return decisions.recorded(tx.log, record, digest, Course())

    if isinstance(found := session.attempt(agent, begin, create=True), DecisionRecord):
        return found
    with session.writing(agent) as tx:  # Read again, since it may have been erased meanwhile.
        return _take_up(tx, tx.log.get(found.position, DecisionOpened), opening)


def record_call(session: Session, agent: str, identifier: str, call: Call) -> Call | None:
    """Put a call on record. If another stands at its ordinal, return that one instead."""
    check_value([call.name, call.request, call.reply], f"The {call.label} call")
    if not 0 < call.ordinal <= MOST_CALLS:
        raise MinutebookError(f"A decision may make {MOST_CALLS:,} calls, numbered from 1.")
    if call.status == "voided" or (call.status == "intended" and call.sort != "effect"):
        raise MinutebookError(f"A {call.sort} call cannot be recorded as {call.status}.")

    def record(tx: Writer) -> Call | None:
        decision, so_far = decisions.progress(tx, identifier)
        standing = so_far.calls.get(call.ordinal)
        if standing and (standing.event.status != "intended" or call.status == "intended"):
            return call_of(tx.log.get(standing.position, CallMade).event)
        if so_far.closed and not standing:
            raise ConflictError(f"Decision {identifier} has ended, and takes no more calls.")
        if len(tx.log.many(call.used, RevisionWritten, facts_only=True)) != len(set(call.used)):
            raise NotFoundError("The call names a revision that does not exist.")
        append_call(tx, decision, so_far, call)
        return None

    return session.attempt(agent, record)


def close_decision(session: Session, agent: str, identifier: str, ending: Ending) -> Ending:
    """Return the ending that stands: this one, unless another came first."""
    check_value(ending.result, "The result")

    def close(tx: Writer) -> Ending:
        decision, so_far = decisions.progress(tx, identifier)
        if so_far.closed:
            first = tx.log.get(so_far.closed.position, DecisionClosed).event
            return Ending(first.result, first.failed)
        sources = _sources(decision, so_far)
        closed = DecisionClosed(failed=ending.failed, result=ending.result, sources=sources)
        tx.append(closed, cause=decision)
        return ending

    return session.attempt(agent, close)


def decision_record(session: Session, agent: str, identifier: str) -> DecisionRecord:
    with session.reading(agent) as memory:
        return decisions.record_of(memory.log, decisions.find_handled(memory.log, identifier))


def append_call(tx: Writer, decision: int, so_far: Course, call: Call) -> None:
    made = CallMade(
        **{field.name: getattr(call, field.name) for field in fields(call)},
        decision=decision,
        usage=_usage(call),
        sources=(*_sources(decision, so_far), *call.used),
    )
    tx.append(made, cause=decision)


def _take_up(tx: Transaction, earlier: Record[DecisionOpened], opening: Opening) -> DecisionRecord:
    record = decisions.record_of(tx.log, earlier)
    if record.erased:
        raise ErasedError(f"This key's decision, {record.id}, has been erased. Use a new key.")
    # The module is left out, since a handler that has moved is still the same.
    recorded = [record.handler.rpartition(":")[2], record.subject, record.input]
    asked = [opening.handler.rpartition(":")[2], opening.subject, opening.input]
    if departure("", recorded, asked):
        raise ConflictError(
            f"This key names decision {record.id}, which had another handler, subject or input. "
            "Use a new key for a new decision."
        )
    if record.ending and record.ending.failed:
        tx.append(DecisionResumed(), cause=earlier.position)
        so_far = decisions.course(tx.log, earlier.position)
        last = call_of(so_far.calls[max(so_far.calls)].event) if so_far.calls else None
        if last and last.status == "raised":
            # An effect may have taken hold before it raised, as a payment that timed out may have.
            append_call(tx, earlier.position, so_far, replace(last, status="intended", reply=None))
        return decisions.record_of(tx.log, earlier)
    return record


def _usage(call: Call) -> Usage | None:
    """A client may have recorded any reply at all."""
    if call.sort == "llm" and isinstance(call.reply, dict):
        with suppress(ValidationError):
            return Usage.model_validate({name: call.reply.get(name) for name in Usage.model_fields})
    return None


def _sources(decision: int, so_far: Course) -> tuple[int, ...]:
    """Whatever a handler says may hold its input, and anything that it has recalled."""
    return (decision, *(record.position for record in so_far.calls.values() if record.event.used))
