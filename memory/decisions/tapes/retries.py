"""What a retry takes over from earlier attempts: their calls, and their idempotency keys."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any

from minutebook.events.encoding import Json, encode
from minutebook.events.redaction import REDACTED
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.comparing import without_environment
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.decisions.tapes.step import Step


class IdempotencyKeys:
    """Derives keys from what is asked, and not from ordinals, which concurrency can reorder."""

    def __init__(self, record: DecisionRecord) -> None:
        self._nonce, self._untyped = record.nonce, record.untyped
        self._occurrences: Counter[bytes] = Counter()

    def issue(self, asked: Call | Step[Any], *, aside: bool) -> str:
        """Return the key for the next occurrence of this request."""
        stable = asked.request if self._untyped else without_environment(asked.request)
        request = encode([self._nonce, asked.name, stable]) + b"+" * aside
        self._occurrences[request] += 1
        return sha256(request + b"%d" % self._occurrences[request]).hexdigest()[:32]


def to_repeat(calls: list[Call]) -> Iterator[Call]:
    """Yield the calls that a retry replays. A last call that timed out is tried anew instead."""
    latest = max((call.timing.began for call in calls if call.timing), default=0)
    for call in calls:
        if not (call.cancelled and call.timing and (call.timing.ended or 0) > latest):
            yield call
        elif call.sort == "effect" and call.status != "cancelled":
            yield replace(call, timing=replace(call.timing, cancelled=False))


def refuse_placeholders(value: Json) -> None:
    """Refuse a value in which version 0.1 redacted a secret, since it kept no copy."""
    if REDACTED.encode() in encode(value):
        raise codec.RestoreError(
            "Its result held a secret that was not kept. Finish the work by hand."
        )
