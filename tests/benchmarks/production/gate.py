"""The replay gate on an 8 by 8 grid, from the sandbox's start to the verdict.

The bare subprocess has no sandbox, limits or marks. It is sent the same messages, as lines of JSON,
and its predictions are compared with `==`.
"""

import json
import subprocess
import sys
from functools import partial

from minutebook.memory.rulebook.checking import replay_gate, trial
from minutebook.memory.rulebook.checking.contest import Contest
from minutebook.memory.rulebook.evidence import Evidence
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.measuring import in_turns
from tests.benchmarks.support.samples import EXECUTABLE, Field, walk

SYNC = "\ndef sync(grid, observation):\n    return observation\n"
CASES = {
    "in episodes of 100": (EXECUTABLE, 100),
    "one at a time, with `sync`": (EXECUTABLE + SYNC, 100),
    "each on its own, as in a log": (EXECUTABLE, 1),
}
SERVE = """
import json, sys
for line in sys.stdin:
    start, seen, actions = json.loads(line)
    state = init(start) if start else sync(state, seen)
    said = []
    for action in actions:
        state = step(state, action)
        said.append([render(state), outcome(state)])
    print(json.dumps(said, separators=(",", ":")), flush=True)
"""


def run(lab):
    size = lab.sized(10_000, Field.horizon)
    with lab.database() as url, lab.session(url) as session:
        sandbox = session.facilities.sandbox
    for case, (source, length) in CASES.items():
        evidence = Evidence(Field.actions, tuple(walk(n, length) for n in range(size // length)))
        gate = partial(_gate, sandbox, source, evidence, trial.run_trial(sandbox, None, evidence))
        bare = partial(_bare, source, evidence)
        ours, theirs = in_turns(gate, bare, rounds=lab.sized(7), warm_up=0)
        what = f"{size:,} transitions, {case}"
        yield Figure(what, ours, "ms", "a bare subprocess", theirs, at_most(2))


def _gate(sandbox, source, evidence, incumbent):
    held = trial.run_trial(sandbox, source, evidence)
    contest = Contest(len(held.matches), "exact").add(evidence, incumbent, held)
    size = replay_gate.size(source)
    verdict = replay_gate.judge(contest, candidate_size=size, incumbent_size=0)
    assert verdict.passed, verdict.reason


def _bare(source, evidence):
    command, pipe = [sys.executable, "-S", "-c", source + SERVE], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as child:
        for episode in evidence.episodes:
            batch = 1 if SYNC in source else len(episode.transitions)
            for done in range(0, len(episode.transitions), batch):
                steps = episode.transitions[done : done + batch]
                told = [None, steps[0].before] if done else [episode.start, None]
                asked = json.dumps([*told, [step.action for step in steps]], separators=(",", ":"))
                child.stdin.write(asked.encode() + b"\n")
                child.stdin.flush()
                assert json.loads(child.stdout.readline()) == [[s.after, s.outcome] for s in steps]
