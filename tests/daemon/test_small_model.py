"""A real model, through `run` and litellm. Its weights (270 MB) come from the Hugging Face hub."""

import pytest

from minutebook.events.types.learning import ModelCalled, ReflectionFailed
from tests.support.corridor import CORRIDOR
from tests.support.local_model import LocalModel


@pytest.mark.slow
def test_a_model_too_small_for_the_task_is_rejected_logged_and_harmless(
    cli, pupil, name, monkeypatch
):
    try:
        server = LocalModel(prompt_tokens=96, reply_tokens=12)
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    with server:
        for variable, value in server.environment.items():
            monkeypatch.setenv(variable, value)
        options = "--model", server.name, "--max-actions", 1, "--rounds", 2
        report = cli("run", name, "--env", CORRIDOR, *options)
    calls, failures = pupil.events(ModelCalled), pupil.events(ReflectionFailed)
    assert (len(calls), len(failures), report["version"]) == (2, 2, 0)
    assert all(call.reply.strip() for call in calls)
    assert failures[0].error in server.requests[1].text
    assert cli("replay", name, "--all")["identical"] == 1
