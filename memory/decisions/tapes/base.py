"""What all tapes share: matching a handler's call to a recorded one, and halting the handler."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os.path import commonprefix
from typing import NoReturn

from minutebook.events.encoding import Json
from minutebook.events.redaction import redact
from minutebook.events.types.handling import Sort
from minutebook.memory.decisions.decision import Call
from minutebook.memory.decisions.values import revived_error
from minutebook.memory.rulebook.observations import brief, differences

_CONTEXT, _LEAST_SKIPPED = 20, 10
"""In characters, before the first change in a text."""


@dataclass(frozen=True, slots=True)
class Step:
    """A call that a handler is making."""

    sort: Sort
    name: str
    request: Json
    perform: Callable[[str], Json]
    """Makes the real call, given an idempotency key."""
    repeatable: bool = False
    """An effect that is idempotent, or a tool that is pure."""

    @property
    def label(self) -> str:
        return Call(0, self.sort, self.name, None).label

    def departure_from(self, call: Call) -> str | None:
        """How this differs from a recorded call, if it does."""
        if (self.sort, redact(self.name)) != (call.sort, call.name):
            return f"it is {self.label}, and was {call.label}"
        return departure(f"{self.label}: ", call.request, self.request)


def departure(prefix: str, recorded: Json, now: Json) -> str | None:
    """Describe the first difference between two values, if there is one."""
    for difference in differences(recorded, redact(now)):
        old, new = _from_first_change(difference.old, difference.new)
        place = difference.where if difference.path else "it"
        return f"{prefix}{place} is {brief(new)}, and was {brief(old)}"
    return None


def _from_first_change(old: Json, new: Json) -> tuple[Json, Json]:
    """Long texts mostly start alike, so skip to where they part."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return old, new
    start = len(commonprefix([old, new])) - _CONTEXT  # noqa: RUF071 - they are no paths.
    return (old, new) if start < _LEAST_SKIPPED else (f"…{old[start:]}", f"…{new[start:]}")


class Halt(BaseException):
    """Stops a handler. It is no `Exception`, so that the handler's own `except` lets it by."""


class Tape(ABC):
    def __init__(self, calls: Iterable[Call], *, ordered: bool) -> None:
        """Concurrent calls have no order that a rerun could keep, and are matched by request."""
        self.unplayed = sorted(calls, key=lambda call: call.ordinal)
        self.halted: BaseException | None = None
        """Stays set even if the handler swallows it."""
        self._ordered = ordered
        self._lock = threading.Lock()

    @abstractmethod
    def play(self, step: Step) -> Json:
        """Return the step's reply, or raise its exception."""

    def halt(self, reason: BaseException) -> NoReturn:
        self.halted = self.halted or reason
        raise self.halted

    def take(self, step: Step) -> Call | None:
        """The recorded call that this step repeats, if there is one."""
        if self.halted:
            raise self.halted
        with self._lock:
            for call in self.unplayed[:1] if self._ordered else self.unplayed:
                if step.departure_from(call) is None:
                    self.unplayed.remove(call)
                    return call
        return None


def answer(call: Call) -> Json:
    """Return the recorded reply, or raise the recorded exception."""
    if call.status == "raised":
        raise revived_error(call.reply)
    return call.reply
