"""Puts other systems' conversations on record. Each reply of their model becomes a decision.

Such a decision is that of the proxy's handler on empty memory, since it recalled nothing of ours.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import groupby
from typing import Any

from minutebook.daemon.files.spool import Spool
from minutebook.daemon.files.traces import conversation_of
from minutebook.daemon.files.traces.pieces import Piece
from minutebook.daemon.service.decisions import code
from minutebook.daemon.service.decisions.recording import Opening, append_opening
from minutebook.daemon.service.learning import conversation_scores
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.encoding import Json, encode
from minutebook.events.types.handling import CallMade, ConversationScored, DecisionClosed
from minutebook.memory.apis import CHAT
from minutebook.memory.conversations import responding, tools
from minutebook.memory.conversations.responding import ApiCall
from minutebook.memory.decisions import built_in, codec
from minutebook.memory.decisions.decision import Feedback
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.decisions.tapes.reruns import UnrecordedTape
from minutebook.memory.decisions.tapes.step import Step
from minutebook.memory.model import Reply
from minutebook.projections import conversations, keys
from minutebook.projections.store import Transaction, Writer
from minutebook.projections.writing.pending import NeedsLockError


@dataclass(frozen=True, slots=True)
class Imported:
    conversations: int
    """How many have gained decisions."""
    decisions: int
    duplicates: int
    """How many decisions were on record already, or belong to a conversation that was erased."""


@dataclass(frozen=True, slots=True)
class _Turn:
    key: str
    call: ApiCall
    reply: Reply


def ingest(session: Session, agent: str, pieces: Spool, *, subject: str | None = None) -> Imported:
    """Add pieces that `files.traces` has checked. Each conversation's turns are one commit.

    `subject` is for those that name none.
    """
    subject = None if subject is None else subjects.check(subject)
    stored = code.store_snapshot(session, agent, responding.handler().tracker.snapshot())
    unlisted = (one for one in pieces if not one["options"].get("tools"))
    likely = tools.inferred(message for one in unlisted for message in CHAT.messages(one))
    grown = added = duplicates = 0
    for (_, own, _), group in groupby(pieces, conversation_of):
        parts = sorted((Piece.model_construct(**one) for one in group), key=lambda one: one.order)
        unnamed = Opening(
            handler=built_in.RESPOND,
            code=stored,
            subject=own or subject,
            types=codec.PLAIN,
            via="import",
        )
        work = partial(_add_conversation, session, unnamed, parts, likely)
        opening, known, new = session.write_optimistically(agent, work)
        _score(session, agent, opening, parts)
        grown, added, duplicates = grown + bool(new), added + new, duplicates + known
    return Imported(grown, added, duplicates)


def _add_conversation(
    session: Session, opening: Opening, parts: list[Piece], likely: list[Json], tx: Writer
) -> tuple[Opening, int, int]:
    """Return the opening with its conversation, and how many turns were left out and added."""
    name, known, new = _place(session, tx, parts, opening.subject, likely)
    opening = replace(opening, conversation=name)
    for turn in new:
        _add(session, tx, opening, turn)
    return opening, known, len(new)


def _place(
    session: Session, tx: Writer, parts: list[Piece], subject: str | None, likely: list[Json]
) -> tuple[str, int, list[_Turn]]:
    """Return a conversation's name, how many of its turns to leave out, and those to add.

    A row continues the conversation of its name only if it repeats it. Otherwise it gets a number.
    """
    number = parts[0].row or 1
    while True:
        name = subjects.numbered(parts[0].name, number)
        turns = {turn.key: turn for part in parts for turn in _turns(part, name, subject, likely)}
        taken = [key for key in turns if keys.may_be_taken(tx, key, session.keyring)]
        if taken and not isinstance(tx, Transaction):
            raise NeedsLockError
        known = {key: at for key in taken if (at := keys.find(tx, key, session.keyring))}
        if known and len(tx.log.unerased(list(known.values()))) < len(known):
            return name, len(turns), []  # New turns would quote those that were erased.
        new = [turn for key, turn in turns.items() if key not in known]
        start = conversations.start(tx.log, name, subject) if new and parts[0].row else None
        if not start or conversations.members(tx.log, [start])[-1] in known.values():
            return name, len(known), new
        number += 1


def _turns(
    piece: Piece, name: str, subject: str | None, likely_tools: Sequence[Json]
) -> Iterator[_Turn]:
    history = sha256(encode([name, subject, piece.id]))
    for place, message in enumerate(piece.messages):
        history.update(encode([one.as_json() for one in CHAT.messages({"messages": [message]})]))
        if place >= piece.first and message["role"] == "assistant":
            request = piece.options | {"messages": piece.messages[:place]}
            read, written = piece.tokens
            said = CHAT.reply({"choices": [{"message": message}], "model": request.get("model")})
            reply = replace(said, input_tokens=read, output_tokens=written)
            call = ApiCall(
                CHAT.name,
                request,
                imported=True,
                likely_tools=() if "tools" in request else likely_tools,
            )
            yield _Turn(f"import-{history.hexdigest()[:24]}", call, reply)


def _add(session: Session, tx: Writer, opening: Opening, turn: _Turn) -> None:
    """Append a decision's events, as its handler would have made them."""
    given = {"args": [turn.call.as_json()], "kwargs": {}}
    opened = append_opening(session, tx, replace(opening, input=given, key=turn.key), 0).position
    d, reply = Recorder(UnrecordedTape(), Sources()), turn.reply
    search = responding.recall_step(d, turn.call)
    asking = responding.model_step(d.sources, turn.call, turn.call.request)
    steps: list[tuple[Step[Any], Json]] = [(search, [])] if search else []
    steps.append((asking, reply.as_json()))
    last = opened
    for ordinal, (step, answer) in enumerate(steps, 1):
        made = CallMade(
            decision=opened,
            ordinal=ordinal,
            sort=step.sort,
            status="returned",
            name=step.name,
            request=step.request,
            reply=answer,
            sources=tuple({opened, last}),
        )
        last = tx.append(session.seal(made), cause=opened).position
    result = responding.outcome(reply)
    closed = DecisionClosed(failed=False, result=result, types=codec.PLAIN, sources=(opened, last))
    tx.append(session.seal(closed), cause=opened)


def _score(session: Session, agent: str, opening: Opening, parts: Sequence[Piece]) -> None:
    """Give the conversation the lowest score that its pieces have, unless it has one already."""
    scored = [Feedback(part.score, part.note) for part in parts if part.score is not None]
    if not scored:
        return
    with session.writing(agent) as tx:
        start = conversations.start(tx.log, opening.conversation or "", opening.subject)
        if start and not tx.log.caused_by([start], ConversationScored, facts_only=True):
            conversation_scores.record(tx, start, min(scored, key=lambda given: given.score))
