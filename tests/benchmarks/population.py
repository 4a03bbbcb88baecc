"""Actions to mastery with one rulebook and with a population, by the inducer, with no database.

    python -m tests.benchmarks.population [--seeds N] [--sizes 1 4] [WORLD ...]

A run has mastered its world once its first rulebook, frozen, wins 20 unseen layouts in a row.
Intervals are 95% percentile bootstraps over seeds, paired for the ratio.
"""

import argparse
import random
from dataclasses import dataclass
from functools import cache
from statistics import fmean, quantiles

from minutebook.daemon.environments import open_environment
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.sandboxed.policy import Policy
from minutebook.memory.rulebook.sandboxed.population import Population
from tests.benchmarks.learning import UNSEEN, row, spec_of
from tests.worlds.agent import HORIZON, LocalAgent, grade

MAX_ACTIONS = 3_000
"""A run that has not mastered its world by then counts as taking this many."""
LONGEST_WIN = 100
RESAMPLES = 10_000


@dataclass
class Run:
    actions: int = 0
    first_win: int = MAX_ACTIONS
    disputing: int = 0
    """Actions spent on the way to a dispute, or on it."""


@cache
def masters(spec, executable):
    env, policy = open_environment(spec), Policy()
    policy.load(executable)

    def wins(seed):
        policy.begin(env.reset(seed), list(env.actions), seed, False)
        for left in range(min(LONGEST_WIN, env.horizon or HORIZON), 0, -1):
            action = policy.decide(left)["action"]
            step = env.step(action)
            policy.observe(action, step.observation, step.outcome)
            if step.over:
                break
        return step.outcome == "won"

    return all(map(wins, UNSEEN))


def learn(spec, seed, size):
    """As `run --population` does: whichever members miss, or dissent from a right one, learn."""
    env, policy, run, episodes = open_environment(spec), Population(), Run(), []
    members = {n: LocalAgent(spec, member=n) for n in range(1, size + 1)}
    while True:
        start = before = env.reset(seed + len(episodes))
        policy.begin(start, list(env.actions), seed + len(episodes), True)
        steps = []
        for left in range(env.horizon or HORIZON, 0, -1):
            policy.load({"executables": [m.rulebook.executable for m in members.values()]})
            decision = policy.decide(left)
            action, step = decision["action"], env.step(decision["action"])
            policy.observe(action, step.observation, step.outcome)
            run.actions += 1
            run.disputing += decision["mode"] == "dispute"
            steps.append(Transition(run.actions, before, action, step.observation, step.outcome))
            before = step.observation
            right = grade(decision["prediction"], steps[-1]) == "right"
            for member in decision["dissent"] if right else members:
                evidence = Evidence(env.actions, (*episodes, Episode(0, start, tuple(steps))))
                members[member].revise(evidence)
            if step.outcome == "won":
                run.first_win = min(run.first_win, run.actions)
            won = run.first_win <= run.actions
            if run.actions == MAX_ACTIONS or (
                won and masters(spec, members[1].rulebook.executable)
            ):
                return run
            if step.over:
                break
        episodes.append(Episode(0, start, tuple(steps)))
        policy.remember(
            [{"start": start, "steps": [[t.action, t.after, t.outcome] for t in steps]}]
        )


def interval(statistic, samples, digits=0):
    chance = random.Random(0)
    again = (statistic(chance.choices(samples, k=len(samples))) for _ in range(RESAMPLES))
    low, *_, high = quantiles(again, n=40)
    return f"{statistic(samples):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def ratio(pairs):
    return sum(ours for ours, _ in pairs) / sum(theirs for _, theirs in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=["Unlock"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 4])
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds * 1000, 1000)
    row("World", "N", "Mastered", "Actions: mean", "Against the first N", "First win", "Disputing")
    row(*["---"] * 7)
    for name in arguments.worlds:
        first = None
        for size in arguments.sizes:
            runs = [learn(spec_of(name), seed, size) for seed in seeds]
            actions = [run.actions for run in runs]
            row(
                *(name, size, f"{sum(n < MAX_ACTIONS for n in actions)} of {len(runs)}"),
                interval(fmean, actions),
                interval(ratio, list(zip(actions, first, strict=True)), 2) if first else "",
                f"{fmean(run.first_win for run in runs):.0f}",
                f"{fmean(run.disputing for run in runs):.0f}",
            )
            first = first or actions


if __name__ == "__main__":
    main()
