"""The installation's vitals as metrics. Each server reports them, for `ops/deploy/alerts.yaml`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import sqlalchemy as sa
from opentelemetry.metrics import CallbackOptions, Observation, get_meter

from minutebook.daemon.health import vitals
from minutebook.events.errors import DatabaseError

_Observe: TypeAlias = Callable[[vitals.Vitals], Iterable[Observation]]

_GAUGES: dict[tuple[str, str], _Observe] = {
    ("minutebook.database.size", "By"): lambda now: [Observation(now.database_bytes)],
    ("minutebook.workers.up", ""): lambda now: [Observation(int(now.has_worker))],
    ("minutebook.jobs", "{job}"): lambda now: (
        Observation(count, {"state": state}) for state, count in now.jobs.items()
    ),
    ("minutebook.agents.failing", "{agent}"): lambda now: [Observation(len(now.failing))],
    ("minutebook.agents.damaged", "{agent}"): lambda now: [Observation(len(now.damaged))],
    ("minutebook.agents.alerted", "{agent}"): lambda now: [Observation(len(now.alerted))],
    ("minutebook.agents.out_of_budget", "{agent}"): lambda now: [Observation(now.out_of_budget)],
    ("minutebook.proposals.waiting", "{proposal}"): lambda now: [
        Observation(now.waiting_proposals)
    ],
    ("minutebook.effects.unsettled", "{effect}"): lambda now: [Observation(now.unsettled_effects)],
    ("minutebook.retention.paused", "{agent}"): lambda now: [
        Observation(len(now.paused_retention))
    ],
    ("minutebook.webhooks.failing", "{webhook}"): lambda now: [
        Observation(sum(one.failures > 0 for one in now.webhooks))
    ],
}


def report(engine: sa.Engine) -> None:
    """Register the gauges. At each export the first reads the vitals, and the rest use those."""
    meter, now = get_meter("minutebook"), None

    def read(_: CallbackOptions) -> Iterable[Observation]:
        nonlocal now
        now = None
        with suppress(DatabaseError):
            now = vitals.read(engine)
        return [Observation(int(now is not None))]

    def measure(observe: _Observe, _: CallbackOptions) -> Iterable[Observation]:
        return observe(now) if now else ()

    meter.create_observable_gauge("minutebook.database.up", [read])
    for (name, unit), observe in _GAUGES.items():
        meter.create_observable_gauge(name, [partial(measure, observe)], unit)
