"""A handler behaves as it would unrecorded, and a replay gives it equal values of equal types."""

import asyncio
import errno
import threading
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import httpx
import numpy as np
import pytest
from pydantic import BaseModel, ValidationError

import minutebook

BERLIN = datetime(2026, 3, 28, 9, tzinfo=ZoneInfo("Europe/Berlin"))


@dataclass
class Line:
    price: Decimal


class Ticket(BaseModel):
    order: int


@pytest.mark.parametrize(
    ("value", "use", "expected"),
    [
        (Decimal("19.90"), lambda price: price * 2, Decimal("39.80")),
        ({812: 3}, lambda stock: stock.get(812, 0), 3),
        (BERLIN, lambda time: f"{time + timedelta(days=1):%H:%M%z}", "09:00+0200"),
        (b"\xff\x00", lambda data: data[::-1], b"\x00\xff"),
        ({date(2026, 1, 2): (1, 2)}, lambda days: days[date(2026, 1, 2)], (1, 2)),
        (np.int64(7), lambda number: type(number).__name__, "int64"),
        ([Line(Decimal(2))], lambda lines: lines[0].price * 2, Decimal(4)),
        (Ticket(order=1), lambda ticket: ticket.order, 1),
    ],
    ids=lambda part: "" if callable(part) else type(part).__name__,
)
def test_values_keep_their_types(bot, value, use, expected):
    @bot.decides
    def handle(d, given):
        got = given, d.tool("read", lambda: value), d.effect("write", lambda same: same, value)
        seen.append(got)
        return [use(one) for one in got]

    seen = []
    decision = handle(value, key="k")
    assert all(one is value for one in seen[0])
    assert repr(decision.result) == repr(handle(value, key="k").result) == repr([expected] * 3)
    assert bot.replay(decision.id).identical


def test_the_caller_gets_the_very_result(bot):
    result = {"lines": [Line(Decimal(1))]}
    assert bot.decides(lambda d: result)().result is result


def test_a_result_of_another_type_is_not_identical(bot):
    kind = Decimal
    decision = bot.decides(lambda d: kind("39.80"))()
    kind = str
    assert "other types" in bot.replay(decision.id).detail


def test_what_the_handler_does_to_a_value_does_not_reach_the_record(bot):
    @bot.decides
    def handle(d, basket):
        basket.append(d.tool("stock", lambda: ["tea"]).pop())
        return basket

    decision = handle([])
    story = bot.why(decision.id)
    assert (story.saw, story.calls[0].reply, decision.result) == ([], ["tea"], ["tea"])
    assert bot.replay(decision.id).identical


def not_found():
    request = httpx.Request("GET", "http://shop.invalid/orders/1")
    httpx.Response(404, json={"why": "gone"}, request=request).raise_for_status()


@pytest.mark.parametrize(
    ("tool", "kind", "read", "expected"),
    [
        (not_found, httpx.HTTPStatusError, lambda e: e.response.status_code, 404),
        (lambda: open("/no/such/file"), OSError, lambda e: e.errno, errno.ENOENT),  # noqa: PTH123, SIM115
        (lambda: Ticket(order="x"), ValidationError, lambda e: e.errors()[0]["loc"], ("order",)),
        (lambda: next(iter([])), StopIteration, lambda e: e.value, None),
    ],
    ids=["httpx", "os", "pydantic", "stop"],
)
def test_exceptions_keep_what_handlers_read(bot, tool, kind, read, expected):
    @bot.decides
    def handle(d):
        try:
            return d.tool("fail", tool)
        except kind as error:
            return type(error) is kind, read(error)

    decision = handle()
    assert decision.result == (True, expected)
    assert bot.replay(decision.id).identical


def test_a_value_that_cannot_be_restored_works_live_and_is_never_identical(bot):
    lock = threading.Lock()
    given = bot.decides(lambda d: d.tool("lock", lambda: lock) is lock)()
    assert given.result is True
    rerun = bot.replay(given.id)
    assert (rerun.status, "Step 1, tool 'lock'" in rerun.detail) == ("unreplayable", True)

    returned = bot.decides(lambda d: lock)()
    assert returned.result is lock
    assert bot.replay(returned.id).status == "unreplayable"


def test_only_a_parameter_of_that_name_gets_an_idempotency_key(bot):
    @bot.decides
    def handle(d):
        return [
            d.effect("post", lambda **payload: payload, amount=5),
            d.effect("pay", lambda idempotency_key, **rest: len(idempotency_key)),
            d.effect("own", lambda idempotency_key: idempotency_key, "mine"),
        ]

    assert handle().result == [{"amount": 5}, 32, "mine"]


def test_an_async_tool_runs_in_the_handlers_own_task(bot):
    async def task_of_tool():
        return asyncio.current_task().get_name()

    @bot.decides
    async def handle(d):
        marked = minutebook.pure(task_of_tool)
        return await d.tool("task", marked) == asyncio.current_task().get_name()

    assert asyncio.run(handle()).result


def test_a_tool_may_call_the_recorder(bot):
    @bot.decides
    def handle(d):
        return d.tool("outer", lambda: d.tool("inner", lambda: 1) + 1), d.now().year > 2000

    decision = handle()
    assert [call.name for call in bot.why(decision.id).calls] == ["inner", "outer", ""]
    assert bot.replay(decision.id).identical


def test_a_handler_that_calls_another_replays_without_deciding_again(bot, cli):
    @bot.decides
    def inner(d, amount):
        return d.effect("pay", lambda: amount)

    @bot.decides
    def outer(d):
        return inner(Decimal(5)).result * 2

    decision = outer()
    assert (decision.result, bot.replay(decision.id).identical) == (10, True)
    assert len(cli("decisions", bot.name)["decisions"]) == 2
