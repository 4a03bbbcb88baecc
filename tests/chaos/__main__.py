"""`python -m tests.chaos`: a long run. It exits 1 if a property is breached.

A cluster has its own Postgres, Valkey, server and workers, and restarts whatever dies. A journal
outside the database keeps all that its scripted customers are told, for `checker` to compare.
`--seed` fixes the faults and their timing, but not what each interrupts. `--without NAME` patches
out one of the `safeguards`. A failover excuses only the events that the replica lacked.
"""

import argparse
import multiprocessing
import os
import shutil
import signal
import statistics
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

from tests.chaos import checker, faults, safeguards
from tests.chaos.infrastructure.cluster import Cluster
from tests.chaos.infrastructure.launcher import Launcher
from tests.chaos.infrastructure.network import Loopback, Namespaces, UnavailableError
from tests.chaos.run import Report, run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos")
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--clusters", type=int, default=1, help="deal the faults over so many")
    parser.add_argument("--seed", type=int, default=0, help="the first cluster's; each adds one")
    parser.add_argument("--many-hosts", action="store_true", help="use network namespaces")
    parser.add_argument("--without", choices=safeguards.REMOVALS, help="remove a safeguard")
    options = parser.parse_args()
    if not 1 <= options.clusters <= options.faults:
        parser.error("--clusters must be 1 or more, and --faults no less")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    whole, started = Report(), time.monotonic()
    with multiprocessing.get_context("fork").Pool(options.clusters, maxtasksperchild=1) as pool:
        reports = pool.imap(partial(_run_cluster, options), range(options.clusters))
        for seed, report in enumerate(reports, options.seed):
            whole.add(report, f"seed {seed}")
    _show(whole, time.monotonic() - started)
    return int(bool(whole.breaches))


def _run_cluster(options, number):
    seed, count = options.seed + number, len(range(number, options.faults, options.clusters))

    def say(text):
        print(f"Seed {seed}: {text}", file=sys.stderr)

    def show_progress(report):
        recovery = f"recovered in {report.recoveries[-1]:.1f} s"
        say(f"{report.faults.total()} of {count} faults, {recovery}")

    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    say(f"logs are in {folder}, and stay there if the run fails")
    with (
        Namespaces() if options.many_hosts else Loopback() as network,
        Launcher() as launcher,
        Cluster(folder, launcher, network) as cluster,
    ):
        if not cluster.disk.can_fill:
            say("no tmpfs can be mounted, so the disk will not fill")
        cluster.environment["CHAOS_WITHOUT"] = options.without or ""
        try:
            report = run(cluster, seed, faults.possible(cluster), count, show_progress)
        except Exception:  # noqa: BLE001 - the other clusters' reports are still wanted.
            report = Report(breaches={"the_run_finishes": [traceback.format_exc()]})
    report.cpu_seconds = launcher.cpu_seconds + sum(os.times()[:2])
    if not report.breaches:
        shutil.rmtree(folder)
    return report


def _show(report, seconds):
    tables = {"Faults": report.faults, "Events": report.events, "Seen": report.mishaps}
    for title, counts in tables.items():
        print(f"\n{title}", *(f"{n:>7}  {name}" for name, n in sorted(counts.items())), sep="\n")
    print(f"\n{report.faults.total()} faults and {report.events.total()} events", end=" ")
    print(f"in {seconds:.0f} s, with {report.cpu_seconds:.0f} s of CPU.")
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
