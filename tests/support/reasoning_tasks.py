"""The tasks and the first skill of the recorded run. The tasks are reasoning-gym's."""

import reasoning_gym

from tests.support.skills import manifest

FLAWED_SKILL = {
    "SKILL.md": manifest(
        "count-primes",
        "Counts the prime numbers between two bounds. Use when asked how many primes a range has.",
        "Run `scripts/primes.py LOW HIGH`, and answer with the number that it prints.",
    ),
    "scripts/primes.py": """\
import sys


def count_primes(low, high):
    sieve = bytearray([0, 0]) + bytearray([1]) * high
    for n in range(2, int(high**0.5) + 1):
        sieve[n * n :: n] = bytes(len(sieve[n * n :: n]))
    return sum(sieve[low:high])


if __name__ == "__main__":
    print(count_primes(int(sys.argv[1]), int(sys.argv[2])))
""",
    "tests/test_primes.py": """\
from primes import count_primes


def test_small_ranges():
    assert count_primes(1, 10) == 4
    assert count_primes(11, 100) == 21
""",
}
"""Its flaw is planted: it leaves out the upper bound, which matters only where that is prime."""


def tasks(seed, boards):
    """Two ranges of primes, of which the second ends on one; then boards of the Game of Life."""
    ranges = reasoning_gym.create_dataset("count_primes", seed=seed, min_n=10_000, max_n=90_000)
    chosen = [next(t for t in ranges if _ends_on_a_prime(t) == wanted) for wanted in (False, True)]
    shape = {"grid_size_x": 10, "grid_size_y": 10, "filled_cells": 45, "simulation_steps": 25}
    chosen += reasoning_gym.create_dataset("game_of_life", seed=seed, size=boards, **shape)
    return [{"question": task["question"], "answer": task["answer"]} for task in chosen]


def seen():
    return tasks(seed=1, boards=1)


def unseen():
    return tasks(seed=1000, boards=2)


def _ends_on_a_prime(task):
    return task["metadata"]["end"] in task["metadata"]["primes"]
