"""Replays the model-written replies of `support_run`, which also says how to record it anew."""

from pathlib import Path

from tests.workers.notes import support_run

RECORDING = Path(__file__).parents[2] / "recordings" / "support"


def test_the_bot_learns_an_unstated_policy(session, name, model, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    model.play(RECORDING)
    frozen, (proposal,), learned = support_run.run(session, name, *[model.name] * 3)

    assert (frozen, proposal.state, learned) == (4, "adopted", 10)
    assert proposal.verdicts[0].reason.startswith("fixes 8, breaks 0, 0 unknown")
    prompts = [call.text for call in model.requests if call.purpose == "decide"]
    assert len(prompts) == len(list(RECORDING.glob("decide-*")))
    assert not any("get credit" in prompt for prompt in prompts[:24])
    assert all("get credit" in prompt for prompt in prompts[24:])
    assert cli("replay", name, "--all")["identical"] == 34
