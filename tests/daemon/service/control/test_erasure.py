"""`erase`, `hold` and `holds`."""

import uuid
from datetime import UTC, datetime

import psycopg
import pytest

from minutebook.daemon.service.control import erasure
from minutebook.events.errors import ErasedError
from minutebook.events.storage import compaction
from minutebook.memory.items import Item
from minutebook.projections import proposals
from tests.support import lessons, pets
from tests.support.corridor import CORRIDOR, corridor, source_with
from tests.support.remnants import files_holding, tables_holding

pytestmark = pytest.mark.usefixtures("full_text_only")

WHY = "--reason", "As asked."


@pytest.fixture
def word():
    """One that no other test has put in the shared database."""
    return f"marmot{uuid.uuid4().hex[:8]}"


def assert_sound(cli, *agents):
    for agent in agents:
        assert cli("verify", agent)["ok"]
        assert cli("rebuild", agent, "--check")["ok"]
        cli.text("versions", agent)
        cli.text("decisions", agent)


@pytest.mark.slow
def test_an_erased_word_is_in_no_table_index_or_later_prompt(cli, elsewhere, chatty, model, name):
    url, fork, subject = elsewhere().database_url(), f"{name}-fork", "annabel"
    desk = chatty()
    desk.remember("general", "A word is a word.")
    long = " ".join(f"Marmot {number**7}." for number in range(600))  # Stored in shared parts.
    desk.remember("long", long, subject=subject)
    stored = desk.remember("secret", "The word is marmot", subject=subject)
    asked = desk.chat("What is the word?", key="T-1", subject=subject)
    assert "marmot" in asked.result
    desk.agent.feedback(asked.id, 1, "Yes, marmot.")
    cli("pin", name, "secret", "--subject", subject, "--reason", "Keep marmot.")
    cli("revert", name, stored, "--reason", "Not marmot.")
    cli("revert", name, stored + 1, "--reason", "Marmot after all.")
    cli("fork", name, fork)
    assert "marmot" in chatty(fork).chat("The word again?", subject=subject).result

    with psycopg.connect(url, autocommit=True, options="-c search_path=minutebook") as owner:
        owner.execute("ANALYZE")
        assert tables_holding(owner, "marmot") == {"bodies", "parts"}
        assert "bodies" in files_holding(owner, "marmot")
        cli("erase", name, "--subject", subject, "--reason", "Annabel asked.", "--compact")
        assert files_holding(owner, "marmot") == files_holding(owner, subject) == set()
        assert owner.execute("SELECT DISTINCT revision FROM search_vectors").fetchall() == [(2,)]
        assert tables_holding(owner, subject) == set()

        cli("fork", name, f"{name}-late", "--at", stored)
        sent = len(model.requests), len(model.embedded)
        for agent in (name, fork, f"{name}-late"):
            cli("rollback", agent, "--to", stored, "--all", *WHY)
            cli("rebuild", agent)
            assert "A word is a word." in chatty(agent).chat("The word?", subject=subject).result
            assert_sound(cli, agent)
        assert "marmot" not in str([model.requests[sent[0] :], model.embedded[sent[1] :]])
        assert tables_holding(owner, "marmot") == set()
    assert cli("replay", name, asked.id)["erased"] == 1
    assert "erased" in cli.text("why", name, asked.id)


def test_compaction_does_not_pass_while_a_reader_keeps_the_text(
    cli, installation, name, owner, word, monkeypatch
):
    cli("remember", name, "pet", f"A {word}.", "--subject", "ann")
    erase = "erase", name, "--subject", "ann", "--compact"
    with psycopg.connect(installation.database_url()) as reader, monkeypatch.context() as patch:
        patch.setattr(compaction, "TIMEOUT_SECONDS", 0)
        reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        reader.execute("SELECT 1")
        held_up = cli.run(*erase)
    assert (held_up.status, "Receipt" in held_up.out) == (2, True)
    assert "the files still hold it" in held_up.err
    cli(*erase)
    assert files_holding(owner, word) == set()


@pytest.mark.slow
def test_erasing_one_subject_leaves_another_and_gives_a_receipt(cli, desk, name, tmp_path):
    desk.remember("locker", "locker 12", subject="A")
    desk.remember("locker", "locker 99", subject="B")
    decisions = [desk.refund(10, subject=subject).id for subject in "AB"]
    cli("checkpoint", name, "-o", tmp_path / "checkpoint")
    log = cli.log(name)
    preview = cli("erase", name, "--subject", "A", "--dry-run")
    assert cli.log(name) == log

    receipt = cli("erase", name, "--subject", "A", "--reason", "As A asked.")

    assert receipt["items"] == [{"agent": name, "kind": "note", "name": "locker", "in_force": True}]
    assert preview["items"] == receipt["items"]
    assert preview["bodies"] == receipt["bodies"] == sum(event["erased"] for event in cli.log(name))
    (made,) = cli.log(name, "erasure.made")
    assert made["position"] == receipt["entries"][0]["position"]
    assert made["body"]["reason"] == "As [subject] asked."
    assert [item["text"] for item in cli("show", name, "--at", 2)["items"]] == ["locker 99"]
    assert cli("recall", name, "locker", "--subject", "A", "--at", 2)["hits"] == []
    assert [cli("replay", name, one)["erased"] for one in decisions] == [1, 0]
    assert cli("whatif", name, "--at", 0)["erased"] == 1
    assert "cannot be rerun" in cli.error("bisect", name, decisions[0], "--good", 0, status=1)
    assert cli("verify", name, "--checkpoint", tmp_path / "checkpoint")["ok"]
    assert "Nothing matches" in cli.text("erase", name, "--subject", "A")


def test_a_subject_in_the_wrong_case_is_refused(cli, name):
    cli("remember", name, "tea", "Likes tea.", "--subject", "dan")
    assert "Did you mean 'dan'?" in cli.error("erase", name, "--subject", "Dan")
    cli("remember", name, "tea", "Likes coffee.", "--subject", "Dan")
    cli("erase", name, "--subject", "Dan")
    assert [item["text"] for item in cli("show", name)["items"]] == ["Likes tea."]


def test_the_preview_says_what_is_left_of_a_note_that_was_revised(cli, session, name):
    cli("remember", name, "policy", "Refund up to 50.")
    cli("remember", name, "tea", "Likes tea.", "--subject", "dan")
    seen = cli.log(name, "revision.written")[-1]["position"]
    with session.writing(name) as tx:
        revised = Item("note", "policy", "Refund up to 80.")
        written = proposals.write(tx, revised, cause=None, derived_from=[seen])
        proposals.adopt_as_operator(tx, [written.added()])
    erase = "erase", name, "--subject", "dan"
    assert "leaves memory" in (preview := cli.text(*erase, "--derived", "--dry-run"))
    assert f"`minutebook show {name} --at 1`" in preview
    assert cli(*erase, "--dry-run")["earlier_texts"] == []

    cli(*erase, "--derived")
    assert cli("show", name)["items"] == []
    assert [item["text"] for item in cli("show", name, "--at", 1)["items"]] == ["Refund up to 50."]


def test_a_decision_under_way_cannot_write_erased_text_back(cli, desk, name, owner, word):
    desk.remember("secret", f"The word is {word}", subject="ann")

    @desk.agent.decides
    def slow(d, question):
        (hit,) = d.recall(question)
        cli("erase", name, "--subject", "ann")
        return hit.text

    with pytest.raises(ErasedError):
        slow("word", subject="ann")
    assert tables_holding(owner, word) == set()


@pytest.mark.slow
def test_an_item_goes_with_all_its_revisions_and_what_quoted_it(
    cli, desk, name, owner, word, texts
):
    desk.remember("tea", "We sell tea.")
    before = desk.refund(10)
    desk.remember("limit", f"Refund up to 50, says {word}.")
    quoting = desk.refund(10)
    cli("remember", name, "limit", f"Refund up to 60, says {word}.", "--reason", f"Ask {word}.")

    cli("erase", name, "--item", "limit", *WHY)

    assert tables_holding(owner, word) == set()
    assert texts() == texts(at=2) == {"tea": "We sell tea."}
    assert [cli("replay", name, one.id)["erased"] for one in (before, quoting)] == [0, 1]
    (change,) = cli("impact", name, 2)["changes"]
    assert (change["name"], change["diff"], change["erased"]) == ("[erased]", [], True)
    assert_sound(cli, name)


def test_one_item_of_a_subjects_can_go_alone(cli, desk, name, texts):
    for item in ("locker", "phone"):
        desk.remember(item, "12", subject="ann")
    assert "needs --subject" in cli.error("erase", name, "--item", "phone")
    cli("erase", name, "--item", "phone", "--subject", "ann")
    assert texts() == {"locker": "12"}


@pytest.mark.parametrize("derived", [False, True])
def test_learned_items_go_if_they_quote_the_subject_and_the_rest_if_asked(
    cli, pupil, model, name, owner, word, texts, derived
):
    cli("remember", name, "tea", "We sell tea.")
    model.default(
        "reflect", lessons.reflection(rules=lessons.RULES | {"pet": f"Ann has a {word}."})
    )
    model.default("compile", lessons.compiled(source_with(f"pass  # {word}")))
    model.default("judge", lessons.judged(reason=f"It knows of the {word}."))
    pupil.walks(subject="ann")
    pupil.learns(model.name)
    learned = texts().keys() - {"tea"}
    assert learned == {*lessons.RULES, "pet", "executable"}

    receipt = cli("erase", name, "--subject", "ann", *["--derived"] * derived)

    assert {item["name"] for item in receipt["items"]} == {"pet", "executable"}
    assert {item["name"] for item in receipt["derived"]} == set(lessons.RULES)
    assert texts().keys() == {"tea", *(() if derived else lessons.RULES)}
    assert tables_holding(owner, word) == set()
    assert_sound(cli, name)


def test_a_learned_item_goes_with_the_reply_that_wrote_it(cli, pupil, model, name, owner, word):
    lessons.knows_the_corridor(model)
    model.script("reflect", lessons.reflection(rules=lessons.RULES | {"pet": f"It is a {word}."}))
    pupil.walks()
    pupil.learns(model.name)

    cli("erase", name, "--item", "pet")

    assert (pupil.rules, tables_holding(owner, word)) == (lessons.RULES, set())
    model.script("reflect", lessons.reflection("repair"))
    pupil.learns(model.name)
    assert pupil.edition.source


@pytest.mark.slow
def test_an_agent_learns_again_after_all_that_it_knew_is_erased(cli, name, owner, word, texts):
    world = corridor(extras={"pet": word})
    cli("run", name, "--env", world, "--max-actions", 6, "--subject", "ann")
    assert "--derived erases" in cli.text("erase", name, "--subject", "ann", "--dry-run")

    cli("erase", name, "--subject", "ann", "--derived")

    assert (texts(), tables_holding(owner, word)) == ({}, set())
    cli("fork", name, f"{name}-fork", "--at", 1)
    for agent in (name, f"{name}-fork"):
        cli("run", agent, "--env", CORRIDOR, "--max-actions", 3)
        assert "executable" in texts(agent)
        assert cli("replay", agent, "--all")["identical"] == 3
        assert_sound(cli, agent)
    for decision in cli("decisions", name)["decisions"][:6]:
        assert "erased" in cli.text("why", name, decision["id"])


@pytest.mark.slow
def test_retention_spares_memory_holds_and_the_recent(cli, desk, session, name, texts):
    desk.limit(40)
    cli("fork", name, f"{name}-fork")
    desk.limit(45)
    desk.limit(50)
    old, held = desk.refund(10, subject="ann"), desk.refund(10, subject="bob")
    cli("hold", name, "--subject", "bob", *WHY)
    assert cli("erase", name, "--older-than", "1d")["bodies"] == 0
    cut = datetime.now(UTC)
    recent = desk.refund(10)

    erasure.erase_before(session, name, cut, erasure.EraseOptions())

    assert [cli("replay", name, one.id)["erased"] for one in (old, held, recent)] == [1, 0, 0]
    assert (texts(at=2), texts()) == ({}, {"limit": "Refund up to 50."})
    assert texts(f"{name}-fork") == {"limit": "Refund up to 40."}
    assert desk.refund(50).result == "paid 50"
    assert_sound(cli, name, f"{name}-fork")


@pytest.mark.parametrize("covering", [(), ("--subject", "ann")])
def test_a_hold_on_any_relative_blocks_erasure_until_released(cli, desk, name, texts, covering):
    fork = f"{name}-fork"
    desk.remember("locker", "12", subject="ann")
    desk.remember("phone", "34", subject="bob")
    cli("fork", name, fork)
    cli("hold", fork, *covering, "--reason", "Case 7.")

    assert "Case 7." in cli.error("erase", name, "--subject", "ann", status=1)
    assert "Case 7." in cli.error("erase", name, "--subject", "ann", "--item", "locker", status=1)
    assert cli.run("erase", name, "--subject", "bob").status == (0 if covering else 1)
    assert "locker" in texts()
    (listed,) = cli("holds", name)["holds"]
    assert (listed["agent"], listed["subject"]) == (fork, "ann" if covering else None)
    assert "Case 7." in cli.text("holds", name)
    assert "no such hold" in cli.error("hold", name, *covering, "--release", *WHY)

    assert cli("hold", fork, *covering, "--release", *WHY)["holds"] == []
    cli("erase", name, "--subject", "ann")
    assert "locker" not in texts() | texts(fork)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--subject", ""), "subject is empty"),
        (("--subject", "  "), "subject is empty"),
        (("--subject", "", "--item", "tea"), "subject is empty"),
        ((), "Give --subject"),
        (("--subject", "ann", "--older-than", "1d"), "Give --subject"),
        (("--subject", "ann", "--kind", "note"), "give --item"),
        (("--older-than", "soon"), "not an age"),
        (("--older-than", "1d", "--derived"), "drop --derived"),
        (("--item", "coffee"), "never had"),
    ],
)
def test_bad_input_erases_nothing(cli, desk, name, arguments, cause):
    desk.remember("tea", "We sell tea.")
    assert cause in cli.error("erase", name, *arguments)
    assert not any(event["erased"] for event in cli.log(name))


def test_a_rule_goes_from_the_predictions_that_it_made_for_others(cli, name, owner, word):
    for subject, pet in (("ann", word), ("bob", "stoat")):
        world = f"py:tests.support.pets:{subject}"
        pets.WANTED[subject] = pet
        cli("run", name, "--env", world, "--episodes", 4, "--subject", subject)
    assert word in str(cli.log(name, "prediction.made")[4])

    cli("erase", name, "--subject", "ann", "--derived")

    assert tables_holding(owner, word) == set()
    assert "stoat" in str(cli.log(name, "observation.made"))
    assert cli("replay", name, "--all")["erased"] == 8


@pytest.mark.plugins
@pytest.mark.slow
def test_later_episodes_replay_after_an_early_rule_is_erased(cli, name):
    run = cli("run", name, "--env", "gym:MiniGrid-Empty-5x5-v0", "--max-actions", 70)
    early = next(i for i in cli("show", name, "--at", 1)["items"] if i["name"].startswith("action"))
    cli("erase", name, "--item", early["name"])
    replayed = cli("replay", name, "--all")
    assert replayed["identical"] > 70 - run["episodes"][0]["actions"]
    assert replayed["erased"]
