"""How many actions the inducer's rules save in a related world, with no database.

    python -m tests.benchmarks.transfer [--seeds N] [SOURCE:TARGET ...]

An agent learns the source world. The figure is the actions that it then takes to win five episodes
of the target, against a new agent on the same layouts.
"""

import argparse
from statistics import median

from tests.benchmarks.learning import row, spec_of
from tests.worlds.agent import LocalAgent

PAIRS = ("Dungeon:Catacombs", "Unlock:UnlockPickup")
SOURCE_ACTIONS, MAX_ACTIONS, WINS = 400, 2_000, 5


def actions_to_win(solver, seed):
    return solver.learn(seed, MAX_ACTIONS, wins=WINS).actions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", default=PAIRS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    columns = "From", "To", "New agent", "Fork", "Fork in a new epoch"
    row(*columns)
    row(*["---"] * len(columns))
    for pair in arguments.pairs:
        source, target = map(spec_of, pair.split(":"))
        results = []
        for seed in range(0, arguments.seeds * 1000, 1000):
            parent = LocalAgent(source).learn(seed, SOURCE_ACTIONS)
            heirs = LocalAgent(target), *(parent.fork(target, epoch=new) for new in (False, True))
            results.append([actions_to_win(heir, seed + 500) for heir in heirs])
        row(*pair.split(":"), *(f"{median(column):g}" for column in zip(*results, strict=True)))


if __name__ == "__main__":
    main()
