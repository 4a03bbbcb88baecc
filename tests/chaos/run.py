"""A run: volleys of faults on a cluster in use, and then the checker.

The seed fixes the faults, their targets and their timing. What each interrupts is chance.
"""

import math
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime

from minutebook.daemon.client.agent import Agent
from minutebook.events.types import Event
from tests.chaos import checker
from tests.chaos.traffic import desk
from tests.chaos.traffic.workload import AGENTS, Workload

_LARGEST_VOLLEY, _VOLLEY_SECONDS = 7, 2.0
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
    cpu_seconds: float = 0

    def add(self, other, label):
        """Take in another cluster's report."""
        self.faults += other.faults
        self.recoveries += other.recoveries
        self.events += other.events
        self.mishaps += other.mishaps
        self.cpu_seconds += other.cpu_seconds
        for name, breaches in other.breaches.items():
            self.breaches.setdefault(name, []).extend(f"{label}: {one}" for one in breaches)


def run(cluster, seed, faults, count, on_volley=lambda report: None):
    report = Report()
    with Workload(cluster, seed) as load:
        stalled = load.await_progress()
        for volley in volleys(seed, faults, count):
            if stalled:
                break
            with ThreadPoolExecutor(len(volley)) as pool:
                remedies = list(pool.map(lambda shot: _strike(load, *shot), volley))
            ended = time.monotonic()
            cluster.postgres.await_ready()
            for remedy in filter(None, remedies):
                remedy()
            stalled = load.await_progress()
            report.recoveries.append(time.monotonic() - ended)
            report.faults.update(fault.__name__ for fault, _ in volley)
            on_volley(report)
        hung = [*load.hung, *(f"No {thing} came." for thing in stalled), *load.wind_down()]

    desk.staffed(Agent.of(cluster.session, desk.DESK))  # So that its decisions can be replayed.
    Agent.of(cluster.session, desk.KIOSK).decides(desk.greet)
    histories = [checker.History(cluster, agent) for agent in AGENTS]
    besides = {"nothing_hangs": hung, "no_traceback": _tracebacks(cluster.folder)}
    report.breaches = checker.check(histories) | {name: b for name, b in besides.items() if b}
    report.events.update(r.event.type_name for one in histories for r in one.of(Event))
    report.mishaps = _mishaps(load, histories)
    return report


def volleys(seed, faults, count):
    """Deal the faults like cards, so that each comes up as often. Those of a volley overlap."""
    rng = random.Random(seed)
    while count:
        drawn = rng.sample(faults, min(count, len(faults)))
        deck = [(fault, rng.getrandbits(64)) for fault in drawn]
        count, hands = count - len(deck), math.ceil(len(deck) / _LARGEST_VOLLEY)
        yield from (deck[hand::hands] for hand in range(hands))


def _strike(load, fault, seed):
    rng = random.Random(seed)
    time.sleep(rng.uniform(0, _VOLLEY_SECONDS))
    return fault(load, rng)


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
    seen.update(entry["what"] for entry in cluster.journal.entries("seen"))
    seen["events lost in failovers"] = sum(
        len(loss.records) for losses in cluster.losses.values() for loss in losses
    )
    notes = {note["text"] for note in cluster.journal.entries("noted")}
    seen["customers' notes recalled"] = sum(
        len(notes.intersection(told["result"]["recalled"]))
        for told in cluster.journal.entries("decided", agent=desk.DESK)
    )
    seen["effects settled"] = len(cluster.journal.entries("settled"))
    seen["writes to a full disk"] = (cluster.folder / "postgres.log").read_text().count("No space")
    for record in (record for history in histories for record in history.of(Event)):
        if record.time > datetime.now(UTC):
            seen["events stamped ahead"] += 1
        if record.event.type_name == "proposal.rejected":
            seen[f"proposals rejected: {record.event.ground}"] += 1
        elif record.event.type_name == "job.failed":
            fault = record.event.fault
            seen[f"jobs failed: {record.event.error if fault == 'other' else fault}"] += 1
    return +seen
