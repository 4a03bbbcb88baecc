"""From logs to a rulebook, and on to a person's edit of it."""

import json
import shlex
import uuid

import pytest

import minutebook
from tests.support import doc_examples
from tests.support.workflows import NOISE
from tests.support.workflows.flat import Orders


def saved(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def learned(module_cli, tmp_path_factory):
    name = f"orders-{uuid.uuid4().hex[:8]}"
    log = saved(tmp_path_factory.mktemp("logs") / "log.jsonl", Orders(0).rows(600, noisy=True))
    assert module_cli("ingest", name, log)["transitions"] == 600
    return name, module_cli("learn", name)


@pytest.fixture
def copy(cli, learned, name):
    cli("fork", learned[0], name)
    return name


@pytest.mark.slow
def test_noise_is_unknown_until_ignored_and_the_rest_holds_for_larger_numbers(
    cli, learned, copy, tmp_path
):
    assert learned[1]["score"]["consider_ignoring"] == list(NOISE)
    new = saved(tmp_path / "new.jsonl", Orders(1, scale=10).rows(300, noisy=True))
    events = cli("verify", copy)["events"]
    assert cli("predict", copy, new)["exact"] == 0
    assert cli("verify", copy)["events"] == events

    cli("declare", copy, "--ignore", ",".join(NOISE))
    score = cli("predict", copy, new)
    assert score["transitions"] == 300
    assert score["exact"] >= 294


def test_ingesting_again_adds_only_what_is_new(cli, name, tmp_path):
    rows = Orders(0).rows(30)
    first = saved(tmp_path / "first.jsonl", rows[:20])
    assert cli("ingest", name, first)["transitions"] == 20
    events = cli("verify", name)["events"]
    assert cli("ingest", name, first)["transitions"] == 0
    assert cli("verify", name)["events"] == events
    added = cli("ingest", name, saved(tmp_path / "all.jsonl", rows), "--ignore", "totl")
    assert (added["transitions"], added["duplicates"]) == (10, 20)
    assert "No field is called 'totl'" in added["warnings"][0]


def test_numbers_in_quotes_are_kept_and_warned_of(cli, name, tmp_path):
    row = {"before": {"total": "1.50"}, "action": "add", "after": {"total": "2.50"}}
    (warning,) = cli("ingest", name, saved(tmp_path / "log.jsonl", [row]))["warnings"]
    assert warning.startswith("total holds numbers in quotes")
    assert cli.log(name, "transition.logged")[0]["body"]["after"] == row["after"]


def test_one_bad_row_keeps_the_whole_file_out(cli, name, tmp_path):
    file = saved(tmp_path / "log.jsonl", [*Orders(0).rows(2), {"before": {}, "action": "pay"}])
    assert "line 3: `after` is missing" in cli.error("ingest", name, file)
    assert name not in cli.text("agents")


def test_learn_takes_up_waiting_feedback(cli, name):
    agent = minutebook.connect().agent(name)
    agent.feedback(agent.decides(lambda d, text: text)("hello").id, score=0)
    assert "Learning from feedback needs a model" in cli.error("learn", name)


def test_an_edit_is_held_to_the_evidence(cli, copy, tmp_path):
    cli("checkout", copy, tmp_path)
    assert "Edit it" in cli.error("propose", copy, tmp_path)
    code = tmp_path / "executable.py"
    source = code.read_text(encoding="utf-8")

    code.write_text(source.replace("'shipped'", "'sent'"), encoding="utf-8")
    assert cli("propose", copy, tmp_path, status=1)["state"] == "rejected"
    assert "--force" in cli.error("checkout", copy, tmp_path)

    waits = (
        '\n\n@world.rule("wait", action="wait", writes=[])\ndef wait(old, args, new):\n    pass\n'
    )
    code.write_text(source + waits, encoding="utf-8")
    proposal = cli("propose", copy, tmp_path)
    assert proposal["state"] == "waiting"
    cli("approve", copy, proposal["id"])
    step = {"before": {"total": 1}, "action": "wait", "after": {"total": 1}}
    assert cli("predict", copy, saved(tmp_path / "wait.jsonl", [step]))["exact"] == 1


def test_the_example_in_the_docs(cli, tmp_path, monkeypatch):
    page = "docs/papers/worlds.md"
    for module, block in zip(("till", "export"), doc_examples.blocks(page, "python"), strict=True):
        (tmp_path / f"{module}.py").write_text(block.code, encoding="utf-8")
    headings = "Learning from logs", "Acting", "Editing the rulebook"
    script = "".join(b.code for under in headings for b in doc_examples.blocks(page, "sh", under))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    printed = ""
    for line in script.splitlines():
        if line.startswith("minutebook "):  # In this process, which saves seconds of imports.
            printed += cli.text(*shlex.split(line)[1:])
        else:
            doc_examples.run([doc_examples.Block("", "sh", line)], tmp_path)
    assert printed.count("exactly; 0 are partly unknown, and 0 wrong") == 2
    assert "3 actions withheld" in printed
    assert "Won 3 of 3 episodes in 6 actions, with 0 mispredictions" in printed
    assert "is waiting" in printed


def test_feedback_that_waits_for_a_model_does_not_hold_up_the_inducer(cli, name, tmp_path):
    with minutebook.connect() as client:
        agent = client.agent(name)
        agent.feedback(agent.decides(lambda d: "refund")().id, 0)
    cli("ingest", name, saved(tmp_path / "log.jsonl", Orders(0).rows(10)))
    assert cli("learn", name)["version"] == 1
