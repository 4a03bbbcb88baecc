"""Audit, undo, erasure and bundles, on agents that have schemas, skills or ingested logs."""

import json
import re
import uuid

import pytest

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.service.learning import proposing, review
from tests.support import school, skills
from tests.support.api import serving
from tests.support.remnants import tables_holding

pytestmark = pytest.mark.usefixtures("full_text_only")

WHY = "--reason", "As asked."
TRICKY = [school.problem(n, twist="Use trick one." if n else "") for n in range(5)]
SUM = {
    "SKILL.md": skills.manifest("sum", "Adds up numbers.", "Run scripts/total.py on them."),
    "scripts/total.py": "import sys\nprint(sum(map(int, sys.argv[1:])))\n",
}


@pytest.fixture
def word():
    return f"marmot{uuid.uuid4().hex[:8]}"


@pytest.fixture
def solve(cli, model, name, tmp_path):
    school.attend(model)
    (domain := tmp_path / "domain.toml").write_text(school.DOMAIN)

    def run(problems, *flags):
        file = school.write(tmp_path / "problems.jsonl", problems)
        cli("solve", name, file, "--domain", domain, "--model", model.name, *flags)
        return [decision["id"] for decision in cli("decisions", name)["decisions"]]

    return run


@pytest.fixture
def library(cli, name, tmp_path):
    cli("skills", "import", name, skills.write_folder(tmp_path / "library" / "sum", SUM).parent)


@pytest.fixture
def work(cli, model, name, tmp_path, library):
    model.default("act", skills.obey)
    task = {"question": "Add up the numbers 2 and 40.", "answer": 42}
    file = skills.write_rows(tmp_path / "tasks.jsonl", [task])
    return lambda *flags: cli("skills", "run", name, file, "--model", model.name, *flags)


@pytest.mark.slow
def test_a_schema_is_traced_from_a_wrong_answer_and_reverted(cli, solve, model, name, session):
    *_, failed, mended = solve(TRICKY, "--set=warm_up=1")
    story = cli("why", name, failed)
    assert (story["grade"]["outcome"], story["grade"]["expected"]) == ("wrong", "70003")
    assert 'wrong, expected "70003"' in cli.text("why", name, failed)
    assert cli("counterexamples", name)["counterexamples"][0]["decision"] == failed
    evolved = story["learned"]
    assert [item["version"] for item in cli("impact", name, 1)["derived"]] == [evolved]
    assert cli("impact", name, evolved)["decisions"] == [mended]

    model.default("solve", lambda call: f"In other words: {school.answer(call)}")
    supposed = cli("whatif", name, "--at", 0, "--call-model")
    assert [one["id"] for one in supposed["details"]] == [mended]
    assert cli("bisect", name, mended, "--good", 1, "--call-model")["version"] == evolved

    with serving(session) as api:
        client = api.client(api.key("auditor").key, f"/agents/{name}")
        page = client.get(f"/decisions/{failed}?replay=true").text
        assert "Graded wrong." in page
        assert "Identical." in page
        assert "Problems solved, last" in client.get(f"{api.url}/agents/{name}").text
        assert "only statistics" in client.get("/diff?new=2").text
        assert 'data-count="schemas">4</span> schemas' in client.get("/memory").text
        assert "episode.graded</span>" in client.get("/timeline", params={"q": r"\boxed"}).text

    assert "only statistics" in cli.error("revert", name, 2, *WHY)
    reverted = cli("revert", name, evolved, *WHY)["version"]
    assert cli("diff", name, 1, reverted)["changes"] == []


@pytest.mark.slow
def test_schemas_skills_and_logs_survive_a_fork_and_an_import(
    cli, solve, work, name, tmp_path, elsewhere
):
    solve(TRICKY[:2])
    work()
    cli("skills", "grant", name, "sum", "--network")
    rows = [{"before": {"n": n}, "action": "add", "after": {"n": n + 1}} for n in range(6)]
    cli("ingest", name, log := skills.write_rows(tmp_path / "log.jsonl", rows))
    cli("learn", name)

    def state(agent):
        routes = cli("skills", "route", agent, "--file", queries)["routes"]
        reports = (cli(*command) for command in (("show", agent), ("bank", agent)))
        return routes, *reports, cli("predict", agent, log), cli("replay", agent, "--all")

    queries = skills.write_rows(tmp_path / "queries.jsonl", [{"query": "Add up numbers"}])
    expected = state(name)
    assert (expected[0], expected[3]["exact"], expected[4]["identical"]) == (["sum"], 6, 3)
    ids = [decision["id"] for decision in cli("decisions", name)["decisions"]]
    key = cli("export", name, *ids, "-o", tmp_path / "some")["public_key"]
    assert cli("verify-bundle", tmp_path / "some", "--key", key)["decisions"] == ids
    cli("fork", name, fork := f"{name}-fork")
    assert state(fork) == expected
    cli("export", fork, "-o", tmp_path / "bundle")
    elsewhere()
    assert cli("import", tmp_path / "bundle")["granted"] == ["sum"]
    assert state(fork) == expected


def test_blame_reaches_a_skills_scripts(cli, library, name, tmp_path, session):
    script = SUM["scripts/total.py"] + "sys.exit(0)\n"
    skills.write_folder(tmp_path / "library" / "sum", {"scripts/total.py": script})
    cli("skills", "import", name, tmp_path / "library")
    lines = cli("blame", name, "sum", "--file", "scripts/total.py")["lines"]
    assert [line["version"] for line in lines] == [1, 1, 2]
    assert "Choose one of scripts/total.py" in cli.error("blame", name, "sum", "--file", "x")
    with serving(session) as api:
        client = api.client(api.key("auditor").key)
        shelf = client.get(f"/agents/{name}/memory").text
        (link,) = re.findall(r'href="([^"]*file=[^"]*)"', shelf)
        assert "sys.exit(0)" in client.get(link.replace("&amp;", "&")).text


def test_the_solver_is_never_shown_a_subjects_failure(solve, model, session, name, word):
    agent = Agent.of(session, name)
    agent.configure_bank(school.DOMAIN)
    ask = agent.decides(lambda d, problem: d.recall(problem, 1, by="bank")[0].name)
    agent.report_answer(ask(f"Of coins, what has {word}?", subject="ann").id, "3", success=False)
    agent.report_answer(ask("Of coins, what has nobody?").id, "3", success=False)
    model.script("solve", "")
    model.script("tools", json.dumps({"tool": "failures", "input": "coins"}), r"\boxed{1}")
    solve(TRICKY[:1])
    assert "what has nobody" in str(model.requests)
    assert word not in str(model.requests)


def test_a_router_goes_with_its_subject_and_takes_no_decision_along(cli, library, session, name):
    agent = Agent.of(session, name)
    for number in range(4):
        agent.report_outcome(f"Total my {number} bills", "sum", True, subject="ann")
    cli("skills", "train", name)
    route = agent.decides(lambda d, task: d.recall(task, by="router")[0].name)
    decision = route("Total my 9 bills", subject="bob")
    assert "router" in [item["kind"] for item in cli("why", name, decision.id)["items"]]
    for flags in (["--dry-run"], ["--derived"]):
        receipt = cli("erase", name, "--subject", "ann", *flags)
        assert ([item["kind"] for item in receipt["items"]], receipt["derived"]) == (["router"], [])
    assert agent.replay(decision.id).identical
    assert route("Add up numbers").result == "sum"


@pytest.mark.parametrize("owners", [("ann", "bob"), ("cy", "ann", "bob")])
def test_a_rule_that_quotes_a_subject_goes_whoever_prompted_it(
    cli, name, owner, word, tmp_path, owners
):
    """Bob's rows have the rule rewritten from all rows. After Cy's, Ann's are no counterexample."""
    for who in owners:
        before = {"who": word if who == "ann" else who, "pet": "none"}
        pet = "stoat" if who == "bob" else "vole"
        states = (before | {"n": n} for n in range(6))
        rows = [{"before": s, "action": "adopt", "after": s | {"pet": pet}} for s in states]
        cli("ingest", name, skills.write_rows(tmp_path / "log.jsonl", rows), "--subject", who)
        cli("learn", name)
    receipt = cli("erase", name, "--subject", "ann", "--derived")
    listed = [*receipt["items"], *receipt["derived"]]
    assert {"agent": name, "kind": "rule", "name": "adopt-pet", "in_force": True} in listed
    assert tables_holding(owner, word) == set()
    cli("learn", name)
    assert cli("predict", name, tmp_path / "log.jsonl")["exact"] == 6


def test_a_reviewers_reason_is_erased_with_its_subject(cli, session, name, owner, word):
    for settle in (review.reject, review.approve):
        proposal = proposing.propose_item(session, name, "pet", f"A {word}.", subject="ann")
        settle(session, name, proposal.id, f"She did mention a {word}.")
    cli("erase", name, "--subject", "ann")
    assert tables_holding(owner, word) == set()


def test_erasure_by_age_spares_grants_and_lets_a_run_go_on(cli, work, name, tmp_path):
    assert work()["correct"] == 1
    cli("skills", "grant", name, "sum", "--read", tmp_path)
    before = cli("skills", "list", name)
    cli("erase", name, "--older-than", "0s")
    assert cli("skills", "list", name) == before
    assert "--label" in work()["warnings"][0]
    assert work("--label", "again")["correct"] == 1


def test_a_handler_inside_a_function_says_why_it_is_unreplayable(cli, desk, name):
    desk.refund(10)
    desk.agent.decides(lambda d: None)()
    wrapped, nested = cli("replay", name, "--all", "--code", "recorded", status=1)["details"]
    assert "`decides` is applied to it inside a function" in wrapped["detail"]
    assert "is defined inside test_a_handler_inside" in nested["detail"]
