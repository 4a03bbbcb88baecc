"""Replays the model-written replies of `support_run` and `prompt_trials`."""

from pathlib import Path

from tests.workers.notes import prompt_trials, support_run

RECORDINGS = Path(__file__).parents[2] / "recordings"


def test_the_bot_learns_an_unstated_policy(session, name, model, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    model.play(RECORDINGS / "support")
    frozen, (proposal,), learned = support_run.run(session, name, *[model.name] * 3)

    assert (frozen, proposal.state, learned) == (4, "adopted", 10)
    assert proposal.verdicts[0].reason.startswith("fixes 8, breaks 0, 0 unknown")
    prompts = [call.text for call in model.requests if call.purpose == "decide"]
    assert len(prompts) == len(list((RECORDINGS / "support").glob("decide-*")))
    assert not any("get credit" in prompt for prompt in prompts[:24])
    assert all("get credit" in prompt for prompt in prompts[24:])
    assert cli("replay", name, "--all")["identical"] == 34


def test_the_default_scorer_judges_by_the_feedback(model):
    model.play(RECORDINGS / "notes")
    assert prompt_trials.assess(model.name) == [row[0] for row in prompt_trials.RERUNS]


def test_duplicates_and_contradictions_become_one_note(session, name, model):
    model.play(RECORDINGS / "notes")
    proposals = prompt_trials.tidy(session, name, model.name)
    retired = {c.name for one in proposals for c in one.changes if c.change == "removed"}
    alike = [newer for relation, _, newer in prompt_trials.PAIRS if relation != "related"]
    assert retired == {note.partition(":")[0] for note in alike}
