"""`rollback`, `revert` and `fork`."""

import re
from functools import partial

import pytest

from minutebook.daemon.service.control import undoing
from minutebook.events import ranges
from minutebook.events.types.handling import FeedbackGiven
from minutebook.events.types.learning import ProposalMade
from minutebook.memory.gates import Verdict
from minutebook.memory.items import Item
from minutebook.projections import proposals
from minutebook.workers import jobs
from tests.support import lessons
from tests.support.api import serving
from tests.support.corridor import CORRIDOR, SOURCE, source_with

pytestmark = pytest.mark.usefixtures("full_text_only")

WHY = "--reason", "A bad lesson."


@pytest.fixture
def run(cli, name):
    return lambda: cli("run", name, "--env", CORRIDOR, "--max-actions", 8)


@pytest.mark.slow
def test_a_rollback_restores_memory_keeps_history_and_holds_until_resumed(run, cli, name):
    learned = run()["version"]
    assert learned > 1
    old, lesson, log = cli("show", name, "--at", 1), cli("show", name), cli.log(name)

    undone = cli("rollback", name, "--to", 1, "--reason", "A bad lesson.")
    assert undone["version"] == learned + 1
    assert cli("show", name)["digest"] == old["digest"] != lesson["digest"]
    assert cli("show", name, "--at", learned)["digest"] == lesson["digest"]
    assert cli.log(name)[:-1] == log
    assert "A bad lesson." in cli("versions", name)["versions"][-1]["summary"]
    assert cli("replay", name, "--all")["identical"] == 8
    assert cli("rebuild", name, "--check")["ok"]

    again = run()
    assert any(episode["mispredictions"] for episode in again["episodes"])
    assert again["version"] == undone["version"]

    cli("resume", name)
    assert run()["version"] > undone["version"]
    assert cli("replay", name, "--all")["identical"] == 24


def test_a_rollback_can_quarantine_what_taught_the_lesson(cli, pupil, name):
    taught = pupil.walks()
    pupil.learns()
    cli("rollback", name, "--to", 0, "--reason", "Poisoned.", "--quarantine")
    ((first, last),) = cli("resume", name)["quarantined"]
    assert first <= taught[0] <= taught[-1] <= last
    pupil.learns()
    assert cli("show", name)["items"] == []


@pytest.fixture
def moved(desk):
    """After version 3, the limit went wrong, and two customers changed their addresses."""
    for limit, street in ((50, "Old"), (500, "New")):
        desk.limit(limit)
        for subject in ("ann", "bob"):
            desk.remember("address", f"{street} Street.", subject=subject)


@pytest.mark.parametrize(
    ("scope", "restored", "kept"),
    [((), {None}, 2), (("--all",), {None, "ann", "bob"}, 0), (("--subject", " ann"), {"ann"}, 1)],
)
def test_a_rollback_restores_pauses_and_bars_only_its_scope(
    cli, name, moved, scope, restored, kept
):
    undone = cli("rollback", name, "--to", 3, *scope, *WHY)

    items = cli("show", name)["items"]
    old = {i["subject"] for i in items if i["text"] in ("Refund up to 50.", "Old Street.")}
    assert (len(items), old, undone["kept"]) == (3, restored, kept)
    assert undone["paused"] == cli("pause", name)["barred"] == len(restored)
    assert cli("rebuild", name, "--check")["ok"]


def test_a_rollback_says_what_it_left_and_refuses_an_unclear_scope(cli, name, moved):
    rollback = "rollback", name, "--to", 3, *WHY
    assert "Drop --all or --subject" in cli.error(*rollback, "--all", "--subject", "ann")
    assert "nothing on that subject" in cli.error(*rollback, "--subject", "anne")
    assert "Left alone: 2 items of subjects' own" in cli.text(*rollback)


def test_a_rollback_over_http_takes_the_same_scopes(session, name, moved):
    with serving(session) as api:
        post = partial(api.as_("operator", name).post, "/rollback")
        asked = {"to": 3, "dry_run": True, "reason": ""}
        scopes = {}, {"all": True}, {"subject": "ann"}
        assert [post(json=asked | scope).json()["kept"] for scope in scopes] == [2, 0, 1]


@pytest.fixture
def taught(desk, session, name):
    """The positions of the feedback that taught each item, by its subject.

    Ann's decision came before the bad limit, and Bob's recalled it.
    """

    def learn(item, subject):
        desk.agent.feedback(desk.refund(70, subject=subject).id, 1)
        with session.writing(name) as tx:
            feedback = tx.log.latest(FeedbackGiven).position
            changes = (proposals.write(tx, item, cause=None).added(),)
            made = ProposalMade(
                proposer="model", base=tx.version(), changes=changes, evidence=(feedback,)
            )
            proposal = tx.append(made)
            proposals.settle(tx, proposal, [Verdict("test", True, "It passes.")])
        return feedback

    desk.remember("tea", "We sell tea.")
    return {
        "ann": learn(Item("note", "tone", "Be brief.", subject="ann"), "ann"),
        None: learn(Item("note", "limit", "Refund up to 500."), "cy"),
        "bob": learn(Item("note", "tone", "Be warm.", subject="bob"), "bob"),
    }


def test_a_rollback_lists_the_subjects_items_that_came_of_what_it_removes(cli, name, taught):
    undone = cli("rollback", name, "--to", 1, *WHY)
    assert [(item["name"], item["subject"]) for item in undone["dependents"]] == [("tone", "bob")]


def test_a_rollback_lists_what_a_handler_wrote_after_recalling_what_it_removes(cli, desk, name):
    @desk.agent.decides
    def promises(d):
        d.remember("greeted", "Said hello.")
        d.remember("promise", " ".join(hit.text for hit in d.recall("refund limit")))

    desk.limit(50)
    promises(subject="ann")
    good = cli("show", name)["version"]
    desk.limit(500)
    promises(subject="bob")

    undone = cli("rollback", name, "--to", good, *WHY)
    assert [(one["name"], one["subject"]) for one in undone["dependents"]] == [("promise", "bob")]


@pytest.mark.parametrize(
    ("scope", "doubted"),
    [((), {None}), (("--all",), {None, "ann", "bob"}), (("--subject", "ann"), {"ann"})],
)
def test_a_rollback_quarantines_only_what_taught_its_scope(cli, name, taught, scope, doubted):
    cli("rollback", name, "--to", 1, "--quarantine", *scope, *WHY)
    held = cli("resume", name)["quarantined"]
    assert {who for who, at in taught.items() if ranges.contains(held, at)} == doubted


def test_a_revert_undoes_one_change_keeps_later_ones_and_says_who_and_why(cli, desk, name, texts):
    desk.limit(50)
    bad = desk.limit(500)
    desk.remember("tea", "We sell tea.")

    assert cli("revert", name, bad, *WHY)["version"] == 4

    assert texts() == {"limit": "Refund up to 50.", "tea": "We sell tea."}
    assert texts(at=3)["limit"] == "Refund up to 500."
    assert desk.refund(300).result == "escalated"
    (made,) = cli.log(name, "revert.made")
    assert (made["actor"][:5], made["body"]["reason"]) == ("user:", "A bad lesson.")
    assert "Nothing of version 2" in cli.error("revert", name, bad, *WHY, status=1)
    cli("revert", name, 4, *WHY)
    assert texts() == texts(at=3)


def test_a_revert_brings_back_what_was_retired(cli, desk, name, texts):
    desk.limit(50)
    retired = cli("retire", name, "limit", *WHY)["version"]
    cli("revert", name, retired, *WHY)
    assert texts() == texts(at=1) != {}


def test_a_conflict_is_named_and_changes_nothing_unless_forced(cli, desk, name, texts):
    for amount in (50, 500, 600):
        desk.limit(amount)

    refused = cli("revert", name, 2, *WHY, status=1)

    assert refused["conflicts"] == [{"kind": "note", "name": "limit", "versions": [3]}]
    assert "limit changed again in version 3" in cli.text("revert", name, 2, *WHY, status=1)
    assert cli("show", name)["version"] == 3
    cli("revert", name, 2, "--force", *WHY)
    assert texts() == texts(at=1)


@pytest.mark.parametrize("command", [("revert", 2), ("rollback", "--to", 1)])
def test_a_dry_run_shows_what_the_real_one_does_and_writes_nothing(cli, desk, name, command):
    desk.limit(50)
    desk.limit(500)
    command, log = (command[0], name, *command[1:]), cli.log(name)

    preview = cli(*command, "--dry-run")

    assert "+Refund up to 50." in cli.text(*command, "--dry-run")
    assert "reason is required" in cli.error(*command)
    assert (preview["done"], cli.log(name)) == (False, log)
    assert (
        cli(*command, *WHY)["changes"] == preview["changes"] == cli("diff", name, 2, 3)["changes"]
    )


def test_a_revert_lists_what_was_derived_from_the_change(cli, desk, session, name):
    desk.limit(500)
    with session.writing(name) as tx:
        sources = [revision.position for revision in tx.revisions(1)]
        derived = proposals.write(
            tx, Item("skill", "pay", "Pay."), cause=None, derived_from=sources
        )
        proposals.adopt_as_operator(tx, [derived.added()])
    assert [item["name"] for item in cli("revert", name, 1, *WHY)["dependents"]] == ["pay"]


def test_reverting_the_latest_lesson_restores_its_executable_and_can_quarantine(cli, name):
    latest = cli("run", name, "--env", CORRIDOR, "--max-actions", 8)["version"]
    evidence = cli.log(name, "proposal.made")[-1]["body"]["evidence"]

    report = cli("revert", name, latest, "--quarantine", *WHY)

    assert cli("show", name)["digest"] == cli("show", name, "--at", latest - 1)["digest"]
    assert [p for a, b in report["quarantined"] for p in range(a, b + 1)] == sorted(evidence)
    assert cli("replay", name, "--all")["identical"] == 8


@pytest.mark.plugins
@pytest.mark.slow
def test_reverting_an_earlier_rule_of_the_inducers_compiles_the_rest_again(cli, name, texts):
    world = "--env", "gym:MiniGrid-DoorKey-5x5-v0"
    latest = cli("run", name, *world, "--max-actions", 12)["version"]
    previews = {
        version: cli.run("revert", name, version, "--dry-run") for version in range(2, latest)
    }
    version = max(
        v for v, run in previews.items() if not run.status and "compiled again" in run.out
    )
    before = texts()

    report = cli("revert", name, version, *WHY)

    after = texts()
    differing = {item for item in before | after if before.get(item) != after.get(item)}
    assert differing == {"executable", *(change["name"] for change in report["changes"])}
    admitted = cli("blame", name, "executable")["origins"]
    assert admitted
    assert cli.log(name, "verdict.given")[-1]["body"]["passed"]
    cli("run", name, *world, "--max-actions", 2, "--frozen")
    assert not cli.log(name, "policy.failed")
    assert cli("replay", name, "--all")["identical"] == 14


@pytest.fixture
def mistaken(pupil):
    """Version 2 added a wrong rule, and version 3 a sound one."""
    pupil.believes(SOURCE)
    for rule, statement in (("jump", "at += 1"), ("quiet", "at += 1  # Quietly.")):
        with pupil.writing() as tx:
            added = proposals.write(tx, Item("rule", rule, f"About {rule}."), cause=None)
            rules = [r.position for r in (*tx.revisions(tx.version(), "rule"), added)]
            item = Item("executable", "executable", source_with(statement))
            executable = proposals.write(tx, item, cause=None, derived_from=rules)
            proposals.adopt_as_operator(tx, [added.added(), executable.added()])
    return pupil


def test_a_models_rules_are_compiled_again_and_gated(cli, mistaken, model, name):
    assert "need a model" in cli.error("revert", name, 2, *WHY)
    model.default("compile", lessons.compiled())
    model.script("judge", lessons.judged(False, "It forgets a rule."), lessons.judged())
    command = "revert", name, 2, "--model", model.name, *WHY

    assert "It forgets a rule." in cli.error(*command, status=1)
    assert mistaken.version == 3

    assert cli(*command)["version"] == 4
    assert mistaken.rules.keys() == {*lessons.RULES, "quiet"}
    assert mistaken.edition.source.strip() == SOURCE.strip()
    assert {*mistaken.edition.executable.derived_from} == {
        rule.position for rule in mistaken.edition.rules
    }


@pytest.mark.parametrize("when", ["before the request", "before the job"])
def test_a_revert_that_recompiles_refuses_a_change_since_its_preview(
    cli, mistaken, model, name, monkeypatch, when
):
    def add_note(tx):
        note = proposals.write(tx, Item("note", "late", "Written meanwhile."), cause=None)
        proposals.adopt_as_operator(tx, [note.added()])

    def recompile_late(*arguments, recompile=undoing._recompile):
        with mistaken.writing() as tx:
            add_note(tx)
        return recompile(*arguments)

    def follow_late(tx, *arguments, follow=jobs.follow):
        add_note(tx)
        return follow(tx, *arguments)

    if when == "before the request":
        monkeypatch.setattr(undoing, "_recompile", recompile_late)
    else:
        monkeypatch.setattr(jobs, "follow", follow_late)
    model.default("compile", lessons.compiled())
    model.default("judge", lessons.judged())

    refusal = cli.run("revert", name, 2, "--model", model.name, *WHY)

    assert re.search("Memory (has )?changed", refusal.err)
    assert (mistaken.version, model.requests) == (4, [])


def test_a_rule_that_is_already_gone_leaves_nothing_to_revert(cli, mistaken, name):
    cli("retire", name, "jump", *WHY)
    mistaken.believes(SOURCE)
    assert "Nothing of version 2" in cli.error("revert", name, 2, *WHY, status=1)


@pytest.mark.slow
def test_two_forks_of_one_version_each_read_their_own(cli, desk, name, texts):
    desk.limit(50)
    early = desk.refund(20)
    desk.limit(500)
    for colour in ("red", "blue"):
        assert cli("fork", name, f"{name}-{colour}", "--at", 1)["version"] == 1
        assert cli("remember", f"{name}-{colour}", "colour", colour)["version"] == 2

    for colour in ("red", "blue"):
        fork = f"{name}-{colour}"
        assert texts(fork) == {"limit": "Refund up to 50.", "colour": colour}
        assert [hit["text"] for hit in cli("recall", fork, "colour")["hits"]] == [colour]
        assert cli("replay", fork, early.id)["identical"] == 1
        assert cli("verify", fork)["ok"]
    assert texts() == {"limit": "Refund up to 500."}
    assert "already an agent" in cli.error("fork", name, f"{name}-red")
    assert "no version 9" in cli.error("fork", name, f"{name}-green", "--at", 9)


@pytest.mark.slow
def test_a_fork_learns_apart_from_its_parent(cli, name):
    cli("run", name, "--env", CORRIDOR, "--max-actions", 8)
    log = cli.log(name)
    cli("fork", name, f"{name}-fork", "--at", 1)

    assert cli("run", f"{name}-fork", "--env", CORRIDOR, "--max-actions", 8)["version"] > 1

    assert cli.log(name) == log
    replayed = cli("replay", f"{name}-fork", "--all")
    assert replayed["identical"] == len(cli("decisions", f"{name}-fork")["decisions"]) > 8
