"""Opening, closing and reading a decision that a user's own code makes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from minutebook.daemon.service.decisions import calls
from minutebook.daemon.service.decisions.calls import Writing
from minutebook.daemon.service.learning import lessons
from minutebook.daemon.session import Session
from minutebook.events import sealing, subjects
from minutebook.events.agents import Agent
from minutebook.events.encoding import Json
from minutebook.events.errors import (
    ConflictError,
    ErasedError,
    ForbiddenError,
    MinutebookError,
    NotFoundError,
    SealedError,
)
from minutebook.events.limits import check_value
from minutebook.events.names import normal, normal_or_none
from minutebook.events.records import Record
from minutebook.events.redaction import secrets_in
from minutebook.events.types.handling import (
    AttemptId,
    CallMade,
    DecisionClosed,
    DecisionOpened,
    DecisionResumed,
    Timing,
    Via,
)
from minutebook.memory.conversations import facts
from minutebook.memory.decisions.comparing import SecretTolerance, same, same_types
from minutebook.memory.decisions.decision import DecisionRecord, DecisionState, Ending, ending_of
from minutebook.projections import conversations, decisions, keys
from minutebook.projections.folding.fold import FACTS, Mark
from minutebook.projections.store import Transaction, Writer
from minutebook.projections.writing.pending import NeedsLockError

_STEPS = (CallMade, DecisionClosed, DecisionResumed)
_LONGEST_KEY = 512
_RECENT = 10_000
"""How many recent decisions are searched for the first try of an opening that is resent."""


@dataclass(frozen=True, slots=True)
class Opening:
    input: Json = None
    handler: str = ""
    code: int | None = None
    """As `store_snapshot` gave it. Without it, the decision is a record that cannot be replayed."""
    key: str | None = None
    subject: str | None = None
    types: Json = None
    attempt: AttemptId | None = None
    secrets: Sequence[str] = ()
    """Texts to hide that only the client knows for secrets."""
    conversation: str | None = None
    via: Via = "handler"
    follows: str | None = None
    """For a call to a provider that names no conversation: the history that it continues."""


@dataclass(frozen=True, slots=True)
class Closing:
    """What is known only as a decision closes, such as corrections to its calls' timings."""

    code: int | None = None
    timings: Sequence[tuple[int, Timing]] | None = None
    histories: Sequence[str] = ()
    """What a later call may give as `follows`, to join this one's conversation."""


def open_decision(
    session: Session, agent: str, opening: Opening, *, again: bool = False
) -> DecisionRecord:
    """Start a decision, or reopen the one that its key already names.

    With `again`, the same attempt has sent this before, and does not know if it committed.
    """
    check_value(opening.input, "The input")
    check_value(opening.types, "The input")
    if opening.key is not None and not 0 < len(opening.key) <= _LONGEST_KEY:
        raise MinutebookError(f"A decision's key must have from 1 to {_LONGEST_KEY} characters.")
    if opening.subject is not None:
        opening = replace(opening, subject=subjects.check(opening.subject))

    if opening.via == "import" and session.role != "operator":
        raise ForbiddenError("Only an operator may import decisions. Use an operator key.")

    def begin(tx: Writer) -> DecisionRecord | tuple[Agent, Record[DecisionOpened], str | None]:
        key, keyring = opening.key, session.keyring
        if again or (key is not None and keys.may_be_taken(tx, key, keyring)):
            if not isinstance(tx, Transaction):
                raise NeedsLockError
            found = None if key is None else keys.find(tx, key, keyring)
            if position := found or (again and _opened_by(tx, opening.attempt)):
                return _reopen(session, tx, tx.log.get(position, DecisionOpened), opening)
        digest = _stored_digest(tx, opening.code)
        return tx.agent, append_opening(session, tx, opening, tx.version()), digest

    begun = session.write_optimistically(agent, begin, create=True)
    if isinstance(begun, DecisionRecord):
        return begun
    owner, opened, digest = begun  # The opening's time is known only now.
    if opened.event.for_facts:
        lessons.read_facts(session, owner, opened.position)
    return decisions.build_record(owner, opened, digest, DecisionState())


def append_opening(
    session: Session, tx: Writer, opening: Opening, version: int
) -> Record[DecisionOpened]:
    """Append a decision's first event, and index it by its key and conversation."""
    subject, (name, first) = opening.subject, _conversation(tx, opening)
    opened = DecisionOpened(
        version=version,
        code=opening.code,
        key_hash=None,
        via=opening.via,
        first=first,
        for_facts=name is not None and _may_hold_facts(tx, opening),
        attempt=opening.attempt,
        conversation=name,
        handler=opening.handler,
        key=opening.key,
        subject=subject,
        input=opening.input,
        types=opening.types,
    )
    record = tx.append(session.seal(opened, opening.secrets), subject=subject, conversation=name)
    if opening.key is not None:
        keys.add(tx, record.position, opening.key)
    if name is not None:
        tx.assume(("conversation", name, subject), first or record.position)
    return record


def close_decision(
    session: Session,
    agent: str,
    identifier: str,
    ending: Ending,
    closing: Closing = Closing(),
    writing: Writing = Writing(),
) -> Ending:
    """Close a decision. Return its ending: this one, unless another attempt's came first."""
    for value in (ending.result, ending.types, ending.yielded):
        check_value(value, "The result")
    calls.check_earlier(writing)

    def close(tx: Writer) -> Ending:
        decision, caused = calls.checked_events(tx, identifier, writing)
        last = caused[-1].event if caused else None
        plainly_open = last is None or (isinstance(last, CallMade) and last.highest is not None)
        if ending.failed or not plainly_open:
            caused = tx.event_group(decision)[1:]
            if earlier := DecisionState.of(caused).closed:
                return ending_of(tx.log.get(earlier.position, DecisionClosed).event)
        _stored_digest(tx, closing.code)
        steps = [one for one in caused if isinstance(one.event, _STEPS)]
        state = DecisionState.of(
            caused + calls.append_earlier(session, tx, decision, steps, writing)
        )
        failures = state.last_failures() if ending.failed else []
        closed = DecisionClosed(
            failed=ending.failed,
            doubtful=tuple(c.ordinal for c in failures if c.sort == "effect"),
            code=closing.code,
            timings=None if closing.timings is None else tuple(closing.timings),
            attempt=ending.attempt,
            result=ending.result,
            types=ending.types,
            yielded=ending.yielded,
            sources=calls.sources(decision, state.last_call),
        )
        record = tx.append(session.seal(closed, writing.secrets), cause=decision)
        conversations.add_histories(tx, decision, closing.histories)
        return ending_of(record.event)

    return session.write_optimistically(agent, close)


def decision_record(session: Session, agent: str, identifier: str) -> DecisionRecord:
    with session.reading(agent) as memory:
        return decisions.record_of(memory.log, decisions.find_handled(memory.log, identifier))


def revealed(
    session: Session, agent: str, identifier: str, *, key: str | None = None, input: Json = None
) -> DecisionRecord:
    """A decision's record with its secrets: for an operator, or given its own key and input."""
    with session.reading(agent) as memory:
        log = memory.log
        stored = decisions.find_handled(log, identifier)
        opened = stored.holding(session.unseal(stored.event))
        own = key is not None and key == opened.event.key and same(opened.event.input, input)
        if not (own or session.role == "operator"):
            raise SealedError(
                f"Decision {identifier} holds secrets. Only an operator gets them, or a retry "
                "with the decision's own key and input."
            )
        state = decisions.course(log, opened.position)
        parts = filter(None, (stored, *state.calls.values(), state.closed))
        hidden = {text for r in parts for text in sealing.hidden_texts(r.event, session.keyring)}
        state.calls = {n: r.holding(session.unseal(r.event)) for n, r in state.calls.items()}
        if state.closed:
            state.closed = state.closed.holding(session.unseal(state.closed.event))
        secrets = sorted(secrets_in({"password": list(hidden)}))  # Only the distinctive ones.
        return replace(decisions.record_of(log, opened, state), secrets=tuple(secrets))


def resume(session: Session, tx: Transaction, decision: int) -> None:
    """Reopen a decision that has failed."""
    tx.append(DecisionResumed(), cause=decision)
    state = decisions.course(tx.log, decision)
    for effect in state.last_failures():
        # An effect may have taken hold before it raised, as a payment that timed out may have.
        calls.append(tx, state, calls.amend(session, effect, "intended"))


def _conversation(tx: Writer, opening: Opening) -> tuple[str | None, int | None]:
    """Return the name of a decision's conversation, and where that began if it has.

    A call to a provider always has one: that which it names or continues, or a new one.
    """
    if opening.conversation is not None:
        name = normal(opening.conversation)
    elif opening.via == "handler":
        return None, None
    elif continued := opening.follows and conversations.continued_by(tx.log, opening.follows):
        name = continued
    else:
        return f"chat-{os.urandom(6).hex()}", None
    key = ("conversation", name, opening.subject)
    return name, tx.cached(key, lambda m: conversations.start(m.log, name, opening.subject))


def _may_hold_facts(tx: Writer, opening: Opening) -> bool:
    wanted = opening.subject is not None and tx.cached(
        FACTS, lambda m: m.marked(Mark.FEATURE, FACTS)
    )
    return bool(wanted and facts.statement("", opening.handler, opening.input))


def _opened_by(tx: Writer, attempt: str | None) -> int | None:
    recent = islice(tx.log.scan(DecisionOpened, backwards=True, facts_only=True), _RECENT)
    return next((r.position for r in recent if attempt and r.event.attempt == attempt), None)


def _stored_digest(tx: Writer, position: int | None) -> str | None:
    if position is None:
        return None
    digest = tx.cached(("code", position), lambda m: decisions.code_digest(m.log, position))
    if digest is None:
        raise NotFoundError(f"No code is stored at position {position}. Store it first.")
    return digest


def _reopen(
    session: Session, tx: Transaction, earlier: Record[DecisionOpened], opening: Opening
) -> DecisionRecord:
    record = decisions.record_of(tx.log, earlier)
    if record.erased:
        raise ErasedError(f"This key's decision, {record.id}, has been erased. Use a new key.")
    if not _asks_the_same(session, earlier.event, opening):
        raise ConflictError(
            f"This key names decision {record.id}, which had another handler, subject or input. "
            "Use a new key for a new decision."
        )
    if not (record.ending and record.ending.failed):
        return record
    resume(session, tx, earlier.position)
    return decisions.record_of(tx.log, earlier)


def _asks_the_same(session: Session, stored: DecisionOpened, opening: Opening) -> bool:
    """Whether a retry has the same handler name, subject and input. The module may differ."""
    opened = session.unseal(stored)
    # A `SecretStr`'s text is among the types.
    if stored.sealed and not same_types(opened.types, opening.types, SecretTolerance()):
        return False
    recorded = [opened.handler.rpartition(":")[2], normal_or_none(opened.subject), opened.input]
    asked = [opening.handler.rpartition(":")[2], opening.subject, opening.input]
    return same(recorded, asked, SecretTolerance(redacted=opened.types is None))
