"""`promote`: what it carries, through which gates, and what becomes of the copies."""

import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest
import sqlalchemy as sa

import minutebook
from minutebook.daemon.service.control import erasure
from minutebook.daemon.service.promotion import promoting
from minutebook.events.errors import ConflictError, ErasedError
from minutebook.memory.items import Item
from minutebook.projections import proposals, skills
from minutebook.projections.store import Store
from tests.support.api import serving
from tests.support.corridor import RIGHT, SOURCE, source_with
from tests.support.lessons import Pupil
from tests.support.skills import manifest, write_folder

pytestmark = pytest.mark.usefixtures("full_text_only")


@pytest.fixture
def staging(name):
    return f"{name}-staging"


def states(result):
    return {item["name"]: item["state"] for item in result["items"]}


def approve_all(cli, agent):
    for proposal in cli("proposals", agent)["proposals"]:
        cli("approve", agent, proposal["id"])


def test_a_fork_brings_its_own_changes_and_overwrites_none(cli, name, staging, texts, desk):
    for note in ("limit", "old", "both", "theirs"):
        cli("remember", name, note, "At first.")
    cli("fork", name, staging)
    revision = cli("remember", staging, "limit", "Refund up to 80.")["revision"]
    cli("remember", staging, "both", "Staging's.")
    cli("remember", staging, "seat", "Aisle.", "--subject", "c-41")
    cli("retire", staging, "old", "--reason", "Outdated.")
    cli("remember", name, "both", "Production's.")
    cli("remember", name, "theirs", "Production's.")

    expected = {"both": "conflict", "limit": "waiting", "old": "waiting"}
    assert states(cli("promote", staging, name, status=1)) == expected
    size = len(cli.log(name))
    assert states(cli("promote", staging, name, status=1)) == expected
    assert states(cli("promote", staging, name, "--item", "theirs", status=1)) == {
        "theirs": "conflict"
    }
    assert len(cli.log(name)) == size

    origin = f"Promoted from {staging}, version 8, revision {revision}."
    assert origin in " ".join(cli.text("proposals", name).split())
    approve_all(cli, name)
    assert texts() == {
        "limit": "Refund up to 80.",
        "both": "Production's.",
        "theirs": "Production's.",
    }
    desk.refund(60)
    for command in (("blame", name, "limit"), ("why", name, desk.agent.decisions()[-1].id)):
        assert origin in " ".join(cli.text(*command).split())

    # The last promotion is the new base, and a newer one replaces one that waits.
    for limit in (90, 95):
        cli("remember", staging, "limit", f"Refund up to {limit}.")
        assert states(cli("promote", staging, name, "--item", "limit")) == {"limit": "waiting"}
    assert states(cli("promote", staging, name, "--force"))["both"] == "waiting"
    assert len(cli("proposals", name)["proposals"]) == 2
    approve_all(cli, name)
    cli("remember", name, "limit", "Refund up to 20.")
    assert cli("promote", staging, name)["items"] == []
    assert states(cli("promote", name, staging)) == {"limit": "waiting", "theirs": "waiting"}
    assert cli("verify", name)["ok"]


def test_a_stranger_brings_what_differs_and_respects_a_no(cli, name, staging):
    for agent, note, text in [
        (name, "own", "Mine."),
        (name, "limit", "50"),
        (name, "tone", "Warm."),
        (staging, "limit", "80"),
        (staging, "tone", "Brief."),
    ]:
        cli("remember", agent, note, text)
    cli("pin", name, "tone")
    first = cli("promote", staging, name, status=1)
    assert states(first) == {"limit": "waiting", "tone": "refused"}
    cli("reject", name, first["items"][0]["proposal"]["id"])
    size = len(cli.log(name))
    assert "--force proposes it again" in cli.text("promote", staging, name, status=1)
    assert len(cli.log(name)) == size
    assert states(cli("promote", staging, name, "--item", "limit", "--force")) == {
        "limit": "waiting"
    }
    assert "no general item named 'own'" in cli.error("promote", staging, name, "--item", "own")
    assert "itself" in cli.error("promote", name, name)


def test_an_item_that_quotes_a_subject_of_either_agent_is_refused(cli, name, staging):
    cli("remember", staging, "desk", "Write to help@shop.example.")
    cli("remember", staging, "said", "Wrote to help@shop.example.", "--subject", "c-40")
    cli("remember", staging, "said", "Wrote to help@shop.example of AB-77123.", "--subject", "c-41")
    cli("remember", name, "mail", "Write to ada@example.com.", "--subject", "c-52")
    quoting = {"a": "Be kind to c-41.", "b": "AB-77123 was late.", "c": "Ask ada@example.com."}
    for note, text in quoting.items():
        cli("remember", staging, note, text)
    result = cli("promote", staging, name, "--force", status=1)
    assert states(result) == {**dict.fromkeys(quoting, "refused"), "desk": "waiting"}
    assert f"the subject 'c-52' of agent {name!r}" in result["items"][2]["reason"]
    assert len(cli.log(name, "revision.written")) == 2


def test_a_rulebook_goes_whole_and_is_replayed_on_the_receivers_evidence(
    cli, session, pupil, name, staging
):
    pupil.believes(SOURCE)
    cli("fork", name, staging)
    learner = Pupil(session, session.store.find(staging))
    pupil.walks(start=0, actions=(RIGHT, RIGHT))
    learner.believes(source_with("if at == 0: return 0"))
    (wrong,) = cli("promote", staging, name, status=1)["items"]
    assert [(v["gate"], v["passed"]) for v in wrong["proposal"]["verdicts"]] == [("replay", False)]

    learner.believes(better := source_with("if at == 9: return 0"), {"trap": "Cell 9 is a trap."})
    assert states(cli("promote", staging, name, "--item", "trap")) == {"rulebook": "waiting"}
    approve_all(cli, name)
    edition = pupil.edition
    assert (edition.source, edition.rulebook) == (better, learner.edition.rulebook)
    assert set(edition.executable.derived_from) == {rule.position for rule in edition.rules}
    assert cli("promote", staging, name)["items"] == []


def test_a_skill_passes_its_tests_again_and_leaves_its_grant(
    cli, session, agent, name, staging, tmp_path
):
    for skill, check in (("good", "True"), ("bad", "False")):
        files = {
            "SKILL.md": manifest(skill, "Adds."),
            "scripts/add.py": "print(2)\n",
            "tests/test_add.py": f"def test_it():\n    assert {check}\n",
        }
        write_folder(tmp_path / skill, files)
    cli("skills", "import", staging, tmp_path)
    cli("skills", "grant", staging, "good", "--network", "--reason", "It needs it.")
    assert states(cli("promote", staging, name, status=1)) == {"good": "adopted", "bad": "rejected"}
    for holder, granted in ((staging, 1), (name, 0)):
        with session.reading(holder) as memory:
            assert len(skills.grants(memory)) == granted


def test_an_erasure_takes_the_familys_copies_and_lists_the_others(
    cli, session, name, staging, texts
):
    other, third = f"{name}-other", f"{name}-third"
    for agent in (name, other, third):
        cli("remember", agent, "hours", "From 9.")
    cli("fork", name, staging)
    seen = cli("remember", staging, "seat", "Aisle.", "--subject", "c-41")["revision"]
    with session.writing(staging) as tx:
        lesson = Item("note", "the seats", "Offer the aisle.")
        learned = proposals.write(tx, lesson, cause=None, derived_from=[seen])
        proposals.adopt_as_operator(tx, [learned.added()])
    for sender, receiver in ((staging, name), (name, other), (other, third)):
        cli("promote", sender, receiver)
        approve_all(cli, receiver)

    erase = ("erase", staging, "--subject", "c-41")
    assert cli(*erase, "--dry-run")["copies"] == []
    preview = cli.text(*erase, "--derived", "--dry-run")
    copies = cli(*erase, "--derived")["copies"]
    assert [copy["agent"] for copy in copies] == [other, third]
    assert "the seats" not in texts()
    for copy in copies:
        assert " ".join(copy["command"].split()) in " ".join(preview.split())
        assert "the seats" in texts(copy["agent"])
        cli(*shlex.split(copy["command"])[1:])
        assert "the seats" not in texts(copy["agent"])


def test_a_key_must_be_an_operators_and_reach_both(cli, session, agent, name, staging):
    cli("remember", staging, "limit", "80")
    with serving(session) as api:
        for role, reach in (("operator", [staging]), ("operator", [name]), ("agent", None)):
            client = api.client(api.key(role, reach).key)
            assert (
                client.post(f"/v1/agents/{staging}/promote", json={"to": name}).status_code == 403
            )
        with minutebook.connect(api.url, key=api.key("operator", [staging, name]).key) as client:
            (item,) = client.agent(staging).promote(name, items=["limit"]).items
    assert (item.state, item.proposal.origin.agent) == ("waiting", staging)


def test_a_write_or_a_promotion_that_races_one_defeats_it(cli, session, agent, name, staging):
    def raced_by(*command):
        class Raced(Store):
            def writing(self, *arguments):
                cli(*command)
                return super().writing(*arguments)

        return promoting.promote(replace(session, store=Raced(session.store.engine)), staging, name)

    cli("remember", staging, "limit", "80")
    assert [item.state for item in raced_by("remember", name, "limit", "20").items] == ["rejected"]
    cli("remember", staging, "limit", "90")
    with pytest.raises(ConflictError):
        raced_by("promote", staging, name)
    assert len(cli("proposals", name)["proposals"]) == 1


def test_an_erasure_that_races_a_promotion_stops_it_or_lists_its_copy(
    cli, session, agent, name, staging
):
    def erase():
        return erasure.erase_item(session, staging, "limit", erasure.EraseOptions())

    def promote(store):
        cli("remember", staging, "limit", "80")
        promoting.promote(replace(session, store=store(session.store.engine)), staging, name)

    class ErasedFirst(Store):
        def writing(self, *arguments):
            erase()
            return super().writing(*arguments)

    class ErasedBeforeTheCommit(Store):
        @contextmanager
        def writing(self, *arguments):
            blocked = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            with super().writing(*arguments) as tx:
                yield tx
                receipts.append(pool.submit(erase))
                while not (receipts[0].done() or tx.connection.scalar(sa.text(blocked))):
                    time.sleep(0.01)

    with pytest.raises(ErasedError):
        promote(ErasedFirst)
    assert cli.log(name, "revision.written") == []
    receipts = []
    with ThreadPoolExecutor(1) as pool:
        promote(ErasedBeforeTheCommit)
    assert [copy.agent for copy in receipts[0].result().copies] == [name]
