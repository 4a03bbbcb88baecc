"""Replays a run in which a model learned a MiniGrid world through the relay.

The recording is the model-written replies, and `play.json`: the episodes that were played, and the
number of actions after which each lesson began. The same steps are taken here, however the policy
explores today, so that each reply meets the evidence that it was written for.
"""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from minutebook.daemon.environments import open_environment
from minutebook.events.types import acting
from minutebook.events.types.learning import ModelCalled, VerdictGiven
from minutebook.memory.rulebook import programs
from minutebook.projections import code

RECORDING = Path(__file__).parents[2] / "recordings" / "doorkey"


def reenact(pupil, environment, episodes):
    """Record the episodes as evidence, and yield after each action."""
    with pupil.writing() as tx:
        policy = code.store(tx, programs.policy())
        tx.append(acting.RunStarted(code=policy, learning=True, history=()))
    for episode in episodes:
        seed, actions = episode["seed"], environment.actions
        started = acting.EpisodeStarted(
            seed=seed, actions=actions, observation=environment.reset(seed)
        )
        with pupil.writing() as tx:
            position = tx.append(started).position
        for action in episode["actions"]:
            step = environment.step(action)
            with pupil.writing() as tx:
                observed = acting.ObservationMade(
                    episode=position,
                    outcome=step.outcome,
                    reward=step.reward,
                    version=tx.version(),
                    match="unknown",
                    tested=(),
                    action=action,
                    observation=step.observation,
                )
                tx.append(observed)
            yield


@pytest.mark.plugins
def test_the_replies_pass_the_gates_and_win_unseen_layouts(cli, pupil, name, model):
    play = json.loads((RECORDING / "play.json").read_text(encoding="utf-8"))
    model.play(RECORDING)
    with closing(open_environment(play["environment"])) as environment:
        for taken, _ in enumerate(reenact(pupil, environment, play["episodes"]), start=1):
            if taken in play["lessons"]:
                pupil.learns(model.name)

    replies = Counter(path.name.partition("-")[0] for path in RECORDING.glob("*.reply.md"))
    assert Counter(call.purpose for call in pupil.events(ModelCalled)) == replies
    assert pupil.version == play["version"]
    replay, fidelity = pupil.events(VerdictGiven)[-2:]
    assert (replay.reason[:5], fidelity.gate, fidelity.passed) == ("Exact", "fidelity", True)

    larger = play["environment"].replace("5x5", "8x8")
    report = cli("run", name, "--env", larger, "--frozen", "--episodes", 4, "--seed", 5000)
    assert [episode["won"] for episode in report["episodes"]] == [True] * 4
    assert cli("replay", name, "--all")["diverged"] == 0
