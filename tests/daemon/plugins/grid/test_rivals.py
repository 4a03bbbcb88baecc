"""How the inducer's rulebooks differ from one member of a population to the next."""

import pytest

from minutebook.daemon.environments import open_environment
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.sandboxed.disputes import find_dispute
from minutebook.memory.rulebook.sandboxed.tracking import Tracker
from tests.worlds.agent import LocalAgent, grade, replay

WORLD, SEED = "gym:MiniGrid-Unlock-v0", 102_000
LEFT, RIGHT, FORWARD, PICK_UP = range(4)
TO_THE_KEY = (RIGHT, LEFT, FORWARD, LEFT, FORWARD, LEFT, FORWARD)


def played(actions):
    env, steps = open_environment(WORLD), []
    start = before = env.reset(SEED)
    for position, action in enumerate(actions, 1):
        step = env.step(action)
        steps.append(Transition(position, before, action, step.observation, step.outcome))
        before = step.observation
    return Evidence(env.actions, (Episode(0, start, tuple(steps)),))


def tracking(evidence, member):
    solver, (episode,) = LocalAgent(WORLD, member=member), evidence.episodes
    solver.revise(evidence)
    steps = [(t.action, t.after, t.outcome) for t in episode.transitions]
    return Tracker(solver.rulebook.executable, episode.start, steps)


@pytest.mark.parametrize(
    ("member", "conjecture", "taken", "disputed"),
    [
        (2, "conjecture-hidden-use", TO_THE_KEY, PICK_UP),
        (3, "conjecture-heading", TO_THE_KEY[:4], FORWARD),
        (4, "conjecture-wider-use", (*TO_THE_KEY, PICK_UP), PICK_UP),
    ],
)
def test_a_conjecture_fits_the_evidence_and_disputes_an_untried_step(
    member, conjecture, taken, disputed
):
    evidence = played(taken)
    first, rival = tracking(evidence, 1), tracking(evidence, member)
    predictions = replay(rival.source, evidence)
    assert set(map(grade, predictions, evidence.transitions())) == {"right"}
    assert "conjecture" not in first.source

    *way, last = find_dispute([first, rival], (disputed, LEFT, RIGHT, FORWARD), 5, set()).plan
    for action in way:
        rival.state, _ = rival.model.step(rival.state, action)
    assert last == disputed
    assert conjecture in rival.predict(last)["rules"]
