"""Records, replays and rolls back an airline's support agent, on tau-bench's conversations.

Prints each step with its counts and time. Exits 1 at the first step that fails.
"""

import argparse
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from minutebook.ops.embedded import EmbeddedServices
from tests.benchmarks.airline import job, recording
from tests.benchmarks.support.lab import Lab
from tests.support.services import Services


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.airline", description=__doc__)
    parser.add_argument("--first", type=int, metavar="N", help="only the first N conversations")
    options = parser.parse_args()
    if options.first is not None and options.first < 1:
        parser.error("--first must be at least 1")
    try:
        conversations = recording.read(Path(os.environ["MINUTEBOOK_TEST_DATA"]))[: options.first]
    except (KeyError, FileNotFoundError):
        parser.error("set MINUTEBOOK_TEST_DATA to the folder with conversations/airline.json.gz")
    print(f"Conversations: {len(conversations)}.\n\n{job.HEADER}", flush=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory())).resolve()
        embedded = EmbeddedServices(folder / "server")  # Its own, so that fsync is on.
        stack.callback(embedded.stop)
        lab = Lab(Services(embedded.database(), embedded.broker()), folder)
        try:
            for step in job.run(lab, conversations):
                print(step, flush=True)
        except job.CheckError as error:
            sys.exit(f"Failed: {error}")
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
