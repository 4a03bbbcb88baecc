"""Finds a log's position at a given time, even if the database's clock was sometimes wrong.

Positions give the true order. Stamps rise with them, except at a *setback*, where the clock was
found behind the previous stamp. Either the events before it were stamped ahead, or those after it
behind. Their stamps are ignored: such an event counts as written with the next one whose stamp is
trusted, which is the latest that it can have been. So retention never erases it early.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise

import sqlalchemy as sa

from minutebook.events.agents import Agent
from minutebook.events.storage.tables import events, heads

TOLERANCE = timedelta(seconds=1)
"""A clock that is behind the previous stamp by no more than this repeats that stamp."""

_IMPLAUSIBLE = timedelta.max
_UNKNOWN = _IMPLAUSIBLE / 2


class TimeIndex:
    """The positions whose timestamps are trusted, as ranges in which time never goes back."""

    def __init__(
        self, stamp: Callable[[int], datetime], size: int, setbacks: Iterable[int], now: datetime
    ) -> None:
        self._stamp, self._size, self._now = cache(stamp), size, now
        self._trusted: list[range] = []
        starts = sorted({1, *(position for position in setbacks if position <= size)})
        for first, stop in pairwise([*starts, size + 1]):
            for run in self._until([range(first, stop)], now + TOLERANCE):
                self._add(run)

    def position_at(self, time: datetime) -> int:
        """Return the last position that is known to have been written by `time`."""
        written = self._until(self._trusted, time)
        if written == self._trusted and time >= self._now - TOLERANCE:
            return self._size
        return written[-1][-1] if written else 0

    def _add(self, run: range) -> None:
        """Add a range of positions, and drop the side of its setback whose stamps are wrong.

        Wrong stamps span no more time than the gap that the others leave for them. If that holds
        for both sides, the narrower gap is the likelier.
        """
        stamp, trusted = self._stamp, self._trusted
        if trusted and (low := stamp(run[0])) < (high := stamp(trusted[-1][-1])):
            before = self._until(trusted, low)
            first_ahead = next(r for r in trusted if stamp(r[-1]) > low)
            ahead = high - stamp(first_ahead[bisect_right(first_ahead, low, key=stamp)])
            gap_before = low - stamp(before[-1][-1]) if before else _UNKNOWN

            count = bisect_left(run, high, key=stamp)
            behind, after = stamp(run[count - 1]) - low, run[count:]
            gap_after = (stamp(after[0]) if after else self._now) - high

            if _fit(ahead, gap_before) < _fit(behind, gap_after):
                self._trusted = before
            else:
                run = after
        if run:
            self._trusted.append(run)

    def _until(self, runs: list[range], time: datetime) -> list[range]:
        clipped = (run[: bisect_right(run, time, key=self._stamp)] for run in runs)
        return [run for run in clipped if run]


def _fit(span: timedelta, gap: timedelta) -> timedelta:
    return gap if span <= gap + TOLERANCE else _IMPLAUSIBLE


def now(connection: sa.Connection) -> datetime:
    """Return the later of Postgres's time and ours, so that a slow clock invalidates no stamp."""
    there: datetime = connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
    return max(there, datetime.now(UTC))


def setbacks(connection: sa.Connection, agent: Agent) -> set[int]:
    """Return every position whose timestamp may be earlier than the one before it."""
    found = set()
    for holder, first, last in agent.segments:
        noted = connection.scalar(sa.select(heads.c.setbacks).where(heads.c.agent == holder))
        found |= {first, *(position for position in noted or () if position <= last)}
    return found


def record_setbacks(connection: sa.Connection, agent: Agent) -> None:
    """Find and store the setbacks among events that were imported with their timestamps."""
    fell = events.c.time < sa.func.lag(events.c.time).over(order_by=events.c.position)
    steps = sa.select(events.c.position, fell.label("fell")).where(events.c.agent == agent.id)
    step = steps.subquery().c
    found = connection.scalars(sa.select(step.position).where(step.fell)).all()
    connection.execute(heads.update().where(heads.c.agent == agent.id).values(setbacks=found))
