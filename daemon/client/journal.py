"""One attempt's writes to a decision. Each is safe to send again, and reaches no other decision.

A call that need not be durable yet is held, and travels with the next write. If none comes within
half a second, it is sent in the background.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from itertools import chain, repeat
from typing import TypeVar

from minutebook.daemon.api.errors import RateLimitedError, UnderWayError, UnreachableError
from minutebook.daemon.client.backend import PAUSES, Backend
from minutebook.daemon.client.heartbeat import Heartbeat
from minutebook.daemon.client.timer import Timer
from minutebook.daemon.service.decisions import calls, recording
from minutebook.daemon.service.decisions.calls import Entered, Writing
from minutebook.daemon.service.decisions.recording import Closing, Opening
from minutebook.events.encoding import encode, fields_of
from minutebook.events.errors import (
    DatabaseError,
    LostWriteError,
    OvertakenError,
    TooLargeError,
)
from minutebook.events.limits import check_value
from minutebook.events.redaction import REDACTED
from minutebook.memory.decisions.decision import Call, DecisionRecord, Ending
from minutebook.memory.decisions.tapes.journal import CompetingCall, Overtaken

R = TypeVar("R")

_RETRY_SECONDS = sum(PAUSES)
_OUTCOME_RETRY_SECONDS = 300.0
"""For an effect's outcome, which only this process holds."""
_MAX_HELD, _MAX_HELD_BYTES = 100, 1 << 20

_timer = Timer(seconds=0.5)
_logger = logging.getLogger(__name__)


class BackendJournal:
    def __init__(
        self, backend: Backend, agent: str, opening: Opening, heartbeat: Heartbeat
    ) -> None:
        """Open a decision, or reopen the one that its key names."""
        self._backend, self.agent, self._heartbeat = backend, agent, heartbeat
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
        self._lost = False
        """Whether the database has lost calls, and they have not all been sent again."""
        self._held: list[Call] = []
        self._room = _MAX_HELD_BYTES
        """How many more bytes may be held."""
        self._secrets: Collection[str] = ()
        """Those that were known when a call was last held."""
        self._lock = threading.RLock()

    def hold(self, call: Call, secrets: Collection[str], /) -> bool:
        if not calls.may_wait(call) or call.ordinal > calls.MAX_CALLS:
            return False
        try:  # As it will lie in a request.
            size = check_value([{**fields_of(call), "timing": None}], "The call")
        except TooLargeError:
            return False
        with self._lock:
            if size > self._room or len(self._held) >= _MAX_HELD:
                return False
            self._held.append(replace(call, attempt=self.attempt))
            self._room, self._secrets = self._room - size, secrets
            _timer.set(self.try_to_flush)
        return True

    def put(self, call: Call, secrets: Collection[str], /) -> CompetingCall | None:
        call = replace(call, attempt=self.attempt)
        is_outcome = call.sort == "effect" and call.status in ("returned", "raised")
        timeout = _OUTCOME_RETRY_SECONDS if is_outcome else _RETRY_SECONDS
        with self.heartbeat() if is_outcome else nullcontext(), self._lock:  # It may have to queue.
            if any(held.ordinal == call.ordinal for held in self._held):
                self.flush()
            # So an effect's outcome goes alone, and no later call can get it refused.
            earlier = [held for held in self._held if held.ordinal < call.ordinal]
            entered = self._put(call, earlier, secrets, timeout)
        if (competitor := entered.standing) is None:
            return None
        if _has_placeholder([competitor.request, competitor.reply, competitor.reply_types]):
            competitor = next(
                (c for c in self._revealed().calls if c.ordinal == competitor.ordinal), competitor
            )
        return CompetingCall(competitor, entered.running)

    def flush(self, timeout: float = _RETRY_SECONDS) -> None:
        with self._lock:
            if self._held:
                *earlier, last = self._held
                if self._put(last, earlier, self._secrets, timeout).standing:
                    raise self._overtaken()

    def try_to_flush(self) -> None:
        """Send the held calls once. If that fails, the next call is not held, and finds out why."""
        with self._lock, suppress(Exception, Overtaken):
            if self._held:
                self._room = 0
                self.flush(timeout=0)

    def close(self, ending: Ending, closing: Closing, secrets: Collection[str]) -> Ending | None:
        """End the decision. If another attempt has ended it first, return that one's ending."""
        own = replace(ending, attempt=self.attempt)

        def close(writing: Writing) -> Ending:
            return self._backend.call(
                recording.close_decision, self.agent, self._id, own, closing, writing
            )

        with self._lock:
            standing = self._write(close, tuple(self._held), secrets, _RETRY_SECONDS)
            self._note_written(self._held)
        if standing.attempt == self.attempt:
            return None
        return (self._revealed().ending or standing) if _is_redacted(standing) else standing

    def heartbeat(self) -> AbstractContextManager[None]:
        """Send heartbeats during a block, if the decision has a key that others could retry."""
        return nullcontext() if self._opening.key is None else self._heartbeat.during(self._id)

    def _put(
        self, call: Call, earlier: Sequence[Call], secrets: Collection[str], timeout: float
    ) -> Entered:
        entered = self._write(lambda sent: self._enter(call, sent), earlier, secrets, timeout)
        self._position = entered.position
        self._note_written(earlier if entered.standing else [*earlier, call])
        return entered

    def _note_written(self, written: Sequence[Call]) -> None:
        self._written += written
        ordinals = {call.ordinal for call in written}
        self._held = [held for held in self._held if held.ordinal not in ordinals]
        if not self._held:
            self._room = _MAX_HELD_BYTES
            _timer.cancel(self.try_to_flush)

    def _enter(self, call: Call, writing: Writing) -> Entered:
        return self._backend.call(calls.record_call, self.agent, self._id, call, writing)

    def _write(
        self,
        send: Callable[[Writing], R],
        earlier: Sequence[Call],
        secrets: Collection[str],
        timeout: float,
    ) -> R:
        writing = Writing(self.record.nonce, self._position, sorted(secrets), earlier)

        def send_with_any_lost() -> R:
            try:
                if not self._lost:
                    return send(writing)
            except LostWriteError:
                _logger.warning("The database lost calls of %s. They are sent again.", self._id)
                self._lost = True
            for call in self._written:
                if self._enter(call, replace(writing, after=0, earlier=())).standing:
                    raise LostWriteError(
                        f"The database has lost calls of decision {self._id}, and another process "
                        "has gone on without them. Check the decision's effects."
                    )
            self._lost = False
            return send(replace(writing, after=0))

        try:
            return _retried(send_with_any_lost, timeout)
        except OvertakenError:
            raise self._overtaken() from None

    def _overtaken(self) -> BaseException:
        """Without a key, starting again would open another decision, and repeat its effects."""
        return calls.overtaken(self._id) if self._opening.key is None else Overtaken()

    def _revealed(self) -> DecisionRecord:
        key, given = self._opening.key, self._opening.input
        return self._backend.call(recording.revealed, self.agent, self._id, key=key, input=given)


def _retried(send: Callable[[], R], timeout: float = _RETRY_SECONDS) -> R:
    """Retry a write that is safe to repeat. A backend does not, if it may have committed."""
    deadline, pauses = None, iter(PAUSES)
    while True:
        try:
            return send()
        except (DatabaseError, RateLimitedError, UnreachableError, UnderWayError):
            deadline = deadline or time.monotonic() + timeout
            if time.monotonic() >= deadline:
                raise
        time.sleep(next(pauses, PAUSES[-1]))


def _is_redacted(ending: Ending) -> bool:
    return _has_placeholder([ending.result, ending.types, ending.yielded])


def _has_placeholder(value: object) -> bool:
    return REDACTED.encode() in encode(value)
