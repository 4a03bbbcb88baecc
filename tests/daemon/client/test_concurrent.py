"""Time-outs, cancellations and the order of concurrent calls are on record."""

import asyncio
import itertools
import threading
import time
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import minutebook
from minutebook.daemon.client.journal import BackendJournal
from tests.support.scripted_model import Answer


async def after(seconds, value):
    await asyncio.sleep(seconds)
    return value


def blocking(seconds, value):
    time.sleep(seconds)
    return value


def decided(bot, handler, *arguments, **options):
    """The result of a decision that must replay."""
    decision = bot.decides(handler)(*arguments, **options)
    if asyncio.iscoroutine(decision):
        decision = asyncio.run(decision)
    rerun = bot.replay(decision.id)
    assert rerun.identical, rerun
    return decision


@pytest.mark.parametrize("slow", [after, blocking])
@pytest.mark.parametrize("sort", ["tool", "effect"])
def test_a_time_out_with_a_fallback(bot, slow, sort):
    async def handle(d):
        try:
            return await asyncio.wait_for(getattr(d, sort)("slow", slow, 1, "slow"), 0.3)
        except TimeoutError:
            return await d.tool("cache", after, 0, "fallback")

    decision = decided(bot, handle)
    assert decision.result == "fallback"
    assert [call.cancelled for call in bot.why(decision.id).calls] == [True, False]


@pytest.mark.slow
def test_a_longer_time_out_no_longer_replays(bot):
    limit = 0.05

    @bot.decides
    async def handle(d):
        try:
            return await asyncio.wait_for(d.tool("slow", after, 60, "slow"), limit)
        except TimeoutError:
            return "fallback"

    decision = asyncio.run(handle())
    limit = 100
    assert "was cancelled, and now is not" in bot.replay(decision.id).detail


@pytest.mark.slow
def test_an_effect_that_outlasts_its_time_out_still_gets_its_outcome(bot, cli):
    release = threading.Event()

    async def handle(d):
        try:
            await asyncio.wait_for(d.effect("pay", lambda: release.wait(60) and "paid"), 0.5)
        except TimeoutError:
            return "pending"

    decision = decided(bot, handle)
    assert [effect["name"] for effect in cli("effects", bot.name)["effects"]] == ["pay"]
    release.set()
    while cli("effects", bot.name)["effects"]:
        time.sleep(0.05)
    assert bot.why(decision.id).calls[0].reply == "paid"
    assert bot.replay(decision.id).identical


@pytest.mark.parametrize("losers", ["cancelled", "awaited", "left"])
def test_the_first_to_complete(bot, losers):
    async def handle(d):
        delays = {"a": 0.6, "b": 0, "c": 0.4}
        tasks = [asyncio.create_task(d.tool("ask", after, s, n)) for n, s in delays.items()]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            if losers == "cancelled":
                task.cancel()
        if losers == "awaited":
            await asyncio.wait(pending)
        return [task.result() for task in done]

    assert decided(bot, handle).result == ["b"]


def test_a_time_out_that_cancels_nothing(bot):
    async def handle(d):
        task = asyncio.create_task(d.tool("slow", after, 0.3, "late"))
        done, _ = await asyncio.wait([task], timeout=0.05)
        return len(done), await task

    assert decided(bot, handle).result == (0, "late")


def test_equal_prompts_get_their_own_replies(bot, model):
    model.script("decide", *(Answer(str(n), delay=0.2 - n * 0.05) for n in range(4)))

    async def handle(d):
        replies = await asyncio.gather(*(d.llm("Pick.", model=model.name) for _ in range(4)))
        return [reply.text for reply in replies]

    assert sorted(decided(bot, handle).result) == list("0123")


def test_threads_in_a_plain_handler(bot):
    def handle(d):
        with ThreadPoolExecutor(3) as pool:
            delays = {"a": 0.3, "b": 0, "c": 0.15}
            started = [pool.submit(d.tool, "ask", blocking, s, n) for n, s in delays.items()]
            order = [future.result() for future in futures.as_completed(started)]
            drawn = list(pool.map(lambda n: (d.tool("n", str, n), d.random()), range(9)))
        return order, drawn, d.effect("done", len, order)

    assert decided(bot, handle).result[0] == ["b", "c", "a"]


def test_a_thread_that_is_given_up_on(bot):
    def handle(d):
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(d.tool, "slow", blocking, 0.5, "slow").result(timeout=0.1)
        except TimeoutError:
            return "fallback"
        finally:
            pool.shutdown(wait=False)

    assert decided(bot, handle).result == "fallback"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.slow
def test_calls_that_swap_places_diverge(bot, is_async):
    names = ["charge", "ship"]

    async def awaiting(d):
        return sorted([await d.effect(name, str, name) for name in names])

    def plain(d):
        return sorted(d.effect(name, str, name) for name in names)

    decision = decided(bot, awaiting if is_async else plain)
    names.reverse()
    assert bot.replay(decision.id).detail.startswith("Step 1")


def test_a_retry_takes_the_path_that_a_time_out_chose(bot):
    tries, paid = itertools.count(), []

    @bot.decides
    async def handle(d):
        first = next(tries) == 0
        try:
            price = await asyncio.wait_for(d.tool("quote", lambda: after(9 * first, 10)), 0.1)
        except TimeoutError:
            price = 12
        await d.effect("pay", paid.append, price)
        if first:
            raise ConnectionError
        return price

    with pytest.raises(ConnectionError):
        asyncio.run(handle(key="k"))
    decision = asyncio.run(handle(key="k"))
    assert (decision.result, paid) == (12, [12])
    assert bot.replay(decision.id).identical


def test_a_retry_makes_again_the_call_that_timed_out(bot):
    delays = iter([9, 0])

    @bot.decides
    async def handle(d):
        return await asyncio.wait_for(d.tool("quote", lambda: after(next(delays), 10)), 0.5)

    with pytest.raises(TimeoutError):
        asyncio.run(handle(key="k"))
    decision = asyncio.run(handle(key="k"))
    assert (decision.result, bot.replay(decision.id).identical) == (10, True)


@pytest.mark.slow
def test_a_decision_that_its_caller_cancels_is_on_record_as_far_as_it_went(bot, cli):
    @bot.decides
    async def handle(d):
        try:
            await d.tool("slow", after, 60, None)
        finally:
            await d.effect("release", str, "seat")

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(handle(), 1))
    [decision] = cli("decisions", bot.name)["decisions"]
    assert [call.status for call in bot.why(decision["id"]).calls] == ["cancelled", "returned"]
    assert "cut off" in bot.replay(decision["id"]).detail


def test_hundreds_of_tools_that_await_the_agent_all_finish(bot):
    async def look_up(n):
        return len(await bot.aio.proposals()) + n

    async def handle(d):
        return sum(await asyncio.gather(*(d.tool("look_up", look_up, n) for n in range(300))))

    assert decided(bot, handle).result == sum(range(300))


def test_a_call_after_the_end_is_refused(bot):
    kept = []
    bot.decides(lambda d: kept.append(d))()
    with pytest.raises(minutebook.ConflictError, match="has ended"):
        kept[0].effect("late", kept.clear)
    assert kept


@pytest.fixture
def slow_writes(monkeypatch):
    put = BackendJournal.put
    monkeypatch.setattr(BackendJournal, "hold", lambda *_: False)
    monkeypatch.setattr(BackendJournal, "put", lambda *given: blocking(0.2, put(*given)))


@pytest.mark.slow
def test_polling_until_a_deadline(bot, slow_writes):
    async def handle(d):
        polls = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                while not await d.tool("poll", after, 0, False):
                    polls += 1
                    await asyncio.sleep(0.1)
        return polls

    assert decided(bot, handle).result > 0


def test_a_call_ends_when_the_handler_gets_its_answer(bot, slow_writes):
    async def handle(d):
        task = asyncio.create_task(d.tool("quick", after, 0, "early"))
        await asyncio.sleep(0.05)
        return await d.tool("progress", after, 0, task.done()), await task

    assert decided(bot, handle).result == (False, "early")


def test_leaving_out_an_effect_that_nobody_waited_for_diverges(bot):
    emails = ["receipt"]

    async def handle(d):
        tasks = [asyncio.create_task(d.effect("email", after, 60, email)) for email in emails]
        await asyncio.sleep(0.2)
        return all(tasks)

    decision = decided(bot, handle)
    emails.clear()
    assert "effect 'email', is not reached" in bot.replay(decision.id).detail
