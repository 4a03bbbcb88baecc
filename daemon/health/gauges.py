"""The installation's vitals as metrics. Each server reports them, for `ops/deploy/alerts.yaml`."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import sqlalchemy as sa
from opentelemetry.metrics import CallbackOptions, Meter, Observation, get_meter

from minutebook.daemon.health import vitals
from minutebook.daemon.health.vitals import Vitals
from minutebook.events.errors import DatabaseError

_FRESH_SECONDS = 1.0

_GAUGES: dict[tuple[str, str], Callable[[Vitals], Iterable[Observation]]] = {
    ("minutebook.database.size", "By"): lambda now: [Observation(now.database_bytes)],
    ("minutebook.workers.up", ""): lambda now: [Observation(int(now.has_worker))],
    ("minutebook.jobs", "{job}"): lambda now: (
        Observation(count, {"state": state}) for state, count in now.jobs.items()
    ),
    ("minutebook.agents.failing", "{agent}"): lambda now: [Observation(len(now.failing))],
    ("minutebook.agents.damaged", "{agent}"): lambda now: [Observation(len(now.damaged))],
}


def report(engine: sa.Engine, meter: Meter | None = None) -> None:
    """Register the gauges, which are then read at every export."""
    meter, reader = meter or get_meter("minutebook"), _Reader(engine)
    meter.create_observable_gauge("minutebook.database.up", [reader.reach])
    for (name, unit), observe in _GAUGES.items():
        meter.create_observable_gauge(name, [partial(reader.measure, observe)], unit)


class _Reader:
    """Caches the vitals briefly, so that one reading serves all the gauges of an export."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._last: Vitals | None = None
        self._stale_at = 0.0

    def reach(self, _: CallbackOptions) -> Iterator[Observation]:
        yield Observation(int(self._read() is not None))

    def measure(
        self, observe: Callable[[Vitals], Iterable[Observation]], _: CallbackOptions
    ) -> Iterable[Observation]:
        return observe(now) if (now := self._read()) else ()

    def _read(self) -> Vitals | None:
        if time.monotonic() >= self._stale_at:
            try:
                self._last = vitals.read(self._engine)
            except DatabaseError:
                self._last = None
            self._stale_at = time.monotonic() + _FRESH_SECONDS
        return self._last
