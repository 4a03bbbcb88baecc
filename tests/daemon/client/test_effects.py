"""A retry or a rival must not make a second effect, however the handler strays."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import minutebook
from minutebook.daemon.service.decisions import heartbeats
from minutebook.events.storage.statements import Statement
from minutebook.memory.decisions.tapes import base


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(base, "SLACK_SECONDS", 0.3)


def test_an_async_retry_that_asks_for_another_effect_is_refused(bot):
    paid, amounts = [], iter([40, 45])

    @bot.decides
    async def handle(d, _):
        await d.effect("refund", paid.append, next(amounts))
        raise TimeoutError

    with pytest.raises(TimeoutError):
        asyncio.run(handle(None, key="k"))
    with pytest.raises(minutebook.ConflictError, match="is 45, and was 40"):
        asyncio.run(handle(None, key="k"))
    assert paid == [40]


def test_a_retry_cannot_end_as_if_an_effect_had_not_been_made(bot):
    choices = iter([True, False])

    @bot.decides
    def handle(d, _):
        if next(choices):
            d.effect("refund", lambda: None)
            raise TimeoutError
        return "declined"

    with pytest.raises(TimeoutError):
        handle(None, key="k")
    with pytest.raises(minutebook.ConflictError, match="effect 'refund'"):
        handle(None, key="k")


def test_an_async_retry_may_reach_a_new_effect_before_a_recorded_one(bot, monkeypatch):
    monkeypatch.setattr(base, "SLACK_SECONDS", 30)
    made = []

    @bot.decides
    async def handle(d, _):
        async def refund():
            await asyncio.sleep(0.05)
            await d.effect("refund", made.append, "refund")

        if not made:
            await refund()
            raise TimeoutError
        await asyncio.gather(d.effect("mail", made.append, "mail"), refund())

    with pytest.raises(TimeoutError):
        asyncio.run(handle(None, key="k"))
    asyncio.run(handle(None, key="k"))
    assert made == ["refund", "mail"]


def test_rivals_whose_concurrent_calls_come_in_another_order_make_one_effect(bot):
    paid, opened, first_done = [], threading.Barrier(2), threading.Event()

    @bot.decides
    async def handle(d, _):
        def look_up():
            return d.tool("look_up", str)

        def refund():
            return d.effect("refund", paid.append, 40)

        if not first_done.is_set() and await asyncio.to_thread(opened.wait):
            await asyncio.to_thread(first_done.wait)
            await asyncio.gather(look_up(), refund())
        else:
            await refund()
            await look_up()
        await d.effect("notify", str)  # With it, the look-up goes on record.
        first_done.set()

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: asyncio.run(handle(None, key="k")), range(2))
    assert (first, paid) == (second, [40])
    assert bot.replay(first.id).identical


def test_a_rival_waits_for_an_effect_for_as_long_as_its_process_lives(bot, monkeypatch):
    monkeypatch.setattr(heartbeats, "INTERVAL", timedelta(seconds=0.1))
    monkeypatch.setattr(heartbeats, "TIMEOUT", timedelta(seconds=1))
    begun, paid = threading.Event(), []

    def pay():
        begun.set()
        time.sleep(2.5)
        paid.append(40)
        return "paid"

    handle = bot.decides(lambda d: d.effect("pay", pay))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(handle, key="k")
        begun.wait()
        assert (handle(key="k").result, first.result().result, paid) == ("paid", "paid", [40])


def test_an_effect_whose_result_is_too_large_is_on_record_as_done(bot, cli):
    export = "x" * (17 << 20)
    handle = bot.decides(lambda d: len(d.effect("export", lambda: export)))
    decision = handle(key="k")
    assert decision.result == handle(key="k").result == len(export)
    assert cli("effects", bot.name)["effects"] == []
    assert "size limit" in bot.replay(decision.id).detail


def test_ten_times_the_calls_read_ten_times_the_rows(bot, monkeypatch):
    rows, run = [], Statement.__call__

    def counted(statement, connection, **parameters):
        found = run(statement, connection, **parameters)
        rows.extend(found)
        return found

    @bot.decides
    def handle(d, calls):
        for n in range(calls // 2):
            d.effect("write", str, d.tool("read", str, n))

    def read(calls):
        rows.clear()
        handle(calls)
        return len(rows)

    handle(2)
    monkeypatch.setattr(Statement, "__call__", counted)
    assert read(300) <= 10.5 * read(30)


def test_an_effect_that_fails_its_decision_is_listed_and_its_settlement_can_be_corrected(bot, cli):
    def pay():
        raise TimeoutError

    handle = bot.decides(lambda d: d.effect("pay", pay)["id"])
    with pytest.raises(TimeoutError):
        handle(key="k")
    [effect] = cli("effects", bot.name)["effects"]
    assert bot.replay(effect["decision"]).identical
    settle = ("settle", bot.name, effect["decision"], "--happened")
    cli(*settle, "--result", "{}")
    with pytest.raises(KeyError):
        handle(key="k")
    cli(*settle, "--result", '{"id": "re_1"}', "--step", 1)
    assert (handle(key="k").result, cli("effects", bot.name)["effects"]) == ("re_1", [])
    assert "0 such effects" in cli.error(*settle, "--step", 1)
    assert cli("rebuild", bot.name, "--check")["ok"]
