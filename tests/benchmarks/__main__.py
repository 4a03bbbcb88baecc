"""Runs the speed and size benchmarks, and prints a table for each. Exits 1 if a target is missed.

docs/benchmarks.md has the current figures, and says how to install the peers.
"""

import argparse
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from minutebook.ops.embedded import EmbeddedServices
from tests.benchmarks import peers
from tests.benchmarks.support.figures import HEADER
from tests.benchmarks.support.lab import Lab
from tests.support.services import Services

NAMES = (
    *("append", "ingest", "reading", "recall", "gate", "decision", "storage", "growth"),
    *("startup", "history", "replay", "console", "erasure", "webhooks", "proxy", "interfaces"),
    "evidence",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--scale", type=float, default=1, help="a fraction of the full sizes")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="reuse the large stores in DIR")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(NAMES)}")
    if not options.scale > 0:
        parser.error("the scale must be above 0")
    if absent := peers.absent():
        print(f"Not installed, and so left out: {', '.join(absent)}.", file=sys.stderr)
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(TemporaryDirectory()))
        embedded = EmbeddedServices(folder.resolve() / "server")  # Its own, so that fsync is on.
        stack.callback(embedded.stop)
        lab = Lab(Services(embedded.database(), embedded.broker()), folder.resolve(), options.scale)
        missed = sum(report(lab, name) for name in options.names or NAMES)
    sys.exit(f"Targets missed: {missed}." if missed else 0)


def report(lab, name):
    """Return how many targets were missed."""
    benchmark, missed = import_module(f"tests.benchmarks.production.{name}"), 0
    print(f"\n## {name}\n\n{getattr(benchmark, 'HEADER', HEADER)}", flush=True)
    for figure in benchmark.run(lab):
        print(figure, flush=True)
        missed += figure.missed
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    return missed


if __name__ == "__main__":
    main()
