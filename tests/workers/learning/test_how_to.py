"""The learner in docs/development.md, as a reader would follow it."""

import tomllib

import pytest

from tests.support import doc_examples

PAGE = "docs/development.md"


@pytest.mark.slow
def test_one_short_file_adds_a_kind_of_learner(elsewhere, tmp_path, monkeypatch, cli):
    (learner,) = doc_examples.blocks(PAGE, "python", under="Add a kind of learner")
    (registration,) = doc_examples.blocks(PAGE, "toml")
    assert len(learner.code.splitlines()) < 100

    (installed := tmp_path / "site" / "examples-1.dist-info").mkdir(parents=True)
    (installed.parent / "worked_examples.py").write_text(learner.code)
    (installed / "METADATA").write_text("Name: examples\nVersion: 1\n")
    ((group, points),) = tomllib.loads(registration.code)["project"]["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (installed / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.setenv("PYTHONPATH", str(installed.parent))
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    elsewhere()

    trial = doc_examples.blocks(PAGE, "python", under="Try it")
    assert doc_examples.run(trial, tmp_path) == "general billing\n"
    (proposal,) = cli("proposals", "triage", "--all")["proposals"]
    assert [(one["gate"], one["passed"]) for one in proposal["verdicts"]] == [("brevity", True)]
