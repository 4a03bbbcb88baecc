"""What a process knows of the end of an agent's log, so that its next write need not read it.

It is true for as long as the head's stamp is the one that this process last saw or left. Any other
writer, an erasure, a rollback and a failover all change the stamp. A write that used the tail
commits only if the stamp is unchanged, so nothing stale is ever written or returned.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from minutebook.events.agents import Agent
from minutebook.events.append import Appended
from minutebook.events.envelope import Envelope
from minutebook.events.log import Tokens
from minutebook.events.preparing import NewEvent
from minutebook.events.storage.tables import STEP_TYPES

_MAX_ENTRIES = 4096


@dataclass(slots=True)
class _Group:
    """An event and those that it caused."""

    envelopes: list[Envelope]
    whole: bool = True
    """If not, steps before the last that was read may be missing."""


@dataclass(slots=True, eq=False)
class Tail:
    """It holds envelopes and tokens, and no body."""

    stamp: str
    """The head's stamp after the last commit."""
    size: int
    """The log's size once every queued write has committed."""
    subjects: Tokens = field(default_factory=dict)
    cached: dict[Hashable, Any] = field(default_factory=dict)
    """The results of `Writer.cached`."""
    _groups: dict[int, _Group] = field(default_factory=dict)
    _last_caused: dict[int | None, int] = field(default_factory=dict)

    def is_full(self) -> bool:
        return len(self.subjects) + len(self.cached) > _MAX_ENTRIES

    def group(self, position: int, *, end_only: bool) -> list[Envelope] | None:
        """Return what `Log.event_group` would, or None if it is unknown or about to change."""
        group = self._groups.get(position)
        if group is None or not (group.whole or end_only):
            return None
        if group.envelopes[-1].position < self._last_caused.get(position, 0):
            return None
        if not end_only:
            return group.envelopes
        steps = (one for one in reversed(group.envelopes) if one.type in STEP_TYPES)
        first = group.envelopes[0]
        return [first] if (last := next(steps, first)) is first else [first, last]

    def add_group(self, position: int, envelopes: list[Envelope], *, end_only: bool) -> None:
        """Keep what `Log.event_group` returned while no write was queued."""
        if envelopes and envelopes[0].position == position:
            self._groups[position] = _Group(list(envelopes), whole=not end_only)
            self._last_caused.pop(position, None)

    def add_queued(self, events: Sequence[NewEvent]) -> None:
        for event in events:
            self.size += 1
            self.subjects[self.size] = event.tokens
            self._last_caused[event.content.cause] = self.size

    def add_committed(self, agent: Agent, events: Sequence[NewEvent], appended: Appended) -> None:
        self.stamp = appended.head.stamp
        for position, event in enumerate(events, appended.head.size - len(events) + 1):
            envelope = Envelope(agent.uuid, position, appended.time, *event.content)
            if group := self._groups.get(envelope.cause or 0):
                group.envelopes.append(envelope)
            self._groups[position] = _Group([envelope])
