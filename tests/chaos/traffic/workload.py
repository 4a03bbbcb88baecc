"""A cluster in use: daemons, workers, two agents in a world, and the desk with its users."""

import signal
from contextlib import ExitStack

from minutebook.daemon.service import keys
from minutebook.daemon.service.rulebooks import detached
from minutebook.events.storage.locks import Lock
from tests.chaos.infrastructure import postgres
from tests.chaos.infrastructure.cluster import API_PORT, CLI, IMPATIENT
from tests.chaos.infrastructure.relay import Relay
from tests.chaos.infrastructure.waiting import PATIENCE_SECONDS, eventually
from tests.chaos.traffic import world
from tests.chaos.traffic.desk import DESK, KIOSK
from tests.chaos.traffic.model import TIMEOUT_SECONDS, FickleModel
from tests.chaos.traffic.world import PLAYERS, PUPIL, SCOUT

AGENTS = (*PLAYERS, DESK, KIOSK)
WORKERS = ("worker-1", "worker-2")

_LAST_JOBS = """
    SELECT agent, max(position) FROM minutebook.events
    WHERE actor = 'worker' AND type IN ('reflection.made', 'compile.attempted', 'verdict.given')
    GROUP BY agent ORDER BY agent
"""
_JOBS = "SELECT count(*) FROM minutebook.jobs"
_HEADS = """
    SELECT name, position, encode(leaf_hash, 'hex')
    FROM minutebook.heads
    JOIN minutebook.agents ON id = heads.agent
    JOIN minutebook.events ON events.agent = heads.agent AND position = size
"""


def is_driven(cluster):
    """A detached run reads "stopped" at once, but its driver plays on until it next looks."""
    held = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid IN (%s, %s)"
    return cluster.postgres.query(held, Lock.RUN.value, Lock.DRIVING.value) != [(0,)]


class Workload:
    """A context manager. On many hosts there are two daemons, which keep a detached run going."""

    def __init__(self, cluster, seed):
        self.cluster, self._seed = cluster, seed
        self.daemons = ("daemon-1", "daemon-2") if cluster.network.spread else ("daemon-1",)
        self.relays, self.hung = {}, []

    def __enter__(self):
        cluster, network = self.cluster, self.cluster.network
        with ExitStack() as stack:
            with network.inside("model"):
                self.model = stack.enter_context(FickleModel(network.address("model")))
            # A relay would answer for a partitioned host, and so hide it.
            port = API_PORT if network.spread else self._insert_relays(stack)
            for agent in AGENTS:
                cluster.session.store.find_or_create(agent, cluster.session.actor)
            cluster.environment |= self.model.environment | {
                "MINUTEBOOK_MODEL": self.model.name,
                "MINUTEBOOK_MODEL_TIMEOUT": str(TIMEOUT_SECONDS),
                "MINUTEBOOK_MODEL_ATTEMPTS": "2",
                "CHAOS_KEY": keys.create(cluster.session, "chaos", "operator", None).key,
            }
            self._start_product()
            urls = [f"http://{network.address(daemon)}:{port}" for daemon in self.daemons]
            cluster.supervise(
                "users", "clients", "tests.chaos.traffic.users:main", [self._seed, *urls]
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def await_progress(self, things=("decision", "action", "job")):
        """Wait for a new one of each. Return those that did not come."""
        database, journal = self.cluster.postgres, self.cluster.journal
        counters = {
            "decision": lambda: len(journal.entries("decided", agent=DESK)),
            "action": lambda: len(journal.entries("acted", agent=SCOUT)),
            "job": lambda: sum(position for _, position in database.query(_LAST_JOBS)),
        }
        database.await_ready()
        awaited = {thing: counters[thing]() for thing in things}

        def all_came():
            for thing in [thing for thing, before in awaited.items() if counters[thing]() > before]:
                del awaited[thing]
            return not awaited

        eventually(all_came)
        self.read_heads()
        return list(awaited)

    def read_heads(self):
        for agent, position, leaf in self.cluster.postgres.query(_HEADS):
            self.cluster.journal.note("read", agent=agent, position=position, leaf=leaf)

    def wind_down(self):
        """Stop all that adds jobs, and then let the jobs end. Yield each sign of a hang."""
        cluster, services = self.cluster, self.cluster.services
        if cluster.network.spread:
            (run,) = detached.runs(cluster.session, SCOUT).runs
            if run.state == "failed":
                yield f"The detached run failed. {run.error}"
            else:
                detached.stop(cluster.session, SCOUT)
        for player in services.keys() & PLAYERS:
            services[player].stop(signal.SIGKILL)
        if not services["users"].stop(patience=PATIENCE_SECONDS) or services["users"].starts > 1:
            yield "A user could not finish."
        yield from self._stop(self.daemons)
        if not eventually(lambda: not is_driven(cluster)):
            yield "A run goes on after it was stopped."
        workers = (*WORKERS, "handlers")
        if not eventually(lambda: cluster.postgres.query(_JOBS) == [(0,)]):
            yield "The workers left jobs undone."
        if not eventually(lambda: self._listeners() == len(workers)):
            yield "A worker has stopped listening to the broker."
        yield from self._stop(workers)

    def _stop(self, names):
        services = self.cluster.services
        for name in names:
            services[name].signal(signal.SIGTERM)
        yield from (f"{name} hangs." for name in names if not services[name].stop(None))

    def _listeners(self):
        clients = self.cluster.command("CLIENT LIST") or []
        return sum(client["cmd"] == "brpop" and int(client["idle"]) < 2 for client in clients)

    def _insert_relays(self, stack):
        """Return the port at which users reach the daemon."""
        address = self.cluster.network.address
        database = Relay(address("postgres"), postgres.PORT, reply=b"COMMIT\0")
        api = Relay(address("daemon-1"), API_PORT, reply=b"HTTP/1.1 200")
        self.relays = {"database": stack.enter_context(database), "api": stack.enter_context(api)}
        url = self.cluster.database_url(database.port, IMPATIENT)
        self.cluster.environment["MINUTEBOOK_DATABASE_URL"] = url
        return api.port

    def _start_product(self):
        cluster = self.cluster
        for host in self.daemons:
            serve = ["serve", "--host", cluster.network.address(host), "--port", API_PORT]
            cluster.supervise(host, host, CLI, serve)
        for host in WORKERS:
            cluster.supervise(host, host, CLI, ["worker", "--processes", 1])
        gate = ["worker", "--processes", 1, "--handlers", "tests.chaos.traffic.handlers"]
        cluster.supervise("handlers", WORKERS[0], CLI, gate)

        def run(agent, starts):
            return ["run", agent, "--env", world.spec(agent), "--seed", 10**4 * starts, "--json"]

        endless, alone = ["--max-actions", 10**6], ["--model", "none", "--no-wait"]
        cluster.supervise(PUPIL, self.daemons[-1], CLI, lambda n: [*run(PUPIL, n), *endless])
        if cluster.network.spread:
            cluster.launch(SCOUT, "daemon-1", CLI, [*run(SCOUT, 0), *endless, *alone, "--detach"])
        else:
            cluster.supervise(SCOUT, "daemon-1", CLI, lambda n: [*run(SCOUT, n), *endless, *alone])
