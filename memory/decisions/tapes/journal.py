"""The journal that a live tape writes to, and the conversion of pending calls to records."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from minutebook.events.encoding import Json
from minutebook.events.types.handling import Status
from minutebook.memory.decisions import codec, pieces
from minutebook.memory.decisions.codec import Encoded
from minutebook.memory.decisions.decision import Call
from minutebook.memory.decisions.tapes.base import Halt
from minutebook.memory.decisions.tapes.step import CallResult, PendingCall, Step


class CompetingCall(NamedTuple):
    """A call that another attempt at the same decision has already recorded."""

    call: Call
    running: bool
    """Whether it is an effect that its process is still making."""


class Overtaken(Halt):
    """Another attempt has recorded calls in place of held ones. The handler must start again."""


class Journal(Protocol):
    agent: str

    def hold(self, call: Call, secrets: Collection[str], /) -> bool:
        """Keep a new call for a later write. Return False if it must be `put` now."""

    def put(self, call: Call, secrets: Collection[str], /) -> CompetingCall | None:
        """Record a call, after the held ones that come before it.

        If another attempt's call conflicts with it, return that one instead.
        """

    def flush(self) -> None:
        """Record the held calls."""

    def heartbeat(self) -> AbstractContextManager[None]:
        """Tell other attempts, for the length of a block, that an effect is still running."""


def encoded(step: Step[Any], outcome: CallResult) -> Encoded:
    if outcome.error is not None:
        return codec.encode(outcome.error)
    return Encoded(step.store(outcome.value), None) if step.store else codec.encode(outcome.value)


def as_call(pending: PendingCall, ordinal: int) -> Call:
    """Return the record of a pending call in its current state."""
    step, status = pending.step, _status(pending)
    reply = pending.reply or Encoded(None, None)
    answered = status == "returned" and reply.types is None
    return Call(
        ordinal=ordinal,
        sort=step.sort,
        name=step.name,
        request=step.request,
        status=status,
        reply=reply.json,
        used=_revisions(step.sort, reply.json) if answered else (),
        request_types=step.request_types,
        reply_types=reply.types,
        yielded=pieces.pack_text(pending.pieces) if step.stream else None,
        timing=replace(pending.timing, aside=True) if pending.remade else pending.timing,
    )


def _status(pending: PendingCall) -> Status:
    if pending.reply and pending.outcome:
        return "returned" if pending.outcome.error is None else "raised"
    may_happen = pending.step.sort == "effect" and (pending.started or not pending.timing.cancelled)
    return "intended" if may_happen else "cancelled"


def _revisions(sort: str, reply: Json) -> tuple[int, ...]:
    """Return the revisions that a recall or a prediction returned or relied on, each once."""
    if sort == "predict":
        return tuple(reply["used"])
    hits = reply if sort == "recall" else ()
    found = [revision for hit in hits for revision in (hit["revision"], *hit["relied_on"])]
    return tuple(dict.fromkeys(found))
