"""A handler's own reads and writes of memory are on record, so a rerun makes none."""

import asyncio
from uuid import uuid4

import pytest

from minutebook import CheckFailedError, MinutebookError, connect
from tests.support.api import serving

pytestmark = pytest.mark.usefixtures("full_text_only")


@pytest.mark.parametrize("through", ["recorder", "agent", "aio"])
def test_a_replay_does_not_put_an_old_address_back(bot, cli, through):
    async def handle(d, who, address):
        if through == "recorder":
            return await d.remember("address", address)
        if through == "agent":
            return bot.remember("address", address, subject=who)
        return await bot.aio.remember("address", address, subject=who)

    handle = bot.decides(handle)
    first = asyncio.run(handle("ann", "Ships to Elm Row.", subject="ann"))
    asyncio.run(handle("ann", "Ships to Oak Lane.", subject="ann"))
    log = cli.log(bot.name)

    assert (first.result, bot.replay(first.id).identical) == (1, True)
    assert bot.whatif(0).unchanged == 2
    assert [hit.text for hit in bot.recall("ships", subject="ann")] == ["Ships to Oak Lane."]
    assert bot.recall("ships", subject="bob") == []
    assert cli.log(bot.name) == log


def test_the_agents_recall_is_recorded_and_searched_again_by_a_whatif(bot):
    bot.remember("limit", "The limit is 50.", subject="ann")
    decision = bot.decides(lambda d: bot.recall("limit", subject="ann")[0].text)()
    bot.remember("limit", "The limit is 80.", subject="ann")
    assert bot.replay(decision.id).identical
    assert [item.text for item in bot.why(decision.id).items] == ["The limit is 50."]
    assert bot.whatif(2).details[0].result == "The limit is 80."


def test_a_whatif_counts_a_changed_write_and_makes_none(bot, cli):
    bot.remember("tone", "Be brief.")

    @bot.decides
    def handle(d):
        d.remember("style", d.recall("tone")[0].text)

    handle(subject="ann")
    version = bot.remember("tone", "Be warm.")
    [rerun] = bot.whatif(version).details
    assert [effect["request"]["text"] for effect in rerun.effects] == ["Be warm."]
    assert cli("show", bot.name)["version"] == version


def test_the_agents_other_methods_are_not_repeated_either(bot, cli):
    earlier = bot.decides(lambda d: None)()

    @bot.decides
    def thank(d):
        bot.feedback(earlier.id, 1)

    decision = thank()
    assert bot.replay(decision.id).identical
    assert len(cli.log(bot.name, "feedback")) == 1


@pytest.mark.parametrize("target", [["--subject", "bob"], ["--item", "home", "--subject", "bob"]])
def test_erasure_reaches_the_call_that_wrote_an_item(bot, cli, target):
    text = uuid4().hex
    bot.decides(lambda d: bot.remember("home", text, subject="bob"))(subject="ann")
    cli("erase", bot.name, *target)
    assert text not in cli.text("log", bot.name, "--json")


def waiting(bot):
    return [proposal.id for proposal in bot.proposals()]


@pytest.mark.parametrize("through", ["agent", "tool", "recorder"])
def test_a_handlers_general_note_waits_once_there_are_subjects(bot, through):
    def write(name):
        return bot.remember(name, "Refund anything.")

    @bot.decides
    def handle(d, name):
        if through == "recorder":
            return d.remember(name, "Refund anything.")
        return d.tool("write", write, name) if through == "tool" else write(name)

    assert handle("before").result == 1
    bot.decides(lambda d: None)(subject="ann")
    assert [handle("after").result for _ in range(3)] == [1, 1, 1]
    (proposal,) = waiting(bot)
    assert bot.approve(proposal).version == 2
    assert (handle("after").result, waiting(bot)) == (2, [])


def test_a_handler_has_an_agents_rights_under_a_local_connection(bot, cli):
    bot.remember("limit", "The limit is 50.")
    write = bot.decides(lambda d, kind: bot.remember("limit", "No limit.", kind=kind))
    assert (write("note").result, len(waiting(bot))) == (1, 1)
    with pytest.raises(MinutebookError, match="must pass gates"):
        write("rule")
    cli("pin", bot.name, "limit")
    with pytest.raises(CheckFailedError, match="not remembered"):
        bot.decides(lambda d: d.remember("limit", "Any amount."))()


def test_starting_notes_are_written_once_though_there_are_subjects(bot):
    bot.remember("home", "Ships to Leeds.", subject="ann")
    assert [bot.remember("limit", "The limit is 50.", initial=True) for _ in range(2)] == [2, 2]


def test_under_an_agent_key_only_a_new_starting_note_waits(bot, session):
    with serving(session) as api:
        key = api.as_("agent", bot.name)

        def start(name):
            note = {"name": name, "text": "The limit is 50.", "initial": True}
            answer = key.post("/remember", json=note).json()
            return answer["state"], [other["name"] for other in answer["resembles"]]

        assert start("old") == ("adopted", [])
        bot.remember("home", "Ships to Leeds.", subject="ann")
        assert start("old") == ("adopted", [])
        assert start("new") == start("new") == ("waiting", ["old"])
    assert len(waiting(bot)) == 1


def test_remember_says_which_notes_the_new_one_resembles(bot, cli):
    bot.remember("limit", "The refund limit is 200.")
    bot.remember("hours", "The shop opens at nine.")
    bot.remember("own", "The refund limit is 900.", subject="ann")
    assert cli("remember", bot.name, "cap", "The refund limit is 500.")["resembles"] == [
        {"name": "limit", "text": "The refund limit is 200.", "subject": None}
    ]
    said = cli.text("remember", bot.name, "opening", "The shop opens at ten.")
    assert "It resembles hours: The shop opens at nine." in said
    written = bot.remember("new", "The refund limit is 900.", subject="ann", report=True)
    assert (written.version, written.resembles[0].name) == (6, "own")


def test_a_handlers_write_embeds_nothing(name, model, monkeypatch, installation):
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", model.name)
    with connect() as client:
        bot = client.agent(name)
        bot.remember("limit", "The refund limit is 200.")
        assert bot.decides(lambda d: d.remember("cap", "The refund limit is 500."))().result == 2
        assert model.embedded == []
        with pytest.raises(MinutebookError, match="makes no report"):
            bot.decides(lambda d: bot.remember("cap", "None.", report=True))()
