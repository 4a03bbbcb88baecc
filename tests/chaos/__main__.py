"""`python -m tests.chaos`: a long run. It exits 1 if a property is breached."""

import argparse
import os
import shutil
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos import checker, faults, safeguards
from tests.chaos.infrastructure.cluster import Cluster
from tests.chaos.infrastructure.launcher import Launcher
from tests.chaos.infrastructure.network import Loopback, Namespaces, UnavailableError
from tests.chaos.run import run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos")
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--many-hosts", action="store_true", help="use network namespaces")
    parser.add_argument("--without", choices=safeguards.REMOVALS, help="remove a safeguard")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be 1 or more")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def show_progress(report):
        recovery = f"recovered in {report.recoveries[-1]:.1f} s"
        print(f"{report.faults.total()} of {options.faults} faults, {recovery}", file=sys.stderr)

    folder, started = Path(tempfile.mkdtemp(prefix="chaos-")), time.monotonic()
    print(f"Logs are in {folder}, and stay there if the run fails.", file=sys.stderr)
    with (
        Namespaces() if options.many_hosts else Loopback() as network,
        Launcher() as launcher,
        Cluster(folder, launcher, network) as cluster,
    ):
        if not cluster.disk.can_fill:
            print("No tmpfs can be mounted, so the disk will not fill.", file=sys.stderr)
        cluster.environment["CHAOS_WITHOUT"] = options.without or ""
        report = run(cluster, options.seed, faults.possible(cluster), options.faults, show_progress)
    _show(report, time.monotonic() - started, launcher.cpu_seconds + sum(os.times()[:2]))
    if not report.breaches:
        shutil.rmtree(folder)
    return int(bool(report.breaches))


def _show(report, seconds, cpu_seconds):
    tables = {"Faults": report.faults, "Events": report.events, "Seen": report.mishaps}
    for title, counts in tables.items():
        print(f"\n{title}", *(f"{n:>7}  {name}" for name, n in sorted(counts.items())), sep="\n")
    print(f"\n{report.faults.total()} faults and {report.events.total()} events", end=" ")
    print(f"in {seconds:.0f} s, with {cpu_seconds:.0f} s of CPU.")
    if times := report.recoveries:
        median = f"median {statistics.median(times):.1f} s"
        print(f"Recovery from {len(times)} volleys: {median}, longest {max(times):.1f} s.\n")
    for name in dict.fromkeys(
        [*(holds.__name__ for holds in checker.PROPERTIES), *report.breaches]
    ):
        breaches = report.breaches.get(name, [])
        print(f"{name}: {f'BREACHED, {len(breaches)} times' if breaches else 'holds'}")
        for breach in breaches[:10]:
            print(f"  {breach}")


try:
    sys.exit(main())
except UnavailableError as error:
    sys.exit(f"Error: {error}")
