"""A run: volleys of faults on a cluster in use, and then the checker.

The seed fixes the faults, their targets and their timing. What each interrupts is chance.
"""

import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice

from minutebook.daemon.client.agent import Agent
from minutebook.events.types import Event
from tests.chaos import checker
from tests.chaos.traffic import desk
from tests.chaos.traffic.workload import AGENTS, Workload

_LARGEST_VOLLEY, _VOLLEY_SECONDS = 5, 2.0
_TRACEBACK = re.compile(r"^Traceback .*\n(?:  .*\n)+.*", re.MULTILINE)
_OURS = re.compile(r'/(daemon|events|memory|projections|workers|chaos)/[\w/]+\.py", line')


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    recoveries: list = field(default_factory=list)
    """Seconds from the end of each volley to a new decision, action and finished job."""
    breaches: dict = field(default_factory=dict)
    events: Counter = field(default_factory=Counter)
    mishaps: Counter = field(default_factory=Counter)
    """What the faults were seen to cause."""


def run(cluster, seed, faults, count, on_volley=lambda report: None):
    report = Report()
    with Workload(cluster, seed) as load:
        stalled = load.await_progress()
        for volley in volleys(seed, faults, count):
            if stalled:
                break
            with ThreadPoolExecutor(len(volley)) as pool:
                list(pool.map(lambda shot: _strike(load, *shot), volley))
            ended, stalled = time.monotonic(), load.await_progress()
            report.recoveries.append(time.monotonic() - ended)
            report.faults.update(fault.__name__ for fault, _ in volley)
            on_volley(report)
        hung = [*(f"No {thing} came." for thing in stalled), *load.wind_down()]

    desk.staffed(Agent.of(cluster.session, desk.DESK))  # So that its decisions can be replayed.
    histories = [checker.History(cluster.session, cluster.journal, agent) for agent in AGENTS]
    besides = {"nothing_hangs": hung, "no_traceback": _tracebacks(cluster.folder)}
    report.breaches = checker.check(histories) | {name: b for name, b in besides.items() if b}
    report.events.update(r.event.type_name for one in histories for r in one.of(Event))
    report.mishaps = _mishaps(load, histories)
    return report


def volleys(seed, faults, count):
    """Deal the faults like cards, so that each comes up as often. Those of a volley overlap."""
    rng = random.Random(seed)
    while count:
        deck = iter(rng.sample(faults, min(count, len(faults))))
        while hand := list(islice(deck, rng.randint(2, _LARGEST_VOLLEY))):
            count -= len(hand)
            yield [(fault, rng.getrandbits(64)) for fault in hand]


def _strike(load, fault, seed):
    rng = random.Random(seed)
    time.sleep(rng.uniform(0, _VOLLEY_SECONDS))
    fault(load, rng)


def _tracebacks(folder):
    """A fault should reach the user, and the logs, in plain words."""
    found = Counter(
        f"{log.name}: {trace}"
        for log in (*folder.glob("*.log"), *folder.glob("*/logs/*.log*"))
        for trace in _TRACEBACK.findall(log.read_text(errors="replace"))
        if _OURS.search(trace)
    )
    return list(found)


def _mishaps(load, histories):
    cluster, seen = load.cluster, Counter()
    seen.update(f"refused: {entry['error']}" for entry in cluster.journal.entries("refused"))
    seen.update({f"model answers: {how}": n for how, n in load.model.misbehaved.items()})
    seen.update({f"replies lost: {name}": relay.lost for name, relay in load.relays.items()})
    seen.update({f"restarts: {name}": one.starts - 1 for name, one in cluster.services.items()})
    seen["effects settled"] = len(cluster.journal.entries("settled"))
    seen["writes to a full disk"] = (cluster.folder / "postgres.log").read_text().count("No space")
    for record in (record for history in histories for record in history.of(Event)):
        if record.event.type_name == "proposal.rejected":
            seen[f"proposals rejected: {record.event.ground}"] += 1
        elif record.event.type_name == "job.failed":
            seen[f"jobs failed: {record.event.fault}"] += 1
    return +seen
