"""What works in the base install, and what a command says when it needs an extra."""

import shlex
import subprocess
import sys

import pytest

from minutebook.memory.schemas.answers import Checker
from tests.support import school
from tests.support.skills import write_rows

LIBRARIES = (
    *("ale_py", "arc_agi", "arcengine", "gymnasium", "minigrid", "pygame"),
    *("latex2sympy2_extended", "math_verify", "sympy"),
    *("matplotlib", "mcp", "mcp.server.mcpserver", "rattler"),
)
CORE = f"""
import sys
sys.modules.update(dict.fromkeys({LIBRARIES}))  # Importing one of these now fails.

import minutebook.daemon.api.app, minutebook.daemon.api.server, minutebook.daemon.console
import minutebook.daemon.bootstrap.worker, minutebook.daemon.health.doctor
import minutebook.daemon.cli.act.demos.desk, minutebook.daemon.cli.act.demos.doorkey
from minutebook import connect
from minutebook.daemon.cli import main
from minutebook.daemon.experiments.rulebooks import detached_run
from minutebook.daemon.experiments.schemas import solving
from minutebook.daemon.experiments.skills import ablation

agent = connect().agent(name := sys.argv[1])
agent.remember("limit", "Refunds above 50 need a manager.")
agent.decides(lambda d: len(d.recall("refund")))()
for command in (["--help"], ["decisions", name], ["show", name], ["verify", name]):
    assert main(command) == 0
"""


@pytest.fixture
def base_install(monkeypatch):
    for library in LIBRARIES:
        monkeypatch.setitem(sys.modules, library, None)


def test_the_core_imports_no_library_of_an_extra(installation, name):
    done = subprocess.run([sys.executable, "-c", CORE, name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("demo doorkey", "games"),
        ("run {name} --env gym:Taxi-v4", "games"),
        ("mcp {name}", "mcp"),
        ("check-answer 1/2 0.5", "math"),
        ("solve {name} {file}", "math"),
        ("solve {name} {file} --plot {file}.png", "plots"),
    ],
)
def test_a_missing_extra_is_named_before_any_model_is_called(
    cli, model, name, tmp_path, base_install, monkeypatch, command, extra
):
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    file = school.write(tmp_path / "problems.jsonl", [school.problem(1)])
    error = cli.error(*(word.format(name=name, file=file) for word in command.split()))
    assert f"pip install 'minutebook[{extra}]'" in error
    assert shlex.quote(sys.executable) in error
    assert model.requests == []


def test_without_math_skills_compare_answers_as_text(cli, model, name, tmp_path, base_install):
    model.default("act", '{"answer": "Paris"}')
    tasks = [{"question": f"Which is {it}?", "answer": it} for it in ("paris", "Rome")]
    file = write_rows(tmp_path / "tasks.jsonl", tasks)
    report = cli("skills", "run", name, file, "--model", model.name, "--arm", "none")
    assert [task["correct"] for task in report["tasks"]] == [True, False]
    assert "minutebook[math]" in report["warnings"][0]


def test_without_math_the_solver_is_told_that_it_has_no_calculator(installation, base_install):
    with Checker(installation.sandbox) as checker:
        assert checker.compute("1 + 1") == "Error: no calculator is installed."
