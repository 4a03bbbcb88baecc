"""A retry or a rival must not make a second effect, however the handler strays."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import minutebook
from minutebook.daemon.service.decisions import recording as service
from minutebook.memory.decisions.decision import Call
from minutebook.memory.decisions.tapes import live
from minutebook.memory.decisions.tapes.base import Step


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(live, "_PATIENCE_SECONDS", 0.3)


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
    monkeypatch.setattr(live, "_PATIENCE_SECONDS", 30)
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


def test_rivals_whose_concurrent_calls_come_in_another_order_make_one_effect(bot, session):
    record = service.open_decision(session, bot.name, service.Opening())
    paid, begun, released = [], threading.Event(), threading.Event()

    def journal(call: Call):
        return service.record_call(session, bot.name, record.id, call)

    def look_up(_):
        begun.set()
        released.wait()

    first, second = (live.LiveTape(record, journal, ordered=False) for _ in range(2))
    refund = Step("effect", "refund", {}, paid.append)
    with ThreadPoolExecutor() as pool:
        first.play(refund)
        pool.submit(second.play, Step("tool", "look_up", {}, look_up))
        begun.wait()
        pool.submit(second.play, refund).exception()
        released.set()
    assert len(paid) == 1
