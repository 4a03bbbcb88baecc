"""Learns Pong from empty memory for each seed, and plays it frozen, all through the command line.

Exits 1 if any game is not won by the target's margin. docs/papers/atari.md has the figures.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from minutebook.daemon.plugins.atari.game import FRAME_SKIP

GAME = "atari:Pong"
SEEDS = (41, *range(1100, 2000, 100))
ACTIONS = 9_504 // FRAME_SKIP
FIRST_OPENING = 9000
TARGET = 15


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.atari", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=SEEDS, metavar="SEED")
    parser.add_argument("--openings", type=int, default=3, help="frozen games for each seed")
    parser.add_argument("--sticky", action="store_true", help="play those with sticky actions")
    options = parser.parse_args()
    if options.openings < 1:
        parser.error("there must be at least one opening")
    world = f"{GAME}:sticky" if options.sticky else GAME
    frozen = "--env", world, "--frozen", "--seed", FIRST_OPENING, "--episodes", options.openings
    print("| Learning seed | Margins | Actions in each game |\n|---|---|---|", flush=True)
    games = []
    for seed in options.seeds:
        with new_home() as run:
            run("--env", GAME, "--seed", seed, "--max-actions", ACTIONS)
            played = run(*frozen)
        margins = ", ".join(f"{game['reward']:+g}" for game in played)
        lengths = "; ".join(f"{game['actions']:,}" for game in played)
        print(f"| {seed} | {margins} | {lengths} |", flush=True)
        games += played
    margins, won = [game["reward"] for game in games], sum(game["won"] for game in games)
    print(f"\nWon {won} of {len(games)}. Mean {mean(margins):+.1f}, worst {min(margins):+g}.")
    if won < len(games) or min(margins) < TARGET:
        sys.exit(f"Missed the target, which is to win every game by {TARGET} or more.")


@contextmanager
def new_home():
    """Yield a function that calls `minutebook run` in an empty home, and returns the episodes."""
    with TemporaryDirectory() as home:
        env = {k: v for k, v in os.environ.items() if not k.startswith("MINUTEBOOK_")}
        env["MINUTEBOOK_HOME"] = home

        def minutebook(*arguments):
            command = [Path(sys.executable).with_name("minutebook"), *map(str, arguments)]
            done = subprocess.run(command, env=env, cwd=home, capture_output=True, check=False)
            if done.returncode:
                sys.exit(done.stderr.decode())
            return done.stdout

        def run(*options):
            return json.loads(minutebook("run", "player", *options, "--json"))["episodes"]

        try:
            yield run
        finally:
            minutebook("down")


if __name__ == "__main__":
    main()
