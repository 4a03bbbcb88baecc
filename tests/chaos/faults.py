"""The faults. Each takes the workload and a generator of its own, and returns when it is over."""

import signal
import time

from tests.chaos.infrastructure.cluster import LEASE_SECONDS, SILENCE_SECONDS
from tests.chaos.infrastructure.supervised import send
from tests.chaos.traffic.model import PURPOSES
from tests.chaos.traffic.workload import WORKERS
from tests.chaos.traffic.world import PLAYERS

_SESSIONS = "SELECT pid FROM pg_stat_activity WHERE client_addr IS NOT NULL ORDER BY backend_start"


def kill_a_daemon(load, rng):
    _kill(load, rng, rng.choice(load.daemons))


def kill_a_run(load, rng):
    _kill(load, rng, rng.choice([name for name in PLAYERS if name in load.cluster.services]))


def kill_a_worker(load, rng):
    _await_a_job(load)
    _kill(load, rng, rng.choice([*WORKERS, "handlers"]))


def kill_the_pools(load, rng):
    """Their parents live on, as when the kernel is out of memory."""
    _await_a_job(load)
    for worker in WORKERS:
        send(signal.SIGKILL, load.cluster.services[worker].children())


def freeze_a_worker(load, rng):
    """For longer than its lease, so that it wakes with a result that it may not write."""
    _await_a_job(load)
    with load.cluster.services[rng.choice(WORKERS)].frozen():
        time.sleep(LEASE_SECONDS + rng.uniform(1, 2.5))


def kill_the_broker(load, rng):
    _kill(load, rng, "broker")


def kill_postgres(load, rng):
    _kill(load, rng, "postgres")


def wipe_the_broker(load, rng):
    """A message waits only while workers are busy, so they are held up while it is wiped."""
    first, second = (load.cluster.services[worker] for worker in WORKERS)
    with first.frozen(), second.frozen():
        time.sleep(rng.uniform(1.2, 2.5))
        load.cluster.command("FLUSHALL")


def cut_broker_connections(load, rng):
    load.cluster.command("CLIENT KILL", "TYPE", "normal")


def cut_database_connections(load, rng):
    share = rng.choice([0.3, 1])
    doomed = [pid for (pid,) in load.cluster.query(_SESSIONS) if rng.random() < share]
    load.cluster.query("SELECT pg_terminate_backend(unnest(%s::int[]))", doomed)


def lose_replies_to_commits(load, rng):
    load.relays["database"].lose(rng.randint(2, 6))


def lose_replies_over_http(load, rng):
    load.relays["api"].lose(rng.randint(2, 6))


def fill_the_disk(load, rng):
    with load.cluster.disk.full():
        time.sleep(rng.uniform(1.5, 3.5))


def answer_slowly(load, rng):
    _misbehave(load.model.dawdle, rng)


def answer_wrongly(load, rng):
    _misbehave(load.model.err, rng)


def answer_429(load, rng):
    _misbehave(load.model.throttle, rng)


def isolate_a_worker(load, rng):
    _await_a_job(load)
    with load.cluster.network.partition(rng.choice(WORKERS), ["postgres", "broker", "model"]):
        _outlast_patience(rng)


def isolate_a_daemon(load, rng):
    others = ["postgres", "broker", "clients"]
    with load.cluster.network.partition(rng.choice(load.daemons), others):
        _outlast_patience(rng)


def part_a_host_from_postgres(load, rng):
    _part(load, rng, "postgres")


def part_a_host_from_the_broker(load, rng):
    _part(load, rng, "broker")


ON_ONE_HOST = (lose_replies_to_commits, lose_replies_over_http)
PARTITIONS = (
    isolate_a_worker,
    isolate_a_daemon,
    part_a_host_from_postgres,
    part_a_host_from_the_broker,
)
ANYWHERE = (
    *(kill_a_daemon, kill_a_run, kill_a_worker, kill_the_pools, freeze_a_worker),
    *(kill_the_broker, wipe_the_broker, cut_broker_connections),
    *(kill_postgres, cut_database_connections, fill_the_disk),
    *(answer_slowly, answer_wrongly, answer_429),
)


def possible(cluster):
    """On many hosts, nearly half are partitions."""
    faults = (*ANYWHERE, *(PARTITIONS * 3 if cluster.network.spread else ON_ONE_HOST))
    return [fault for fault in faults if fault is not fill_the_disk or cluster.disk.can_fill]


def _kill(load, rng, service):
    with load.cluster.services[service].killed():
        time.sleep(rng.uniform(0, 1))


def _await_a_job(load):
    """Workers are mostly idle, and a fault that finds them so proves little."""
    for _ in range(25):
        if load.cluster.query("SELECT 1 FROM minutebook.jobs WHERE state = 'leased'"):
            return
        time.sleep(0.1)


def _misbehave(how, rng):
    for purpose in rng.sample(PURPOSES, 3):
        how(purpose, rng)


def _part(load, rng, server):
    """In one direction, or both."""
    host = rng.choice([*WORKERS, *load.daemons])
    with load.cluster.network.dropping(
        rng.sample([(host, server), (server, host)], rng.randint(1, 2))
    ):
        _outlast_patience(rng)


def _outlast_patience(rng):
    """Most partitions last until connections give up. The others heal under them."""
    time.sleep(SILENCE_SECONDS * rng.uniform(0.6, 2.4))
