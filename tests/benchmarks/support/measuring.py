"""Measuring time, with rivals in turns, and peak memory."""

import subprocess
import sys
import time
from random import Random
from statistics import median

# A child's `ru_maxrss` starts from its parent's, so the child reports its own peak.
_WEIGHED = """
import pathlib, sys
from minutebook.daemon.cli import main
assert main(sys.argv[1:]) == 0
print(pathlib.Path("/proc/self/status").read_text())
"""


def in_turns(*rivals, rounds, warm_up=5):
    """The median milliseconds of each function.

    They take turns, so that a busy machine slows all of them alike. The order is shuffled, since
    one that always ran between the others would always find the processor's caches cold.
    """
    times = [[] for _ in rivals]
    turns, random = list(zip(rivals, times, strict=True)), Random(0)
    for _ in range(warm_up + rounds):
        for rival, own in turns:
            started = time.perf_counter()
            rival()
            own.append(1000 * (time.perf_counter() - started))
        random.shuffle(turns)
    return [median(own[warm_up:]) for own in times]


def peak_megabytes(*command):
    """The most memory that a `minutebook` command held."""
    done = subprocess.run(
        [sys.executable, "-c", _WEIGHED, *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return high_water(done.stdout)


def high_water(status):
    """Megabytes, from the text of Linux's /proc/PID/status."""
    return int(status.rpartition("VmHWM:")[2].split()[0]) / 1024
