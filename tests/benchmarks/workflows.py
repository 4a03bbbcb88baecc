"""How well the inducer predicts new transitions of JSON workflows, with ten times the numbers.

python -m tests.benchmarks.workflows [--seeds N] [--noisy] [--show] [WORKFLOW...]
"""

import argparse
import time

from minutebook.events.types.acting import TransitionLogged
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.proposer import Brief, Rulebook
from minutebook.memory.rulebook.sandboxed import executable
from minutebook.projections.rulebook.evidence import chained
from tests.support.workflows import NOISE, WORKFLOWS


def learn(rows, leniency=None, member=1):
    logged = (TransitionLogged(**{"outcome": "playing"} | row) for row in rows)
    episodes = tuple(chained(enumerate(logged)))
    evidence = Evidence((), episodes, leniency or Leniency(), logged=True)
    brief = Brief(Rulebook(), evidence, (), member=member)
    rules = Inducer().reflect(brief).rules
    return Rulebook(rules, Inducer().compile(rules, brief))


def matches(rulebook, rows, leniency=None):
    module, found = executable.load(rulebook.executable), []
    for row in rows:
        _, said = executable.predict(module, module.init(row["before"]), row["action"])
        predicted = (leniency or Leniency()).excuse(said["observation"], row["after"])
        actual = row["after"], row.get("outcome", "playing")
        found.append(observations.match(predicted, said["outcome"], *actual))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--noisy", action="store_true", help="add timestamps and request ids")
    parser.add_argument("--show", action="store_true", help="print each workflow's worst rulebook")
    options = parser.parse_args()
    for workflow in WORKFLOWS:
        if options.names and workflow.__name__ not in options.names:
            continue
        results, started = [], time.process_time()
        for seed in range(options.seeds):
            rulebook = learn(workflow(seed).rows(600, noisy=options.noisy))
            new = workflow(1000 + seed, scale=10).rows(1000, noisy=options.noisy)
            results.append((matches(rulebook, new, Leniency(NOISE)).count("right") / 10, rulebook))
        seconds = (time.process_time() - started) / options.seeds
        scores = " ".join(f"{score:5.1f}" for score, _ in results)
        print(f"{workflow.__name__:14} % exact: {scores}   {seconds:.1f} s of CPU each", flush=True)
        if options.show:
            for rule in min(results, key=lambda result: result[0])[1].rules:
                print(f"    {rule.name}: {rule.text}")


if __name__ == "__main__":
    main()
