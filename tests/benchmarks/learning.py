"""How fast and how well the inducer learns, with no database.

    python -m tests.benchmarks.learning [--seeds N] [--first-seed S] [--actions N] [WORLD ...]

Each run learns, and then plays 20 unseen layouts frozen. A WORLD is the name of one in
tests/worlds, a MiniGrid name such as DoorKey-8x8, or any `gym:` spec.
"""

import argparse
import signal
import time
from collections import deque
from contextlib import contextmanager
from functools import cache
from statistics import median

from minutebook.daemon.environments import open_environment
from minutebook.memory.rulebook.proposer import Rulebook
from tests.worlds import WORLDS
from tests.worlds.agent import LocalAgent

UNSEEN = range(900_000, 900_020)
MINIGRID = (
    "DoorKey-8x8",
    "Unlock",
    "UnlockPickup",
    "LavaCrossingS9N1",
    "KeyCorridorS3R3",
    "ObstructedMaze-1Dlh",
)
COLUMNS = (
    "World",
    "Seeds",
    "First win: median, worst",
    "Won of 20: worst",
    "Path ratio: worst",
    "Reflections: median",
    "CPU seconds",
)


class OutOfTime(BaseException):
    """Not an `Exception`, which the policy would take for a fault of the executable."""


@contextmanager
def limited(name, seconds):
    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    except OutOfTime:
        row(name, *[""] * (len(COLUMNS) - 2), f"stopped at {seconds:g}")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def spec_of(name):
    if ":" in name:
        return name
    return f"gym:tests.worlds:{name}-v0" if name in WORLDS else f"gym:MiniGrid-{name}-v0"


@cache
def shortest_door_key(name, seed):
    """Search the true rules. Dropping the key never helps, so it is left out."""
    rows = open_environment(spec_of(name)).reset(seed)["grid"]
    kinds = {complex(x, y): tile[0] for y, row in enumerate(rows) for x, tile in enumerate(row)}
    empty, door, key, goal, agent = 1, 4, 5, 8, 10
    at = next(cell for cell, kind in kinds.items() if kind == agent)
    start = at, 1j ** rows[int(at.imag)][int(at.real)][2], (empty, agent, goal)
    queue, distances = deque([start]), {start: 0}
    while kinds[queue[0][0]] != goal:
        at, way, passable = state = queue.popleft()
        ahead = kinds[at + way]
        options = [(at, way * 1j, passable), (at, way * -1j, passable)]
        if ahead in passable:
            options.append((at + way, way, passable))
        elif ahead == key or (ahead == door and key in passable):
            options.append((at, way, (*passable, ahead)))
        for option in options:
            if option not in distances:
                distances[option] = distances[state] + 1
                queue.append(option)
    return distances[queue[0]]


@cache
def play(name, executable):
    """Frozen play depends on the executable alone, and many seeds learn the same one."""
    return LocalAgent(spec_of(name), Rulebook((), executable)).play(UNSEEN)


def path_ratio(name, lengths):
    won = {seed: length for seed, length in zip(UNSEEN, lengths, strict=True) if length}
    return max((length / shortest_door_key(name, seed) for seed, length in won.items()), default=0)


def report(name, agents, since):
    played = [play(name, solver.rulebook.executable) for solver in agents]
    first_wins = [solver.first_win or float("inf") for solver in agents]
    row(
        name,
        len(agents),
        f"{median(first_wins):g}, {max(first_wins)}" if agents[0].spec == spec_of(name) else "",
        min(sum(map(bool, lengths)) for lengths in played),
        f"{max(path_ratio(name, lengths) for lengths in played):.2f}" if "DoorKey" in name else "",
        f"{median(solver.cycles for solver in agents):g}",
        f"{time.process_time() - since:.0f}",
    )


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=[*MINIGRID, *WORLDS])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--actions", type=int, default=2_000)
    parser.add_argument("--limit", type=float, default=120, help="CPU seconds per world and seed")
    arguments = parser.parse_args()
    row(*COLUMNS)
    row(*["---"] * len(COLUMNS))
    for name in arguments.worlds:
        seeds = [arguments.first_seed + 1000 * n for n in range(arguments.seeds)]
        with limited(name, arguments.limit * arguments.seeds):
            since = time.process_time()
            agents = [LocalAgent(spec_of(name)).learn(seed, arguments.actions) for seed in seeds]
            report(name, agents, since)
            if name == "DoorKey-8x8":
                report("DoorKey-16x16", agents, time.process_time())


if __name__ == "__main__":
    main()
