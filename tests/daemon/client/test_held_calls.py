"""Calls held for a later write: when they are sent, and what a crash, rival or erasure does."""

import asyncio
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import minutebook
from minutebook.daemon.api.errors import UnreachableError
from minutebook.daemon.client import journal
from minutebook.daemon.client.timer import Timer
from minutebook.daemon.service.decisions import calls, recording
from minutebook.daemon.service.decisions.calls import Writing
from minutebook.daemon.service.decisions.recording import Opening
from minutebook.events.errors import LostWriteError, OvertakenError
from minutebook.events.storage.statements import Statement
from minutebook.memory.decisions import threads
from minutebook.memory.decisions.decision import Call, Ending


@pytest.fixture(autouse=True)
def no_background(monkeypatch):
    monkeypatch.setattr(journal, "_timer", Timer(seconds=3600))


@pytest.fixture
def on_record(session, name):
    """The latest decision's calls, as another process would read them now."""

    def read(bot):
        [latest] = elsewhere(bot.decisions, last=1)
        record = recording.decision_record(session, name, latest.id)
        return [(call.name, call.status) for call in record.calls]

    return read


def elsewhere(function, *args, **kwargs):
    """Call a function outside the decision that is under way."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *args, **kwargs).result()


@pytest.fixture
def wait_for_calls(monkeypatch):
    """Wait for the blocking calls that this test's handlers have left running."""
    own, shared = ThreadPoolExecutor(4), threads.executor
    monkeypatch.setattr(threads, "executor", lambda pool: own if pool == "calls" else shared(pool))
    return own.shutdown


def test_all_that_came_before_an_effect_is_on_record_as_it_runs_and_its_outcome_after(
    bot, on_record
):
    seen = []

    @bot.decides
    def handle(d):
        d.tool("price", int, 40)
        seen.append(on_record(bot))
        d.effect("pay", lambda: seen.append(on_record(bot)))
        seen.append(on_record(bot))

    handle(key="k")
    price = ("price", "returned")
    assert seen == [[], [price, ("pay", "intended")], [price, ("pay", "returned")]]


def test_a_decision_with_an_effect_takes_five_statements(bot, monkeypatch):
    run, statements = Statement.__call__, []

    def counted(statement, *arguments, **parameters):
        statements.append(statement)
        return run(statement, *arguments, **parameters)

    handle = bot.decides(lambda d: d.effect("pay", str, [d.random() for _ in range(20)]))
    handle(key="first", subject="ann")
    monkeypatch.setattr(Statement, "__call__", counted)
    handle(key="second", subject="ann")
    assert len(statements) == 5


def test_a_slow_decisions_calls_are_sent_while_it_runs(bot, on_record, monkeypatch):
    monkeypatch.setattr(journal, "_timer", Timer(seconds=0.01))
    sent, record_call = threading.Event(), calls.record_call
    monkeypatch.setattr(calls, "record_call", lambda *given: (record_call(*given), sent.set())[0])

    @bot.decides
    def handle(d):
        d.tool("price", int, 40)
        assert sent.wait(60)
        return on_record(bot)

    assert handle().result == [("price", "returned")]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_decision_that_fails_or_is_interrupted_keeps_its_calls(bot, on_record, error):
    @bot.decides
    def handle(d):
        d.tool("price", int, 40)
        raise error

    with pytest.raises(error):
        handle()
    assert on_record(bot) == [("price", "returned")]


def test_a_crash_loses_only_calls_that_no_effect_rests_on(bot, monkeypatch):
    made = []

    @bot.decides
    def handle(d):
        d.effect("pay", made.append, d.tool("before", lambda: made.append("before") or "pay"))
        d.tool("after", made.append, "after")

    with monkeypatch.context() as crash:
        crash.setattr(recording, "close_decision", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            handle(key="k")
    assert bot.replay(handle(key="k").id).identical
    assert made == ["before", "pay", "after", "after"]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_handler_that_is_overtaken_starts_again_on_its_rivals_answers(bot, is_async):
    paid, prices = [], iter([40, 45])

    def price():
        if (own := next(prices)) == 40:
            elsewhere(decide)
        return own

    def plain(d, basket):
        basket.append(d.tool("price", price))
        return d.effect("pay", paid.append, basket) or basket

    async def awaiting(d, basket):
        async with asyncio.TaskGroup() as tasks:
            basket.append(await d.tool("price", price))
            tasks.create_task(d.effect("pay", paid.append, basket))
        return basket

    handle = bot.decides(awaiting if is_async else plain)

    def decide():
        decision = handle([], key="k")
        return asyncio.run(decision) if is_async else decision

    with bot.about() as block:
        decision = decide()
    assert (decision.result, paid, block.decisions) == ([45], [[45]], [decision.id])


def test_a_handler_that_is_overtaken_as_it_ends_goes_on_with_its_own_input(bot):
    prices = iter([40, 45])

    def rival():
        with pytest.raises(KeyboardInterrupt):
            handle([], key="k")

    @bot.decides
    def handle(d, basket):
        basket.append(d.tool("price", next, prices))
        if basket == [40]:
            elsewhere(rival)
        elif threading.current_thread() is not caller:
            raise KeyboardInterrupt
        return basket

    caller = threading.current_thread()
    assert handle([], key="k").result == [45]


@pytest.mark.parametrize("write", ["recorder", "agent", "effect"])
def test_a_decision_whose_subject_was_erased_meanwhile_writes_nothing_more(bot, write):
    paid = []

    @bot.decides
    def handle(d):
        d.tool("wait", lambda: elsewhere(bot.erase, "ann") and None)
        if write == "recorder":
            d.remember("address", "7 Elm Road")
        elif write == "agent":
            d.tool("note", bot.remember, "address", "7 Elm Road", subject="ann")
        else:
            d.effect("pay", paid.append, 40)

    with pytest.raises(minutebook.MinutebookError, match="erased"):
        handle(subject="ann")
    assert (bot.items(), paid) == ([], [])


@pytest.mark.parametrize("effect", [False, True])
def test_a_held_recall_of_an_item_that_was_erased_meanwhile_is_not_stored(bot, on_record, effect):
    bot.remember("address", "Ann lives at 7 Elm Road.")
    sent = []

    @bot.decides
    def handle(d):
        [hit] = d.recall("Elm Road")
        elsewhere(bot.erase, item="address")
        return d.effect("send", sent.append, hit.text) if effect else hit.text

    with pytest.raises(minutebook.MinutebookError, match="erased"):
        handle()
    assert (on_record(bot), sent) == ([], [])


def test_a_write_to_memory_is_on_record_before_the_handler_goes_on(bot, on_record):
    handle = bot.decides(lambda d: d.remember("hours", "From 9.") and on_record(bot))
    assert handle().result == [("", "returned")]


def test_a_generator_yields_nothing_that_is_not_on_record(bot, on_record):
    @bot.decides
    def handle(d):
        yield d.tool("price", int, 40)

    decision = handle()
    assert (next(decision), on_record(bot)) == (40, [("price", "returned")])
    decision.close()


def test_a_call_with_a_bad_name_is_refused_at_once_and_the_decision_ends(bot):
    made = []

    @bot.decides
    def handle(d):
        with pytest.raises(minutebook.MinutebookError, match="must be a string"):
            d.tool(None, made.append, 40)
        return d.tool("caf\udce9\0", int, 40)

    assert (handle().result, made) == (40, [])


def test_no_call_is_held_while_an_effect_outlasts_its_time_out(bot, on_record, wait_for_calls):
    paying, may_pay = threading.Event(), threading.Event()

    @bot.decides
    async def handle(d):
        payment = asyncio.create_task(d.effect("pay", lambda: paying.set() or may_pay.wait(60)))
        await asyncio.to_thread(paying.wait, 60)
        payment.cancel()
        await asyncio.wait([payment])
        await d.tool("price", int, 40)
        return on_record(bot)

    try:
        assert asyncio.run(handle(key="k")).result == [("pay", "intended"), ("price", "returned")]
    finally:
        may_pay.set()
        wait_for_calls()


def test_an_effects_outcome_is_recorded_though_an_abandoned_call_cannot_be(
    bot, on_record, wait_for_calls, monkeypatch
):
    paying, may_pay, record_call = threading.Event(), threading.Event(), calls.record_call

    def effects_only(session, agent, decision, call, writing):
        if call.sort != "effect":
            raise minutebook.MinutebookError("Refused.")
        return record_call(session, agent, decision, call, writing)

    @bot.decides
    async def handle(d):
        await asyncio.gather(
            d.tool("abandoned", asyncio.sleep, 60),
            d.effect("pay", lambda: paying.set() or may_pay.wait(60)),
            d.tool("refused", paying.wait, 60),
        )

    monkeypatch.setattr(calls, "record_call", effects_only)
    with pytest.raises(minutebook.MinutebookError, match="Refused"):
        asyncio.run(handle())
    may_pay.set()
    wait_for_calls()
    assert on_record(bot) == [("pay", "returned")]


def test_a_child_forked_while_calls_are_being_sent_can_use_the_agent(bot, monkeypatch):
    monkeypatch.setattr(journal, "_timer", Timer(seconds=0))
    sending, forked, record_call = threading.Event(), threading.Event(), calls.record_call

    def slowly(*given):
        sending.set()
        forked.wait(60)
        return record_call(*given)

    def fork():
        sending.wait(60)
        child = multiprocessing.get_context("fork").Process(target=bot.items)
        child.start()
        forked.set()
        child.join(20)
        child.kill()
        return child.exitcode

    monkeypatch.setattr(calls, "record_call", slowly)
    assert bot.decides(lambda d: d.random() and d.tool("fork", fork))().result == 0


def test_lost_calls_are_all_sent_again_though_that_is_cut_short(bot, monkeypatch):
    faults = iter([None, None, LostWriteError("Lost."), None, UnreachableError("Cut.")])
    record_call, sent = calls.record_call, []

    def flaky(session, agent, decision, call, writing):
        if fault := next(faults, None):
            raise fault
        sent.append(call.name)
        return record_call(session, agent, decision, call, writing)

    monkeypatch.setattr(calls, "record_call", flaky)
    bot.decides(lambda d: [d.effect(name, int) for name in "ab"])()
    assert "".join(sent) == "aa" + "a" + "aa" + "bb"


def test_earlier_calls_are_recorded_once_and_never_over_anothers(session, name):
    def tool(ordinal, attempt="a" * 16):
        return Call(ordinal, "tool", "look", {}, attempt=attempt)

    decision = recording.open_decision(session, name, Opening()).id
    for _ in range(2):
        entered = calls.record_call(session, name, decision, tool(2), Writing(earlier=[tool(1)]))
    assert entered.position == int(decision[1:]) + 2
    late = Writing(earlier=[tool(2, "b" * 16)])
    with pytest.raises(OvertakenError):
        recording.close_decision(session, name, decision, Ending(1), writing=late)
    for earlier, cause in (([tool(5)], "must rise"), ([Call(3, "effect", "pay", {})], "no effect")):
        with pytest.raises(minutebook.MinutebookError, match=cause):
            calls.record_call(session, name, decision, tool(4), Writing(earlier=earlier))
