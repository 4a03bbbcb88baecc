"""A partition closes no socket. Whoever waits across one must give up, and so must their locks."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest

from minutebook.daemon.client import remote
from minutebook.daemon.service.control import steering
from minutebook.daemon.service.history import versions
from minutebook.events.errors import DatabaseError, MinutebookError
from minutebook.events.storage import database
from minutebook.events.types.control import LearningPaused
from minutebook.projections.store import Store
from minutebook.workers.broker import Broker
from tests.chaos.infrastructure.cluster import API_PORT, IMPATIENT
from tests.chaos.infrastructure.launcher import Launcher
from tests.chaos.infrastructure.network import Namespaces

HOST = "worker-1"


@pytest.fixture(scope="module")
def cluster(cluster_on):
    with Launcher(preload=False) as launcher, cluster_on(Namespaces(), launcher) as started:
        yield started


@pytest.fixture
def agent(cluster, name):
    return cluster.session.store.find_or_create(name, "user:test")


def store_at(cluster, options="", **limits):
    return Store(database.connect(cluster.database_url(options=options), pooled=False, **limits))


def pauses(cluster, agent):
    with cluster.session.store.reading(agent) as memory:
        return [record.event.reason for record in memory.log.scan(LearningPaused)]


@pytest.mark.slow
def test_a_writer_that_is_cut_off_gives_up_and_frees_its_agent(cluster, agent):
    def write_across_a_partition():
        with store_at(cluster, IMPATIENT).writing(agent, "worker") as tx:
            tx.append(LearningPaused(reason="Cut off."))
            with cluster.network.partition(HOST, ["postgres"]), ThreadPoolExecutor(1) as pool:
                pool.submit(steering.pause, cluster.session, agent.name, "The next.")
                tx.log.size()

    with cluster.network.inside(HOST), pytest.raises(DatabaseError, match="out of reach"):
        write_across_a_partition()
    assert pauses(cluster, agent) == ["The next."]


def test_a_writer_that_freezes_frees_its_agent(cluster, agent):
    def freeze():
        with store_at(cluster, longest_stall=timedelta(seconds=0.3)).writing(agent, "worker") as tx:
            tx.append(LearningPaused(reason="Frozen."))
            steering.pause(cluster.session, agent.name, "The next.")

    with cluster.network.inside(HOST), pytest.raises(DatabaseError):
        freeze()
    assert pauses(cluster, agent) == ["The next."]


def test_both_ends_give_up_after_25_seconds_unless_the_url_says_otherwise(cluster):
    with cluster.network.inside(HOST), store_at(cluster).engine.connect() as connection:
        shown = "SELECT name, setting FROM pg_settings WHERE name LIKE 'tcp%%'"
        server = dict(connection.exec_driver_sql(shown).all())
        descriptor = os.dup(connection.connection.driver_connection.fileno())
    with socket.socket(fileno=descriptor) as end:
        client = [
            end.getsockopt(socket.IPPROTO_TCP, option)
            for option in (socket.TCP_KEEPIDLE, socket.TCP_USER_TIMEOUT)
        ]
    assert client == [int(server["tcp_keepalives_idle"]), int(server["tcp_user_timeout"])]
    assert client == [10, 25_000]


@pytest.mark.slow
def test_publishing_across_a_partition_gives_up_once_for_all(cluster):
    broker = Broker(cluster.environment["MINUTEBOOK_BROKER_URL"], cluster.session.store.engine)
    with cluster.network.inside(HOST):
        broker.publish("reflect", 0)
        assert broker.backlog() == 1
        with cluster.network.partition(HOST, ["broker"]):
            for job_id in range(1000):  # At a timeout each, this would outlast the test's own.
                broker.publish("reflect", job_id)
    broker.app.close()


def test_a_client_gives_up_on_a_daemon_that_goes_silent(cluster, monkeypatch):
    monkeypatch.setattr(remote, "_KEEPALIVES", dict.fromkeys(remote._KEEPALIVES, 1))
    monkeypatch.setitem(remote._KEEPALIVES, "TCP_USER_TIMEOUT", 1000)
    monkeypatch.setenv("no_proxy", "*")
    network, address = cluster.network, (cluster.network.address("daemon-1"), API_PORT)

    def ask():
        with network.inside("clients"):
            remote.Remote("http://{}:{}".format(*address), "key").call(versions.version_at, "a")

    with network.inside("daemon-1"), ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(address))
        asking = pool.submit(ask)
        assert stack.enter_context(listener.accept()[0]).recv(4096)
        stack.enter_context(network.partition("daemon-1", ["clients"]))
        with pytest.raises(MinutebookError, match="out of reach"):
            asking.result(timeout=60)
