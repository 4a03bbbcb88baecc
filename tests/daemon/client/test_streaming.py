"""Streamed and structured replies, and handlers that are generators."""

import asyncio
from decimal import Decimal

import pytest
from pydantic import BaseModel

import minutebook


class Verdict(BaseModel):
    action: str


@pytest.fixture
def bot(model, monkeypatch, installation, name):
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    model.default("decide", "We will refund the lamp.")
    with minutebook.connect() as client:
        yield client.agent(name)


def test_structured_output_is_parsed_live_and_in_a_replay(bot, model):
    model.script("decide", '{"action": "refund"}')
    decision = bot.decides(lambda d: d.llm("Decide.", response_format=Verdict).parsed)()
    assert decision.result == Verdict(action="refund")
    assert (bot.replay(decision.id).identical, len(model.requests)) == (True, 1)


@pytest.mark.parametrize("option", [{"stream": True}, {"n": 3}])
def test_an_option_that_cannot_work_is_refused_by_name(bot, model, option):
    with pytest.raises(minutebook.MinutebookError, match=f"`{next(iter(option))}="):
        bot.decides(lambda d: d.llm("Decide.", **option))()
    assert not model.requests


def test_a_generator_streams_and_replays(bot, model):
    @bot.decides
    def handle(d, ticket):
        stream = d.stream(ticket)
        for piece in stream:
            yield d.tool("shout", str.upper, piece)
        d.effect("log", len, stream.reply.text)

    decision = handle("The lamp broke.", key="k")
    pieces = list(decision)
    assert len(pieces) > 1
    assert "".join(pieces) == decision.result == "WE WILL REFUND THE LAMP."
    assert list(handle("The lamp broke.", key="k")) == pieces
    assert (bot.replay(decision.id).identical, bot.whatif(0).unchanged) == (True, 1)
    assert len(model.requests) == 1


def test_an_async_generator_streams_and_replays(bot, model):
    @bot.decides
    async def handle(d, ticket):
        async for piece in d.stream(ticket):
            yield {"text": piece, "cost": Decimal(1)}

    async def main():
        decision = handle("The lamp broke.", key="k")
        return decision, [piece async for piece in decision]

    (decision, pieces), (_, again) = asyncio.run(main()), asyncio.run(main())
    assert pieces == again == decision.result
    assert (bot.replay(decision.id).identical, len(model.requests)) == (True, 1)


def test_a_generator_that_yields_something_else_diverges(bot):
    greeting = "Hello"

    @bot.decides
    def handle(d):
        yield greeting
        return "done"

    decision = handle()
    assert (list(decision), decision.result) == (["Hello"], "done")
    greeting = "Hi"
    assert "What it yields differs" in bot.replay(decision.id).detail


def test_a_stream_that_is_left_early_is_on_record_as_far_as_it_was_read(bot):
    decision = bot.decides(lambda d: next(d.stream("Decide.")))()
    [call] = bot.why(decision.id).calls
    assert (call.status, call.yielded["value"]) == ("cancelled", decision.result)
    assert bot.replay(decision.id).identical


@pytest.mark.slow
def test_a_consumer_that_hangs_up_leaves_a_decision_that_can_be_retried(bot):
    @bot.decides
    def handle(d):
        yield from d.stream("Decide.")

    first = handle(key="k")
    next(first)
    first.close()
    assert "cut off" in bot.replay(first.id).detail
    second = handle(key="k")
    assert ("".join(second), second.id) == ("We will refund the lamp.", first.id)
    assert bot.replay(second.id).identical


def test_a_whatif_streams_a_new_reply_only_if_it_may(bot, model):
    bot.remember("tone", "Be brief.")
    bot.decides(lambda d: "".join(d.stream(d.recall("be")[0].text)))()
    version = bot.remember("tone", "Be warm.")
    assert bot.whatif(version).unknown == 1
    model.script("decide", "Dear customer.")
    assert bot.whatif(version, call_model=True).details[0].result == "Dear customer."
