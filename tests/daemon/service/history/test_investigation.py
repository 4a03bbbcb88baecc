"""`why`, `diff`, `blame`, `bisect`, `impact` and `whatif`."""

import gzip
import json

import pytest

from tests.support.corridor import CORRIDOR

pytestmark = pytest.mark.usefixtures("full_text_only")


def test_why_tells_what_a_handler_saw_recalled_and_did_and_who_admitted_it(cli, desk, name):
    cli("remember", name, "limit", "Refund up to 500.", "--reason", "The sale.")
    decision = desk.refund(300, key="T-1", subject="ann")
    desk.agent.feedback(decision.id, 0, "Over the limit.")

    story = cli("why", name, decision.id)

    assert (story["saw"], story["ending"]["result"]) == (300, "paid 300")
    assert [call["sort"] for call in story["calls"]] == ["recall", "effect"]
    (item,) = story["items"]
    assert (item["text"], item["admitted"]["version"]) == ("Refund up to 500.", 1)
    assert [verdict["gate"] for verdict in item["admitted"]["verdicts"]] == ["operator"]
    told = cli.text("why", name, decision.id)
    for part in ("T-1", "ann", "paid 300", "Over the limit.", "Refund up to 500.", "The sale."):
        assert part in told


def test_diff_works_to_the_line_in_either_direction(cli, desk, name):
    desk.remember("hours", "Open at 9.\nClosed on Sunday.")
    desk.remember("hours", "Open at 8.\nClosed on Sunday.")
    desk.remember("tea", "We sell tea.")

    hours, tea = cli("diff", name, 1, 3)["changes"]

    assert hours["diff"][1:] == ["-Open at 9.", "+Open at 8.", " Closed on Sunday."]
    assert (hours["change"], tea["change"]) == ("changed", "added")
    assert cli("diff", name, 3, 1)["changes"][1]["change"] == "removed"
    assert "No content differs" in cli.text("diff", name, 2, 2)


def test_blame_names_the_version_that_first_wrote_each_line(cli, desk, name):
    for text in ("a\nb", "a\nb\nc", "z\na\nB\nc", "all new"):
        desk.remember("list", text)
    cli("rollback", name, "--to", 3, "--reason", "Lost too much.")

    def versions(*options):
        return [line["version"] for line in cli("blame", name, "list", *options)["lines"]]

    assert versions() == [3, 1, 3, 2]
    assert versions("--at", 2) == [1, 1, 2]
    assert "Adopted in version 2" in cli.text("blame", name, "list")


def test_blame_says_when_an_erased_text_may_have_held_a_line(cli, desk, name):
    desk.remember("list", "a")
    desk.remember("list", "a\nb")
    assert not cli("blame", name, "list")["earlier_erased"]
    cli("erase", name, "--older-than", "0s", "--reason", "Too old.")
    for number in range(10):
        desk.remember("list", f"a\n{number}")
    assert "An earlier text has been erased" in cli.text("blame", name, "list")


@pytest.mark.slow
def test_bisect_finds_the_version_that_changed_the_result_among_others(cli, desk, name):
    desk.limit(50)
    for number in range(12):
        desk.remember(f"other-{number}", "A refund takes a day.")
        if number == 4:
            culprit = desk.limit(500)
    paid = desk.refund(300)

    found = cli("bisect", name, paid.id, "--good", 1)

    assert found["version"] == culprit
    assert (found["before"]["result"], found["after"]["result"]) == ("escalated", "paid 300")
    assert found["tried"] <= 6
    assert "at both" in cli.error("bisect", name, paid.id, "--good", culprit, status=1)


def test_bisect_looks_forward_from_a_decision_that_was_good(cli, desk, name):
    desk.limit(50)
    good = desk.refund(300)
    culprit = desk.limit(500)
    desk.remember("tea", "We sell tea.")
    assert cli("bisect", name, good.id, "--good", good.version)["version"] == culprit


def test_impact_lists_just_the_decisions_that_used_a_change_and_their_effects(cli, desk, name):
    desk.limit(50)
    before = desk.refund(20)
    bad = desk.limit(500)
    unused = desk.remember("tea", "We sell tea.")
    paid, refused = desk.refund(300), desk.refund(900)
    desk.limit(60)
    desk.refund(30)

    impact = cli("impact", name, bad)

    assert impact["decisions"] == [paid.id, refused.id]
    assert [(e["decision"], e["request"]) for e in impact["effects"]] == [
        (paid.id, {"amount": 300})
    ]
    assert cli("impact", name, 1)["decisions"] == [before.id]
    assert cli("impact", name, unused)["decisions"] == cli("impact", name, 0)["decisions"] == []
    assert "no undo takes back" in cli.text("impact", name, bad)


def test_impact_follows_a_line_through_later_rewrites(cli, desk, name):
    bad = desk.remember("limit", "Refund up to 500.")
    rewritten = desk.remember("limit", "Refund up to 500.\nBe polite.")
    paid = desk.refund(300)
    desk.remember("limit", "Refund up to 50.\nBe polite.")
    later = desk.refund(300)

    impact = cli("impact", name, bad)

    assert impact["decisions"] == [paid.id]
    assert impact["derived"] == [{"kind": "note", "name": "limit", "version": rewritten}]
    assert cli("impact", name, rewritten)["decisions"] == [paid.id, later.id]
    assert "limit (v2)" in cli.text("impact", name, bad)


@pytest.mark.slow
def test_whatif_counts_the_decisions_that_would_change_and_records_nothing(cli, desk, name):
    desk.limit(50)
    desk.limit(500)
    _, paid, _ = (desk.refund(amount) for amount in (20, 300, 900))
    log = cli.log(name)

    report = cli("whatif", name, "--at", 1)

    assert (report["decisions"], report["changed"], report["unchanged"]) == (3, 1, 2)
    assert [(one["id"], one["result"]) for one in report["details"]] == [(paid.id, "escalated")]
    assert cli("whatif", name, "--at", 2)["changed"] == 0
    assert cli("whatif", name, paid.id, "--at", 0)["decisions"] == 1
    assert cli.log(name) == log


@pytest.mark.slow
def test_whatif_calls_the_model_only_when_told_to(cli, chatty, model, name):
    desk = chatty()
    desk.limit(50)
    desk.limit(500)
    answered = desk.chat("What is the refund limit?")

    assert cli("whatif", name, "--at", 1)["unknown"] == 1
    assert "--call-model" in cli.text("bisect", name, answered.id, "--good", 1)
    assert len(model.requests) == 1
    assert cli("whatif", name, "--at", 1, "--call-model")["changed"] == 1
    assert len(model.requests) == 2


def test_a_bundle_of_one_decision_holds_what_it_recalled_and_no_more(cli, desk, name, tmp_path):
    desk.limit(500)
    desk.remember("tea", "We sell tea.")
    desk.refund(111, subject="bob")
    paid = desk.refund(300, subject="ann")
    key = cli("export", name, paid.id, "-o", tmp_path / "bundle")["public_key"]

    assert cli("verify-bundle", tmp_path / "bundle", "--key", key)["decisions"] == [paid.id]
    entries = map(json.loads, gzip.decompress((tmp_path / "bundle").read_bytes()).splitlines()[2:])
    bodies = [(entry["type"], entry["body"]["text"]) for entry in entries]
    (written,) = (text for of, text in bodies if of == "revision.written")
    assert "Refund up to 500." in written
    assert {"adoption.made", "verdict.given", "file.stored", "decision.closed"} <= {*dict(bodies)}
    assert not any("paid 111" in text for _, text in bodies)


def test_a_learned_rule_is_traced_to_its_evidence_and_its_decisions(cli, name):
    latest = cli("run", name, "--env", CORRIDOR, "--episodes", 4)["version"]
    decisions = cli("decisions", name)["decisions"]
    last = decisions[-1]
    observed = {event["position"] for event in cli.log(name, "observation.made")}

    rule = next(item for item in cli("why", name, last["id"])["items"] if item["decisive"])

    admitted = rule["admitted"]
    assert admitted["evidence"]
    assert observed.issuperset(admitted["evidence"])
    assert "replay" in {verdict["gate"] for verdict in admitted["verdicts"]}
    assert rule["name"] in cli.text("why", name, last["id"])
    blamed = cli("blame", name, rule["name"], "--at", last["version"])
    assert admitted["version"] in {line["version"] for line in blamed["lines"]}
    impact = cli("impact", name, admitted["version"])
    assert last["id"] in impact["decisive"]
    assert decisions[0]["id"] not in impact["decisions"]
    assert {c["kind"] for c in cli("diff", name, 0, latest)["changes"]} == {"rule", "executable"}
    assert cli("whatif", name, last["id"], "--at", last["version"])["changed"] == 0
    changed = cli("whatif", name, "--at", 0)["details"][-1]["id"]
    found = cli("bisect", name, changed, "--good", 0)
    assert cli("whatif", name, changed, "--at", found["version"])["changed"] == 0
    assert cli("whatif", name, changed, "--at", found["version"] - 1)["changed"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("why", "d999"), "no decision"),
        (("why", "d2"), "no decision"),
        (("diff", 0, 7), "no version 7"),
        (("blame", "nothing"), "no item"),
        (("impact", "soon"), "neither a version nor a time"),
        (("whatif", "--at", 7), "no version 7"),
        (("bisect", "x", "--good", 0), "no decision"),
    ],
)
def test_bad_input_is_refused(cli, desk, name, arguments, cause):
    desk.limit(50)
    assert cause in cli.error(arguments[0], name, *arguments[1:])
