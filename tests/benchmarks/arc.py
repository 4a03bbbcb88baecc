"""Levels finished with no model, on the games in MINUTEBOOK_ARC_GAMES. See docs/papers/arc.md.

It makes the decisions that `minutebook run` makes, in one process with no database. Lessons between
wins change what is predicted and not what is done, so it leaves them out.
"""

import argparse
import os
from contextlib import closing
from itertools import count, islice
from pathlib import Path

from minutebook.daemon.environments import open_environment
from minutebook.daemon.plugins.screens.sandboxed.explorer import ScreensPolicy
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, Rulebook
from minutebook.memory.rulebook.sandboxed.policy import Policy


def play(environment, actions, seed=0, rulebook=None, attempts=None):
    """Play, frozen if given a rulebook. Return the rulebook, the episodes, and when it won."""
    policy, learning, rulebook = Policy([ScreensPolicy]), rulebook is None, rulebook or Rulebook()
    episodes, wins, taken = [], [], 0
    for number in islice(count(seed), attempts):
        if (taken := taken + environment.reset_cost) >= actions:
            break
        start = before = environment.reset(number)
        policy.load(rulebook.executable)
        policy.begin(start, environment.actions, number, learning)
        steps, over = [], False
        while not over and taken < actions:
            action = policy.decide(actions - taken)["action"]
            step, taken = environment.step(action), taken + 1
            policy.observe(action, step.observation, step.outcome)
            steps.append(Transition(taken, before, action, step.observation, step.outcome))
            before, over = step.observation, step.over
        episodes.append(Episode(0, start, tuple(steps)))
        policy.remember(
            [{"start": start, "steps": [[t.action, t.after, t.outcome] for t in steps]}]
        )
        if step.outcome == "won":
            wins.append(taken)
            if learning:
                brief = Brief(Rulebook(), Evidence(environment.actions, tuple(episodes)), ())
                rules = Inducer().reflect(brief).rules
                rulebook = Rulebook(rules, Inducer().compile(rules, brief))
    return rulebook, episodes, wins


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.arc", description=__doc__)
    parser.add_argument("games", nargs="+", metavar="GAME")
    parser.add_argument("--actions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options, folder = parser.parse_args(), Path(os.environ["MINUTEBOOK_ARC_GAMES"])
    print(
        "| Game | Levels | Finished at action | RHAE | Frozen: levels | RHAE |\n" + "|---" * 6 + "|"
    )
    total = 0
    for game in options.games:
        with closing(open_environment(f"arc:{game}", folder)) as environment:
            rulebook, _, wins = play(environment, options.actions, options.seed)
            score = environment.score()
        with closing(open_environment(f"arc:{game}", folder)) as environment:
            play(environment, options.actions, options.seed, rulebook, attempts=score.levels)
            frozen = environment.score()
        total += score.levels
        when = ", ".join(map(str, wins[: score.levels]))
        cells = game, score.levels, when, f"{score.rhae:.2f}", frozen.levels, f"{frozen.rhae:.2f}"
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"\n{total} levels in all.")


if __name__ == "__main__":
    main()
