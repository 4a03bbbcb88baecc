"""Generated handlers: typed values, exceptions, threads, tasks, time-outs, a crash and a retry.

Each must give the result that it gives unrecorded, replay as identical, and leave memory, files
and a server untouched in the replay. A program is a tree of instructions, which `run` and
`run_async` carry out.
"""

import asyncio
import itertools
import threading
import urllib.request
from collections import Counter
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import minutebook
from minutebook.daemon.service.decisions import heartbeats


@dataclass(frozen=True)
class Line:
    price: Decimal
    note: object


class Customer(BaseModel):
    name: str
    password: str


class DeclinedError(Exception):
    def __init__(self, *, code):
        super().__init__(f"declined: {code}")
        self.code = code


class Crash(BaseException):
    """Ends an attempt and leaves its decision open, as the death of its process would."""


SCALARS = st.one_of(
    st.none(),
    st.integers(),
    st.text(max_size=5),
    st.binary(max_size=5),
    st.decimals(allow_nan=False),
    st.dates(),
    st.datetimes(timezones=st.just(ZoneInfo("Europe/Berlin"))),
    st.uuids(),
    st.integers(-9, 9).map(np.int64),
)
VALUES = st.recursive(
    SCALARS | st.builds(Customer, name=st.text(max_size=3), password=st.uuids().map(str)),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.tuples(inner, inner),
        st.dictionaries(st.integers() | st.dates() | st.text(max_size=3), inner, max_size=3),
        st.builds(Line, st.decimals(allow_nan=False), inner),
    ),
    max_leaves=4,
)
ERRORS = st.sampled_from(
    [
        lambda: KeyError("gone"),
        lambda: FileNotFoundError(2, "No such file", "a.txt"),
        lambda: DeclinedError(code=Decimal(402)),
    ]
)
CALLS = st.one_of(
    st.tuples(st.sampled_from(["tool", "effect"]), VALUES),
    st.tuples(st.just("raise"), ERRORS),
    st.tuples(st.sampled_from(["remember", "random", "time out"]), st.none()),
)
PROGRAMS = st.lists(
    st.recursive(
        CALLS,
        lambda inner: st.tuples(
            st.sampled_from(["together", "in turn", "race"]),
            st.lists(inner, min_size=2, max_size=3),
        ),
        max_leaves=5,
    ),
    min_size=1,
    max_size=4,
)


class World:
    """What a handler's tools touch, and the point at which it crashes."""

    def __init__(self, url, folder, crash_at=None, crash=Crash):
        self.url, self.folder, self.crash_at, self.crash = url, folder, crash_at, crash
        self.points, self.keys = itertools.count(), {}
        self.over = threading.Event()

    def point(self):
        if next(self.points) == self.crash_at:
            raise self.crash

    def read(self, value):
        self.point()
        urllib.request.urlopen(self.url).close()
        return value

    def fail(self, make):
        self.read(None)
        raise make()

    def write(self, place, value, idempotency_key=None):
        self.point()
        self.keys.setdefault(place, set()).add(idempotency_key)
        (self.folder / place).write_text(repr(value))
        self.point()
        return self.read(value)


class Unrecorded:
    """Stands in for a recorder, and only calls."""

    def tool(self, name, function, *arguments):
        return function(*arguments)

    effect = tool

    def remember(self, name, text):
        pass

    def random(self):
        return 0.5


class UnrecordedAsync:
    async def tool(self, name, function, *arguments):
        if asyncio.iscoroutinefunction(function):
            return await function(*arguments)
        return await asyncio.to_thread(function, *arguments)

    effect = tool

    async def remember(self, name, text):
        pass

    async def random(self):
        return 0.5


def call(d, world, place, instruction):
    """Start one call. An async recorder's is then to be awaited."""
    match instruction:
        case "tool", value:
            return d.tool("read", world.read, value)
        case "effect", value:
            return d.effect("write", minutebook.idempotent(world.write), place, value)
        case "raise", make:
            return d.tool("fail", lambda _: world.fail(make), place)
        case "remember", _:
            return d.remember(place, "A note.")
    return d.random()


def kept(instruction, answer, free):
    """What may differ between two real runs goes in `free`, which only a replay must match."""
    return free.append(answer) if instruction[0] in ("remember", "random") else answer


def caught(error):
    return type(error).__name__, str(error), error.args, getattr(error, "errno", vars(error))


def run(d, world, place, instruction, free):
    def part(n):
        return run(d, world, f"{place}.{n}", instruction[1][n], free[n])

    if instruction[0] in ("together", "race", "in turn"):
        free.extend([] for _ in instruction[1])
        if instruction[0] == "in turn":
            return [part(n) for n in range(len(free))]
        with futures.ThreadPoolExecutor(3) as pool:
            return list(pool.map(part, range(len(free))))
    if instruction[0] == "time out":
        pool = futures.ThreadPoolExecutor(1)
        with suppress(TimeoutError):
            return pool.submit(d.tool, "hang", lambda _: world.over.wait(), place).result(0.03)
        pool.shutdown(wait=False)
        return "timed out"
    try:
        return kept(instruction, call(d, world, place, instruction), free)
    except (LookupError, OSError, DeclinedError) as error:
        return caught(error)


async def hang(place):
    await asyncio.Event().wait()


async def run_async(d, world, place, instruction, free):
    def part(n):
        return run_async(d, world, f"{place}.{n}", instruction[1][n], free[n])

    if instruction[0] in ("together", "race", "in turn"):
        free.extend([] for _ in instruction[1])
        if instruction[0] == "in turn":
            return [await part(n) for n in range(len(free))]
        tasks = [asyncio.create_task(part(n)) for n in range(len(free))]
        if instruction[0] == "race":
            loser = asyncio.create_task(d.tool("hang", hang, place))
            await asyncio.wait([*tasks, loser], return_when=asyncio.FIRST_COMPLETED)
            loser.cancel()
        return await asyncio.gather(*tasks)
    if instruction[0] == "time out":
        with suppress(TimeoutError):
            return await asyncio.wait_for(d.tool("hang", hang, place), 0.03)
        return "timed out"
    try:
        return kept(instruction, await call(d, world, place, instruction), free)
    except (LookupError, OSError, DeclinedError) as error:
        return caught(error)


def handler_for(program, world, is_async):
    def plain(d, given):
        free = []
        return given, run(d, world, "0", ("in turn", program), free), free

    async def awaiting(d, given):
        free = []
        return given, await run_async(d, world, "0", ("in turn", program), free), free

    return awaiting if is_async else plain


def result_of(returned):
    return asyncio.run(returned) if asyncio.iscoroutine(returned) else returned


@pytest.fixture
def server():
    """Yields its URL, and a count of the requests."""
    count = Counter()

    class Counting(BaseHTTPRequestHandler):
        def do_GET(self):
            count["requests"] += 1
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Counting) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", count
        running.shutdown()


@settings(max_examples=60)
@given(
    program=PROGRAMS,
    value=VALUES,
    is_async=st.booleans(),
    crash_at=st.none() | st.integers(0, 6),
    crash=st.sampled_from([Crash, RuntimeError]),
)
@pytest.mark.slow
def test_it_is_the_same_recorded_and_a_replay_touches_nothing(
    full_text_only, bot, session, server, tmp_path_factory, monkeypatch,
    program, value, is_async, crash_at, crash,
):  # fmt: skip
    monkeypatch.setattr(heartbeats, "TIMEOUT", timedelta(seconds=0.05))
    url, count = server
    bare = World(url, tmp_path_factory.mktemp("bare"))
    world = World(url, tmp_path_factory.mktemp("recorded"), crash_at, crash)
    try:
        stand_in = UnrecordedAsync() if is_async else Unrecorded()
        expected = result_of(handler_for(program, bare, is_async)(stand_in, value))
        handle = bot.decides(handler_for(program, world, is_async))
        try:
            decision = result_of(handle(value, key=world.folder.name))
        except crash:
            decision = result_of(handle(value, key=world.folder.name))
    finally:
        bare.over.set()
        world.over.set()
    assert repr(decision.result[:2]) == repr(expected[:2])
    assert {place: len(keys) for place, keys in world.keys.items()} == dict.fromkeys(bare.keys, 1)

    def state():
        with session.reading(bot.name) as memory:
            files = {path: path.stat().st_mtime_ns for path in world.folder.iterdir()}
            return memory.version(), files, count["requests"]

    before = state()
    rerun = bot.replay(decision.id)
    assert rerun.identical, rerun
    assert state() == before
