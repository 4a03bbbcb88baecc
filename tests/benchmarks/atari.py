"""Learns an Atari game from empty memory with the inducer, and plays it frozen from new openings.

python -m tests.benchmarks.atari [--game Pong] [--seeds 3] [--openings 3]
"""

import argparse
from statistics import mean

from minutebook.daemon.environments import open_environment
from minutebook.daemon.plugins.atari.game import FRAME_SKIP, LONGEST_OPENING
from tests.worlds.steering import Pilot

ACTIONS = 9_504 // FRAME_SKIP - 3 * LONGEST_OPENING
"""The budget of frames, less three openings."""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--game", default="Pong")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--openings", type=int, default=3)
    options = parser.parse_args()
    spec, pilots = f"atari:{options.game}", []
    for seed in range(options.seeds):
        env = open_environment(spec)
        pilots.append(Pilot().learn(env, 100 * seed, ACTIONS))
        print(f"seed {100 * seed}: learned for {env.frames} frames", flush=True)
    for played in (spec, f"{spec}:sticky"):
        env, margins = open_environment(played), []
        for index, pilot in enumerate(pilots):
            first = 6000 + index * options.openings
            for opening in range(first, first + options.openings):
                rewards = pilot.play(env, opening)
                margins.append(sum(rewards))
                score = (
                    f"{sum(r for r in rewards if r > 0):g}:{-sum(r for r in rewards if r < 0):g}"
                )
                told = f"seed {100 * index}, opening {opening}: {score} in {len(rewards)} actions"
                print(f"{played}, {told}", flush=True)
        print(f"{played}: mean margin {mean(margins):+.1f}", flush=True)


if __name__ == "__main__":
    main()
