"""Replays a run on reasoning-gym tasks, whose replies a capable model wrote from the prompts alone.

The library began with one skill, whose flaw was planted. A second instance of the model, which had
seen none of the learning, did the unseen tasks. The harmful rewrite at the end is scripted.
"""

from pathlib import Path

from tests.support import reasoning_tasks
from tests.support.skills import read_folder, write_folder, write_rows

RECORDINGS = Path(__file__).parents[3] / "recordings"


def test_it_discovers_repairs_generalises_and_refuses_harm(cli, name, model, tmp_path):
    def run(recording, tasks, *options):
        model.play(RECORDINGS / recording)
        file = write_rows(tmp_path / f"{recording}.jsonl", tasks)
        return cli("skills", "run", name, file, "--model", model.name, *options)

    cli("skills", "import", name, write_folder(tmp_path / "first", reasoning_tasks.FLAWED_SKILL))
    learned = run("skills-learning", reasoning_tasks.seen())
    assert [task["correct"] for task in learned["tasks"]] == [True, False, False]
    assert learned["repaired"] == ["count-primes"]
    (discovered,) = learned["discovered"]

    tested = run("skills-unseen", reasoning_tasks.unseen(), "--frozen")
    assert [task["skill"] for task in tested["tasks"]] == ["count-primes"] * 2 + [discovered] * 2
    assert tested["correct"] == 4
    # A recorded reply would be the same whatever the script printed, so look at that too.
    for task in tested["tasks"]:
        calls = [e["body"] for e in cli.log(name, "call.made") if e["body"]["name"] == "run"]
        assert any(task["answer"].replace(" ", "") in c["reply"].replace(" ", "") for c in calls)
    assert cli("replay", name, "--all")["identical"] == 7

    cli("skills", "export", name, tmp_path / "out")
    folder, digest = tmp_path / "out/count-primes", cli("show", name)["digest"]
    emptied = {path: "def test(): pass" for path in read_folder(folder) if "tests/" in path}
    write_folder(
        folder, emptied | {"scripts/primes.py": reasoning_tasks.FLAWED_SKILL["scripts/primes.py"]}
    )
    (verdict,) = cli("propose", name, folder, status=1)["verdicts"]
    assert "the earlier test" in verdict["reason"]
    assert cli("show", name)["digest"] == digest
