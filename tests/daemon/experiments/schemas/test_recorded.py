"""A recorded run on level-5 problems of MATH-500 (Hendrycks et al. 2021; Lightman et al. 2023).

recordings/schemas is model-written, by a model that saw only the prompts. It gets such problems
right, and with no tool. So recordings/schemas-scripted holds scripted failures and one scripted
tool call, to reach the prompts that those call for. The run shows that the prompts work, not that
the bank helps. The replies fit only these problems, whose words decide what is recalled and merged.
"""

import json
import shutil
from collections import Counter
from pathlib import Path

from minutebook.memory import schemas
from tests.support import school
from tests.support.scripted_model import ScriptedModel

RECORDINGS = Path(__file__).parents[3] / "recordings"
LINES = (198, 366, 215, 143, 27, 191, 416, 331)
CONSTANTS = {
    **{f"{m}_every": 5 for m in ("audit", "correct", "promote", "reinforce", "antipattern")},
    "warm_up": 5,
    "merge_every": 8,
    "merge_cosine": 0.2,
    "budget": 2000,
    "least_uses": 2,
    "evolve_failures": 2,
    "held_out": 1,
}


def test_a_recorded_run_exercises_every_prompt(data, cli, name, tmp_path, monkeypatch):
    lines = (data / "math/math500.jsonl").read_text(encoding="utf-8").splitlines()
    problems = [json.loads(lines[line - 1]) for line in LINES]
    replies = tmp_path / "replies"
    for folder in ("schemas", "schemas-scripted"):
        shutil.copytree(RECORDINGS / folder, replies, dirs_exist_ok=True)
    flags = [f"--set={constant}={value}" for constant, value in CONSTANTS.items()]
    with ScriptedModel() as model:
        variables = {"MINUTEBOOK_MODEL": model.name, "MINUTEBOOK_EMBEDDER": "openai/recorded"}
        for variable, value in (model.environment | variables).items():
            monkeypatch.setenv(variable, value)
        model.play(replies)
        report = cli("solve", name, school.write(tmp_path / "a.jsonl", problems), *flags)
        failed = school.write(tmp_path / "b.jsonl", problems[3:4])
        reflecting = cli("solve", name, failed, "--memory=reflexion", *flags)

    asked = Counter(call.purpose for call in model.requests)
    assert asked == Counter(path.name.partition("-")[0] for path in replies.iterdir())
    templates = Path(schemas.__file__).parent.rglob("*.jinja")
    whole = {path.stem for path in templates if "{% block user %}" in path.read_text()}
    assert whole - asked.keys() == {"result"}
    assert any("1940\n```\n\nTokens left" in call.text for call in model.requests)

    assert (report["correct"], report["problems"], report["warnings"]) == (6, 8, [])
    mechanisms = report["mechanisms"] | reflecting["mechanisms"]
    adopted = {mechanism for mechanism, counts in mechanisms.items() if counts.get("adopted")}
    assert adopted == {"correct", "reinforce", "evolve", "merge", "reflexion"}
    assert mechanisms["antipattern"] == {"ran": 1}  # The correction had named both mistakes.
    assert cli("replay", name, "--all")["identical"] == 9
