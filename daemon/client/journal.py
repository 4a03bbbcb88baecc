"""One attempt's writes to a decision. Each is safe to send again, and reaches no other decision."""

import logging
import secrets
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain, repeat
from typing import TypeVar

from minutebook.daemon.api.errors import RateLimitedError, UnderWayError, UnreachableError
from minutebook.daemon.client.backend import PAUSES, Backend
from minutebook.daemon.client.heartbeat import Heartbeat
from minutebook.daemon.service.decisions import calls, recording
from minutebook.daemon.service.decisions.calls import Entered, Writing
from minutebook.daemon.service.decisions.recording import Closing, Opening
from minutebook.events.encoding import encode
from minutebook.events.errors import DatabaseError, LostWriteError
from minutebook.events.redaction import REDACTED
from minutebook.memory.decisions.decision import Call, DecisionRecord, Ending
from minutebook.memory.decisions.tapes.journal import CompetingCall

R = TypeVar("R")

_RETRY_SECONDS = sum(PAUSES)
_OUTCOME_RETRY_SECONDS = 300.0
"""For an effect's outcome, which only this process holds."""

_logger = logging.getLogger(__name__)


class BackendJournal:
    def __init__(
        self, backend: Backend, agent: str, opening: Opening, heartbeat: Heartbeat
    ) -> None:
        """Open a decision, or reopen the one that its key names."""
        self._backend, self._agent, self._heartbeat = backend, agent, heartbeat
        self.attempt = secrets.token_hex(8)
        self._opening = opening = replace(opening, attempt=self.attempt)
        tries = chain([False], repeat(True))
        record = _retried(
            lambda: backend.call(recording.open_decision, agent, opening, again=next(tries))
        )
        self._id = record.id
        needed = _is_redacted(record.ending) if record.ending else record.calls
        self.record = replace(
            self._revealed() if record.sealed and needed else record, sealed=False
        )
        self._written: list[Call] = []
        self._position = 0

    def put(self, call: Call, secrets: Collection[str], /) -> CompetingCall | None:
        call = replace(call, attempt=self.attempt)
        is_outcome = call.sort == "effect" and call.status in ("returned", "raised")
        timeout = _OUTCOME_RETRY_SECONDS if is_outcome else _RETRY_SECONDS
        with self.heartbeat() if is_outcome else nullcontext():  # The write may have to queue.
            entered = self._write(lambda writing: self._enter(call, writing), secrets, timeout)
        self._position = entered.position
        if (competitor := entered.standing) is None:
            self._written.append(call)
            return None
        if _has_placeholder([competitor.request, competitor.reply, competitor.reply_types]):
            competitor = next(
                (c for c in self._revealed().calls if c.ordinal == competitor.ordinal), competitor
            )
        return CompetingCall(competitor, entered.running)

    def close(self, ending: Ending, closing: Closing, secrets: Collection[str]) -> Ending | None:
        """End the decision. If another attempt has ended it first, return that one's ending."""
        own = replace(ending, attempt=self.attempt)

        def close(writing: Writing) -> Ending:
            return self._backend.call(
                recording.close_decision, self._agent, self._id, own, closing, writing
            )

        standing = self._write(close, secrets, _RETRY_SECONDS)
        if standing.attempt == self.attempt:
            return None
        return (self._revealed().ending or standing) if _is_redacted(standing) else standing

    def heartbeat(self) -> AbstractContextManager[None]:
        """Send heartbeats during a block, if the decision has a key that others could retry."""
        return nullcontext() if self._opening.key is None else self._heartbeat.during(self._id)

    def _enter(self, call: Call, writing: Writing) -> Entered:
        return self._backend.call(calls.record_call, self._agent, self._id, call, writing)

    def _write(self, send: Callable[[Writing], R], secrets: Collection[str], timeout: float) -> R:
        writing = Writing(self.record.nonce, self._position, sorted(secrets))

        def send_with_any_lost() -> R:
            try:
                return send(writing)
            except LostWriteError:
                _logger.warning("The database lost calls of %s. They are sent again.", self._id)
            afresh = replace(writing, after=0)
            for call in self._written:
                if self._enter(call, afresh).standing:
                    raise LostWriteError(
                        f"The database has lost calls of decision {self._id}, and another process "
                        "has gone on without them. Check the decision's effects."
                    )
            return send(afresh)

        return _retried(send_with_any_lost, timeout)

    def _revealed(self) -> DecisionRecord:
        key, given = self._opening.key, self._opening.input
        return self._backend.call(recording.revealed, self._agent, self._id, key=key, input=given)


def _retried(send: Callable[[], R], timeout: float = _RETRY_SECONDS) -> R:
    """Retry a write that is safe to repeat. A backend does not, if it may have committed."""
    deadline, pauses = None, iter(PAUSES)
    while True:
        try:
            return send()
        except (DatabaseError, RateLimitedError, UnreachableError, UnderWayError):
            deadline = deadline or time.monotonic() + timeout
            if time.monotonic() > deadline:
                raise
        time.sleep(next(pauses, PAUSES[-1]))


def _is_redacted(ending: Ending) -> bool:
    return _has_placeholder([ending.result, ending.types, ending.yielded])


def _has_placeholder(value: object) -> bool:
    return REDACTED.encode() in encode(value)
