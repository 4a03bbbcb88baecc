"""Recording a user's decisions, and running them again."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from uuid import uuid4

import pytest

import minutebook


@dataclass
class Order:
    id: int
    placed: date


def get_order(id: int) -> Order:
    return Order(id, date(2026, 3, 1))


def test_a_decision_replays_after_its_memory_model_and_embedder_have_changed(
    bot, model, monkeypatch, name
):
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    model.script("decide", "40")
    paid = []

    def pay(amount, idempotency_key):
        paid.append(idempotency_key)
        return {"paid": amount}

    def handle(d, ticket):
        rules = d.recall(ticket["text"])
        order = d.tool("get_order", get_order, id=ticket["order"])
        prompt = f"{[rule.text for rule in rules]} {order.placed:%Y} {d.now()} {d.random()}"
        reply = d.llm(messages=[{"role": "user", "content": prompt}], temperature=0)
        return d.effect("refund", pay, amount=int(reply.text))

    with minutebook.connect() as client:
        agent = client.agent(name)
        agent.remember("limit", "Refunds above 50 need a manager.")
        decision = agent.decides(handle)({"text": "A refund", "order": 7}, key=812, subject="c-1")
    assert (decision.result, decision.version) == ({"paid": 40}, 1)
    assert "need a manager" in model.requests[0].text

    bot.remember("limit", "No refunds.")
    monkeypatch.setenv("MINUTEBOOK_MODEL", "openai/another")
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "openai/another")
    with minutebook.connect() as client:
        assert client.agent(name).replay(decision.id).identical
    assert (len(paid), len(model.requests), model.embedded) == (1, 1, [])
    assert bot.why(decision.id).calls[4].reply["model"] == model.name


def test_a_changed_handler_diverges_and_names_the_step(bot):
    order = 7

    @bot.decides
    def handle(d, _):
        d.now()
        return d.tool("get_order", get_order, id=order).id

    decision = handle(None)
    order = 8
    rerun = bot.replay(decision.id)
    assert rerun.status == "diverged"
    assert rerun.detail == "Step 2 differs: tool 'get_order': id is 8, and was 7."


def test_a_key_names_one_decision_even_among_rivals(bot):
    made = []

    @bot.decides
    def handle(d, ticket):
        return [d.random(), d.effect("send", lambda: made.append(ticket) or "sent")]

    with ThreadPoolExecutor(4) as pool:
        decisions = list(pool.map(lambda _: handle("hello", key="k"), range(4)))
    assert len({(d.id, json.dumps(d.result)) for d in decisions}) == 1
    assert made == ["hello"]
    with pytest.raises(minutebook.ConflictError, match="another handler, subject or input"):
        handle("goodbye", key="k")


def test_a_recorded_exception_is_caught_by_the_same_clause_in_a_replay(bot):
    def look_up():
        raise KeyError("gone")

    @bot.decides
    def handle(d, _):
        try:
            return d.tool("look_up", look_up)
        except LookupError as error:
            return f"missing {error}"

    decision = handle(None)
    assert decision.result == "missing 'gone'"
    assert bot.replay(decision.id).identical


def test_a_decision_that_raised_goes_on_from_its_last_good_call(bot):
    tries = []

    def flaky():
        tries.append("flaky")
        if tries.count("flaky") == 1:
            raise ConnectionError("503")
        return "fine"

    @bot.decides
    def handle(d, _):
        d.effect("send", lambda: tries.append("send"))
        return d.tool("flaky", flaky)

    with pytest.raises(ConnectionError):
        handle(None, key="k")
    decision = handle(None, key="k")
    assert (decision.result, tries) == ("fine", ["send", "flaky", "flaky"])
    assert bot.replay(decision.id).identical


def test_async_handlers_record_concurrent_calls(bot):
    delays = {"slow": 0.05, "quick": 0}

    async def fetch(which):
        await asyncio.sleep(delays[which])
        return which.upper()

    @bot.decides
    async def handle(d, names):
        return await asyncio.gather(*(d.tool("fetch", fetch, name) for name in names))

    async def main():
        await bot.aio.remember("a", "b")
        decision = await handle(["slow", "quick"], key="k")
        return decision, await bot.aio.replay(decision.id)

    decision, rerun = asyncio.run(main())
    assert decision.result == ["SLOW", "QUICK"]
    assert rerun.identical


def test_whatif_and_bisect_rerun_the_handler_without_effects(bot):
    paid = []

    @bot.decides
    def handle(d, amount):
        limit = int(d.recall("limit", k=1)[0].text.split()[-1])
        return amount <= limit and d.effect("pay", paid.append, amount) is None

    for version, limit in enumerate([50, 60, 500, 600], 1):
        assert bot.remember("limit", f"The limit is {limit}") == version
    _, large = handle(10), handle(300)

    supposed = bot.whatif(1)
    assert (supposed.changed, supposed.unchanged) == (1, 1)
    assert bot.bisect(large.id, good=1).version == 3
    assert paid == [10, 300]


def test_whatif_counts_erased_decisions_as_the_command_does(bot, cli, name):
    handle = bot.decides(lambda d, amount: amount)
    handle(1, subject="ann")
    handle(2, subject="bob")
    cli("erase", name, "--subject", "ann")
    supposed = bot.whatif(0)
    assert (supposed.decisions, supposed.erased) == (2, 1)
    assert cli("whatif", name, "--at", 0)["erased"] == 1


def test_recall_is_never_new_evidence(bot, cli):
    bot.remember("hours", "The shop opens at 9.")
    handle = bot.decides(lambda d, text: d.recall(text)[0].name)
    before = cli("show", bot.name)
    assert {handle("opening hours").result for _ in range(50)} == {"hours"}
    assert cli("show", bot.name) == before


def test_a_secret_reaches_the_tool_and_not_the_record(bot, cli):
    seen = []

    @bot.decides
    def handle(d, login):
        return d.tool("sign_in", seen.append, login)

    password = uuid4().hex
    decision = handle({"password": password})
    assert seen == [{"password": password}]
    assert password not in cli.text("log", bot.name, "--json")
    assert bot.replay(decision.id).identical


@pytest.mark.parametrize(
    ("value", "cause"),
    [(object(), "cannot be recorded"), (json.loads("[" * 200 + "]" * 200), "nested")],
)
def test_input_that_cannot_be_recorded_is_refused(bot, value, cause):
    with pytest.raises(minutebook.MinutebookError, match=cause):
        bot.decides(lambda d, given: None)(value)


def test_every_public_name_exists():
    assert all(getattr(minutebook, name) for name in minutebook.__all__)
    assert not hasattr(minutebook, "Session")


def test_an_initial_note_overwrites_no_change_and_undoes_no_rollback(bot, cli, name):
    assert bot.remember("limit", "50", initial=True) == 1
    bot.remember("limit", "80")
    assert bot.remember("limit", "50", initial=True) == 2
    cli("rollback", name, "--to", 0, "--reason", "Wrong.")
    bot.remember("limit", "50", initial=True)
    assert cli("show", name)["items"] == []
