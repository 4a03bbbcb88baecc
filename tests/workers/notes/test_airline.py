"""Replays the model-written replies of `airline_run`."""

import os
import shutil
from pathlib import Path

from tests.workers.notes import airline_run

RECORDING = Path(__file__).parents[2] / "recordings" / "airline"


def test_notes_from_failed_conversations_on_other_tasks(data, elsewhere, model, tmp_path):
    session = elsewhere().session()
    model.play(RECORDING / "learner")
    assert len(airline_run.learn(session, "airline", data, model.name)) == 31

    for arm, version, right in (("without", 0, 5), ("with", None, 7)):
        folder = shutil.copytree(RECORDING / arm, tmp_path / arm)  # The relay reads tool calls.
        for reply in folder.iterdir():
            os.utime(reply, (0, 0))
        assert airline_run.trial(session, "airline", data, version, f"relay:{folder}") == {
            ("right", "no write"): 21 - right,
            ("right", "right write"): right,
            ("wrong", "no write"): 25,
            ("wrong", "wrong write"): 1,
        }
        prompts = [path.read_text() for path in folder.glob("*.request.md")]
        assert {"<memory>" in prompt for prompt in prompts} == {arm == "with"}


def test_facts_from_real_conversations(data, elsewhere, model):
    model.play(RECORDING / "facts")
    facts = airline_run.facts(elsewhere().session(), "facts", data, model.name)
    assert [fact.name for fact in facts] == ["home-location", "name", *["user-id"] * 16]
