"""The tape of a live decision. It makes each call once, even across crashes and rival processes.

Calls already on record under the decision's key are answered from it. Where two processes race,
the first to record a call wins, and the other goes on from the winner's answer.

A call gets its ordinal as it goes on record, one at a time. So whoever records an effect has seen
every call before it, and no rival can hold the same effect under another ordinal.
"""

import threading
import time
from collections import Counter
from dataclasses import replace
from hashlib import sha256
from typing import NoReturn, Protocol

from minutebook.events.encoding import Json, encode
from minutebook.events.errors import ConflictError, MinutebookError, OutcomeUnknownError
from minutebook.events.redaction import redact
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.decisions.tapes.base import Step, Tape, answer
from minutebook.memory.decisions.values import plain_error

_PATIENCE_SECONDS = 3.0
"""How long to wait for a rival that may still be at work."""
_POLL_SECONDS = 0.05
_UNNUMBERED = 0


class Journal(Protocol):
    def __call__(self, call: Call, /) -> Call | None:
        """Put a call on record. If another stands at its ordinal, return that one instead."""
        ...


class LiveTape(Tape):
    def __init__(self, record: DecisionRecord, journal: Journal, *, ordered: bool) -> None:
        super().__init__(record.calls, ordered=ordered)
        self._record, self._journal = record, journal
        self._taken = {call.ordinal for call in record.calls}
        self._occurrences: Counter[bytes] = Counter()
        self._numbering = threading.Lock()

    def play(self, step: Step) -> Json:
        key = self._idempotency_key(step)
        recorded = self.take(step)
        if recorded is None and self._ordered and self.unplayed:
            self._refuse(step, self.unplayed[0])
        ordinal = recorded.ordinal if recorded else _UNNUMBERED
        call = Call(ordinal, step.sort, redact(step.name), redact(step.request), "intended")
        if recorded is None and step.sort == "effect":
            call, recorded = self._enter(step, call)
        if recorded and recorded.status == "intended":
            recorded = None if step.repeatable else self._await_rival(step, call)
        return answer(recorded) if recorded else self._perform(step, call, key)

    def conclude(self) -> None:
        """Raise unless the handler's result accounts for the whole record."""
        if self.halted:
            raise self.halted
        if left := self._effect_ahead():
            self._conflict(left, f"the handler ends, and had gone on to {left.label}")

    def _perform(self, step: Step, call: Call, key: str) -> Json:
        try:
            reply = step.perform(key)
        except Exception as error:
            raised = replace(call, status="raised", reply=redact(plain_error(error)))
            if rival := self._enter(step, raised)[1]:
                return answer(rival)
            raise
        used = _revisions(reply) if step.sort == "recall" else ()
        returned = replace(call, status="returned", reply=redact(reply), used=used)
        rival = self._enter(step, returned)[1]
        return answer(rival) if rival else reply

    def _enter(self, step: Step, call: Call) -> tuple[Call, Call | None]:
        """Put a call on record. Return it with its ordinal, and a rival's if that came first."""
        if call.ordinal != _UNNUMBERED:
            return call, self._put(step, call)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            with self._numbering:
                if rival := self.take(step):
                    return replace(call, ordinal=rival.ordinal), rival
                ahead = self._effect_ahead() if step.sort == "effect" else None
                if ahead is None:
                    numbered = replace(call, ordinal=self._next_ordinal())
                    if (rival := self._put(step, numbered, new=True)) is None:
                        return numbered, None
                    with self._lock:
                        self.unplayed.append(rival)
                    continue
            # Another branch may be about to claim it. If none does, this is its altered repeat.
            if time.monotonic() > deadline:
                self._refuse(step, ahead)
            time.sleep(_POLL_SECONDS)

    def _effect_ahead(self) -> Call | None:
        """A recorded effect that the handler has not come to."""
        with self._lock:
            return next((call for call in self.unplayed if call.sort == "effect"), None)

    def _await_rival(self, step: Step, intent: Call) -> Call | None:
        """Whoever intended this effect may still be making it. Return None if it is now ours."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (recorded := self._put(step, intent)) and recorded.status == "intended":
            if time.monotonic() > deadline:
                self.halt(
                    OutcomeUnknownError(
                        f"Outcome unknown: decision {self._record.id} began {step.label} (step "
                        f"{intent.ordinal}), and no result is on record. Find out whether it "
                        "happened, and say so with `minutebook settle`."
                    )
                )
            time.sleep(_POLL_SECONDS)
        return recorded

    def _put(self, step: Step, call: Call, *, new: bool = False) -> Call | None:
        """Among concurrent calls, a `new` ordinal may prove to hold some other call."""
        try:
            rival = self._journal(call)
        except MinutebookError as error:
            self.halt(error)  # A decision with a gap in its record must not finish.
        if rival and (self._ordered or not new) and step.departure_from(rival):
            self._refuse(step, rival)
        return rival

    def _refuse(self, step: Step, recorded: Call) -> NoReturn:
        self._conflict(recorded, step.departure_from(recorded))

    def _conflict(self, recorded: Call, difference: str | None) -> NoReturn:
        self.halt(
            ConflictError(
                f"Decision {self._record.id} was begun otherwise. Step {recorded.ordinal} "
                f"differs: {difference}. Finish it with its own code. Under a new key, any effect "
                "that it made is made again."
            )
        )

    def _next_ordinal(self) -> int:
        ordinal = next(n for n in range(1, len(self._taken) + 2) if n not in self._taken)
        self._taken.add(ordinal)
        return ordinal

    def _idempotency_key(self, step: Step) -> str:
        """From what is asked and not from its ordinal, which concurrency can shuffle."""
        if step.sort != "effect":
            return ""
        asked = encode([self._record.nonce, step.name, redact(step.request)])
        with self._lock:
            self._occurrences[asked] += 1
            return sha256(asked + b"%d" % self._occurrences[asked]).hexdigest()[:32]


def _revisions(hits: Json) -> tuple[int, ...]:
    """Those that a recall returned or relied on, each once."""
    found = [revision for hit in hits for revision in (hit["revision"], *hit["relied_on"])]
    return tuple(dict.fromkeys(found))
