"""A retry makes no effect twice, loses none, and gets past a failure that was passing."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from minutebook.memory.decisions.waiters import AsyncWaiter


def failing(times):
    """A tool that fails so many times, and then works."""
    failures = iter(range(times))

    def tool():
        if next(failures, None) is not None:
            raise ConnectionError
        return "up"

    return tool


def retried(handle, failures=1):
    def attempt():
        decision = handle(key="k")
        return asyncio.run(decision) if asyncio.iscoroutine(decision) else decision

    for _ in range(failures):
        with pytest.raises(ConnectionError):
            attempt()
    return attempt()


@pytest.mark.parametrize("is_async", [False, True])
def test_a_handler_that_another_calls_goes_on_where_it_failed(bot, is_async):
    paid, notify = [], failing(1)

    @bot.decides
    def refund(d):
        d.effect("pay", paid.append, 10)
        return d.tool("notify", notify)

    @bot.decides
    async def refund_async(d):
        await d.effect("pay", paid.append, 10)
        return await d.tool("notify", notify)

    def plain(d):
        return [refund().result for _ in range(2)]

    async def awaiting(d):
        return [(await refund_async()).result for _ in range(2)]

    decision = retried(bot.decides(awaiting if is_async else plain))
    assert (decision.result, paid) == (["up", "up"], [10, 10])
    assert bot.replay(decision.id).identical


@pytest.mark.parametrize("amounts", [(10, 20), (10, 10)])
def test_the_effects_inside_a_finished_tool_do_not_stand_for_later_ones(bot, amounts):
    paid, check = {}, failing(1)

    def pay(amount, idempotency_key):
        paid[idempotency_key] = amount

    @bot.decides
    def handle(d):
        def refund(amount):
            d.now()
            d.effect("pay", pay, amount)

        d.tool("refund", refund, amounts[0])
        d.tool("check", check)
        d.tool("refund", refund, amounts[1])

    decision = retried(handle)
    assert tuple(paid.values()) == amounts
    assert bot.replay(decision.id).identical


def test_a_branch_that_failed_while_others_went_on_is_tried_again(bot):
    flaky, failed = failing(1), threading.Event()

    @bot.decides
    def handle(d):
        def first():
            try:
                return d.tool("flaky", flaky)
            finally:
                failed.set()

        def second():
            d.tool("wait", failed.wait, 60)
            return d.tool("more", str, 2)

        with ThreadPoolExecutor(2) as pool:
            branches = [pool.submit(second), pool.submit(first)]
        return [branch.result() for branch in branches]

    decision = retried(handle)
    assert (decision.result, bot.replay(decision.id).identical) == (["2", "up"], True)


def test_a_value_that_cannot_be_restored_is_fetched_again_by_every_retry(bot):
    first, second = failing(1), failing(1)

    @bot.decides
    def handle(d):
        d.tool("connect", threading.Lock)
        d.now()
        return d.tool("first", first), d.tool("second", second)

    assert retried(handle, failures=2).result == ("up", "up")


def test_a_retry_waits_only_once_for_a_call_that_it_does_not_come_to(bot, monkeypatch):
    tries, check, missed, until = iter(range(2)), failing(1), [], AsyncWaiter.until

    async def counted(self, done, seconds):
        if not (came := await until(self, done, 0.01)):
            missed.append(done)
        return came

    monkeypatch.setattr(AsyncWaiter, "until", counted)

    @bot.decides
    async def handle(d):
        await d.tool("trace", str, next(tries))
        for n in range(5):
            await d.tool("read", str, n)
        return await d.tool("check", check)

    assert (retried(handle).result, len(missed)) == ("up", 1)


def test_a_slow_rival_sees_the_effect_after_one_that_did_not_happen(bot, cli):
    paid, is_slow = [], iter([True])

    @bot.decides
    async def handle(d):
        if next(is_slow, False):
            await asyncio.get_running_loop().run_in_executor(None, overtake)
            return await d.effect("pay", paid.append, 10)
        with suppress(TimeoutError):
            await asyncio.wait_for(d.effect("reserve", asyncio.Event().wait), 0.5)
        await d.effect("pay", paid.append, 10)
        raise asyncio.CancelledError

    def overtake():
        with pytest.raises(asyncio.CancelledError):
            asyncio.run(handle(key="k"))
        [effect] = cli("effects", bot.name)["effects"]
        cli("settle", bot.name, effect["decision"], "--did-not-happen")

    asyncio.run(handle(key="k"))
    assert paid == [10]


def test_a_rivals_tool_does_not_take_the_place_of_an_effect_under_way(bot):
    paid, is_slow = [], iter([True])
    paying, looked = threading.Event(), threading.Event()

    def pay():
        paid.append(10)
        paying.set()
        looked.wait(60)

    @bot.decides
    async def handle(d):
        if next(is_slow, False):
            pool.submit(asyncio.run, handle(key="k"))
            await d.tool("look", paying.wait, 60)
            looked.set()
        await d.effect("pay", pay)

    with ThreadPoolExecutor(1) as pool:
        asyncio.run(handle(key="k"))
    assert paid == [10]
