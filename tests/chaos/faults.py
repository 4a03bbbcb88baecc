"""The faults. Each takes the workload and a generator of its own, and returns when it is over.

One that needs an operator returns what the docs tell them to do, which is done after the volley.
"""

import signal
import time
from contextlib import suppress
from functools import partial

import psycopg

from minutebook.daemon.service.integrity import losses, rebuilding
from tests.chaos.infrastructure.cluster import LEASE_SECONDS, SILENCE_SECONDS
from tests.chaos.infrastructure.supervised import send
from tests.chaos.infrastructure.waiting import eventually
from tests.chaos.traffic.desk import DESK, KIOSK
from tests.chaos.traffic.model import PURPOSES
from tests.chaos.traffic.workload import AGENTS, WORKERS
from tests.chaos.traffic.world import PLAYERS

_SESSIONS = "SELECT pid FROM pg_stat_activity WHERE client_addr IS NOT NULL ORDER BY backend_start"
_ID = "(SELECT id FROM minutebook.agents WHERE name = %s)"
_LOCK = f"UPDATE minutebook.heads SET size = size WHERE agent = {_ID}"
_WAITING = "SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
# Counting it as a repair makes every process drop its cache, and so read the edited rows.
BLANK_SUBJECTS = f"""
    WITH noticed AS (
        UPDATE minutebook.search_spaces SET repairs = repairs + 1
        WHERE agent = {_ID} RETURNING agent
    )
    UPDATE minutebook.search_terms SET subject = '' WHERE agent IN (TABLE noticed) RETURNING 1
"""
_DELETE_A_ROW = f"""
    DELETE FROM minutebook.search_terms WHERE (agent, revision) = (
        SELECT agent, revision FROM minutebook.search_terms JOIN minutebook.spans
        USING (agent, revision) WHERE agent = {_ID} ORDER BY revision DESC OFFSET %s LIMIT 1
    )
"""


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


def fail_over(load, rng):
    """To a standby that has fallen behind while decisions were made."""
    cluster = load.cluster
    with cluster.failing_over(AGENTS):
        time.sleep(rng.uniform(0.5, 3))
        load.read_heads()

    def accept_the_loss():
        for session in cluster.sessions():
            if losses.accept(session, None, "Failover.").events:
                cluster.journal.note("seen", what="hosts that accepted a loss")

    return accept_the_loss


def stall_an_agent(load, rng):
    """Hold the kiosk's lock under a burst, until the other agents have been seen to go on."""
    cluster = load.cluster
    # Another fault may end the stall, by ending Postgres.
    with suppress(psycopg.Error), cluster.postgres.connect() as holder, holder.transaction():
        holder.execute(_LOCK, [KIOSK])
        cluster.journal.note("burst")
        if not eventually(lambda: holder.execute(_WAITING).fetchone() > (0,)):
            load.hung.append("No burst reached the kiosk.")
        time.sleep(rng.uniform(0.5, 1))
        stalled = load.await_progress(["decision", "action"])
        load.hung += [f"No {thing} came while the kiosk was locked." for thing in stalled]
        holder.execute(";")
        cluster.journal.note("seen", what="stalls that the other agents outlasted")


def move_the_clock(load, rng):
    """A year ahead, and back."""
    with load.cluster.postgres.clock_moved(365):
        _await_a_job(load)
        time.sleep(rng.uniform(1, 3.5))


def edit_the_index(load, rng):
    """Every customer's note comes to look general, and one item cannot be found."""
    cluster = load.cluster
    cluster.postgres.query(BLANK_SUBJECTS, DESK)
    cluster.postgres.query(_DELETE_A_ROW, DESK, rng.randrange(3))
    time.sleep(rng.uniform(1.5, 2.5))
    return partial(rebuilding.rebuild, cluster.session, DESK)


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
    doomed = [pid for (pid,) in load.cluster.postgres.query(_SESSIONS) if rng.random() < share]
    load.cluster.postgres.query("SELECT pg_terminate_backend(unnest(%s::int[]))", doomed)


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
    *(kill_postgres, cut_database_connections, fill_the_disk, fail_over),
    *(stall_an_agent, move_the_clock, edit_the_index),
    *(answer_slowly, answer_wrongly, answer_429),
)


def possible(cluster):
    """On many hosts, two in five are partitions."""
    faults = (*ANYWHERE, *(PARTITIONS * 3 if cluster.network.spread else ON_ONE_HOST))
    return [fault for fault in faults if fault is not fill_the_disk or cluster.disk.can_fill]


def _kill(load, rng, service):
    with load.cluster.services[service].killed():
        time.sleep(rng.uniform(0, 1))


def _await_a_job(load):
    """Workers are mostly idle, and a fault that finds them so proves little."""
    for _ in range(25):
        if load.cluster.postgres.query("SELECT 1 FROM minutebook.jobs WHERE state = 'leased'"):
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
