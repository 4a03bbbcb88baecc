"""Finds the recorded call that a handler's step repeats."""

import json
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from minutebook.events.redaction import environment_secrets
from minutebook.memory.decisions.comparing import (
    SecretTolerance,
    describe_difference,
    same,
    same_types,
)
from minutebook.memory.decisions.decision import Call
from minutebook.memory.decisions.tapes.ordering import NEVER
from minutebook.memory.decisions.tapes.step import PendingCall, Step


class UnmatchedCalls:
    """The recorded calls that the handler has not reached yet, in the order that they began.

    Calls that are not concurrent must come in that order. The rest are matched by request.
    """

    def __init__(
        self, calls: Iterable[Call], tolerance: SecretTolerance, *, in_order: bool
    ) -> None:
        self._tolerance, self._in_order = tolerance, in_order
        self._calls: OrderedDict[int, Call] = OrderedDict()
        self._sequential: OrderedDict[int, Call] = OrderedDict()
        self._aside_after: defaultdict[int, list[Call]] = defaultdict(list)
        self._by_request: defaultdict[str, dict[int, Call]] | None = None
        for call in sorted(calls, key=lambda c: (c.timing.began if c.timing else 0, c.ordinal)):
            self.add(call)

    def __iter__(self) -> Iterator[Call]:
        return iter(self._calls.values())

    def add(self, call: Call) -> None:
        self._calls[call.ordinal] = call
        if not (call.concurrent or call.aside):
            self._sequential[call.ordinal] = call
        if call.timing and call.aside:
            self._aside_after[call.timing.after].append(call)
        if self._by_request is not None:
            self._by_request[_key(call)][call.ordinal] = call

    def due(self, pending: PendingCall) -> Call | None:
        """Return the recorded call that a step must repeat, if the step has a fixed order."""
        timing = pending.timing
        free = timing.concurrent or timing.aside or not self._in_order
        return None if free else next(iter(self._sequential.values()), None)

    def take(self, pending: PendingCall) -> Call | None:
        """Remove and return the call that a step repeats, if there is one."""
        if not self._calls:
            return None
        step, due = pending.step, self.due(pending)
        if due and self._repeats(step, due):
            return self._remove(due)
        first = None
        for call in self._alike(step):
            skips = due and call.ordinal in self._sequential
            if not skips and call.aside == pending.timing.aside and self._repeats(step, call):
                if call.timing is None or call.timing.after == pending.after:
                    return self._remove(call)
                first = first or call
        return first and self._remove(first)

    def take_inside(self, tool: Call) -> Iterator[Call]:
        """Remove and yield the calls that a recorded tool or effect made while it ran."""
        if tool.timing is None:
            return
        previous, ended = [tool.timing.began], tool.timing.ended or NEVER
        while previous:
            for call in self._aside_after.pop(previous.pop(), ()):
                if call.timing and call.timing.began < ended:
                    previous.append(call.timing.began)
                    if call.ordinal in self._calls:
                        yield self._remove(call)

    def nearest(self, pending: PendingCall) -> Call | None:
        """Return the recorded call that a step most likely replaces."""
        alike = (call for call in self if call.label == pending.step.label)
        return self.due(pending) or next(alike, None) or next(iter(self), None)

    def difference(self, step: Step[Any], call: Call, secrets: Collection[str]) -> str:
        """Describe how a step differs from a recorded call."""
        if not self._has_label(step, call):
            return f"it is {step.label}, and was {call.label}"
        found = describe_difference(call.request, step.request, self._tolerance, lambda: secrets)
        if found is None and self._repeats(step, call):
            return f"{step.label} comes out of turn"
        return f"{step.label}: {found or 'its arguments have other types'}"

    def _alike(self, step: Step[Any]) -> Iterable[Call]:
        """Return every recorded call that may be equal to a step, and few others."""
        if self._by_request is None:
            self._by_request = defaultdict(dict)
            for call in self:
                self._by_request[_key(call)][call.ordinal] = call
        if equal := self._by_request.get(_key(step)):
            return equal.values()
        return self if self._tolerance.redacted or environment_secrets(step.request) else ()

    def _has_label(self, step: Step[Any], call: Call) -> bool:
        return step.sort == call.sort and same(call.name, step.name, self._tolerance)

    def _repeats(self, step: Step[Any], call: Call) -> bool:
        return (
            self._has_label(step, call)
            and same(call.request, step.request, self._tolerance)
            and same_types(call.request_types, step.request_types, self._tolerance)
        )

    def _remove(self, call: Call) -> Call:
        del self._calls[call.ordinal]
        self._sequential.pop(call.ordinal, None)
        if self._by_request is not None:
            del self._by_request[_key(call)][call.ordinal]
        return call


def _key(asked: Call | Step[Any]) -> str:
    return json.dumps([asked.sort, asked.name, asked.request], sort_keys=True)
