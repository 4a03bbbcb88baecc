"""More callers than connections: they queue, nothing is lost, and other agents go on."""

import asyncio
import gc
import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from unittest.mock import Mock

import psycopg
import pytest
import sqlalchemy as sa
from psycopg.conninfo import make_conninfo

import minutebook
from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.client.heartbeat import Heartbeat
from minutebook.daemon.service.decisions import heartbeats
from minutebook.events.errors import DatabaseError
from minutebook.events.storage import database, pool
from minutebook.ops.embedded.processes import wait_until
from tests.support.api import serving

LOCK = "SELECT FROM heads JOIN agents ON id = agent WHERE name = %s FOR UPDATE OF heads"


@pytest.fixture
def limited(session, installation, owner, monkeypatch):
    """Call this to connect as a role that Postgres allows so many connections."""
    role = f"limited_{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:

        def connect(connections, *, remote):
            owner.execute(
                f"CREATE ROLE {role} LOGIN PASSWORD '{role}' CONNECTION LIMIT {connections} "
                "IN ROLE minutebook_app"
            )
            stack.callback(owner.execute, f"DROP ROLE {role}")
            url = make_conninfo(installation.database_url(), user=role, password=role)
            monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", url)
            if not remote:
                return stack.enter_context(minutebook.connect())
            stack.callback((own := Installation.load()).close)
            api = stack.enter_context(serving(own.session(), rate=1000))
            return stack.enter_context(minutebook.connect(api.url, api.key().key))

        yield connect


@pytest.mark.parametrize("remote", [False, True], ids=["local", "http"])
@pytest.mark.slow
def test_a_burst_of_decisions_all_finish(limited, name, cli, remote):
    count, paid = int(os.environ.get("MINUTEBOOK_TEST_BURST", 120)), []
    everyone = threading.Barrier(count)

    @limited(100, remote=remote).agent(name).decides
    def handle(d, ticket):
        d.tool("wait", lambda: everyone.wait(200) and None)
        return d.effect("pay", lambda n: paid.append(n) or n, ticket)

    with ThreadPoolExecutor(count) as threads:
        results = threads.map(lambda n: handle(n, key=n).result, range(count))
        assert list(results) == sorted(paid) == list(range(count))
    assert cli("effects", name)["effects"] == []


@pytest.mark.parametrize("remote", [False, True], ids=["local", "http"])
@pytest.mark.slow
def test_a_locked_agent_loses_no_outcome_and_holds_up_no_other(
    limited, installation, name, cli, remote
):
    client, paid, locked = limited(30, remote=remote), [], threading.Event()
    other = client.agent(f"{name}-other").decides(lambda d: d.effect("pay", int))

    @client.agent(name).decides
    async def handle(d, ticket):
        return await d.effect("pay", lambda: paid.append(ticket) or locked.wait(200))

    async def burst():
        return await asyncio.gather(*(handle(n) for n in range(120)))

    with ThreadPoolExecutor(1) as thread:
        decisions = thread.submit(asyncio.run, burst())
        assert wait_until(lambda: len(paid) == 120, 100)
        with psycopg.connect(installation.database_url()) as eraser:
            eraser.execute("SET search_path = minutebook")
            eraser.execute(LOCK, [name])
            locked.set()
            assert [other().result for _ in range(10)] == [0] * 10
            assert len(cli("effects", name)["effects"]) == 120
        assert len({decision.id for decision in decisions.result()}) == 120
    assert cli("effects", name)["effects"] == []


def test_callers_wait_for_a_server_that_has_no_connection_left(limited, name):
    client = limited(2, remote=False)
    agents = [client.agent(f"{name}-{n}") for n in range(8)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda agent: agent.remember("a", "b"), agents)) == [1] * 8


def test_a_process_opens_no_more_than_its_limit(session):
    engine, most = session.store.engine, []

    def use(_):
        with engine.connect() as connection:
            most.append(engine.pool.checkedout())
            connection.exec_driver_sql("SELECT pg_sleep(0.2)")

    with ThreadPoolExecutor(3 * pool.MAX_CONNECTIONS) as threads:
        list(threads.map(use, range(3 * pool.MAX_CONNECTIONS)))
    assert pool.KEPT_CONNECTIONS < max(most) < 1.5 * pool.MAX_CONNECTIONS


def test_a_connection_gives_up_its_place_however_it_ends(installation, monkeypatch):
    monkeypatch.setattr(pool, "MAX_CONNECTIONS", 1)
    engine = database.connect(installation.database_url())

    def killed(connection):
        with pytest.raises(DatabaseError):
            connection.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")

    def forgotten(connection):
        connection.itself = connection

    for end in (sa.Connection.close, sa.Connection.invalidate, killed, forgotten):
        end(engine.connect())
        gc.collect()
        assert not engine.pool._held
        assert engine.pool._slots.acquire(blocking=False)
        engine.pool._slots.release()
    engine.dispose()


def test_the_heartbeat_outlives_an_error(monkeypatch):
    monkeypatch.setattr(heartbeats, "INTERVAL", timedelta(milliseconds=1))
    backend = Mock(**{"call.side_effect": OSError})
    with Heartbeat(backend, "shop").during("d1"):
        assert wait_until(lambda: backend.call.call_count > 1, 20)
