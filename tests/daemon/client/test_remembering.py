"""A handler's own reads and writes of memory are on record, so a rerun makes none."""

import asyncio

import pytest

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
        d.remember("style", d.recall("be")[0].text)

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
    text = "Lives at Marmot Yard."
    bot.decides(lambda d: bot.remember("home", text, subject="bob"))(subject="ann")
    cli("erase", bot.name, *target)
    assert "Marmot" not in cli.text("log", bot.name, "--json")
