"""Replays the model-written replies of `support_run` and `prompt_trials`."""

from pathlib import Path

from tests.workers.notes import prompt_trials, support_run

RECORDINGS = Path(__file__).parents[2] / "recordings"


def test_the_bot_learns_an_unstated_policy(session, name, model, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    model.play(RECORDINGS / "support")
    answers = (RECORDINGS / "support" / "decide.txt").read_text().splitlines()
    model.script("decide", *answers)
    before, (proposal,), after = support_run.run(session, name, model.name, model.name)

    assert (before, proposal.state, after) == (21, "adopted", 59)
    assert proposal.verdicts[0].reason.startswith("fixes 42, breaks 2, 0 unknown")
    prompts = [call.text for call in model.requests if call.purpose == "decide"]
    assert len(prompts) == len(answers)
    assert not any("give credit" in prompt for prompt in prompts[:72])
    assert all("give credit" in prompt for prompt in prompts[-60:])
    assert cli("replay", name, "--all")["identical"] == 132


def test_the_default_scorer_judges_by_the_feedback(model):
    model.play(RECORDINGS / "notes")
    assert prompt_trials.assess(model.name) == [row[0] for row in prompt_trials.RERUNS]


def test_duplicates_and_contradictions_become_one_note(session, name, model):
    model.play(RECORDINGS / "notes")
    proposals = prompt_trials.tidy(session, name, model.name)
    retired = {c.name for one in proposals for c in one.changes if c.change == "removed"}
    alike = [newer for relation, _, newer in prompt_trials.PAIRS if relation != "related"]
    assert retired == {note.partition(":")[0] for note in alike}
