"""A cluster in use: daemons, workers, two agents in a world, and the desk with its users."""

import signal
import time
from contextlib import ExitStack

from minutebook.daemon.service import keys
from minutebook.daemon.service.rulebooks import detached
from minutebook.ops.embedded.processes import wait_until
from tests.chaos.infrastructure.cluster import API_PORT, CLI, IMPATIENT, POSTGRES_PORT
from tests.chaos.infrastructure.relay import Relay
from tests.chaos.traffic import world
from tests.chaos.traffic.desk import DESK
from tests.chaos.traffic.model import TIMEOUT_SECONDS, FickleModel
from tests.chaos.traffic.world import PLAYERS, PUPIL, SCOUT

AGENTS = (*PLAYERS, DESK)
WORKERS = ("worker-1", "worker-2")
PATIENCE_SECONDS = 90
"""For the system to get going again. It takes a few seconds, on a machine that is not busy."""

_JOBS_DONE = """
    SELECT count(*) FROM minutebook.events
    WHERE actor = 'worker' AND type IN ('reflection.made', 'compile.attempted', 'verdict.given')
"""
_HEADS = """
    SELECT name, position, encode(leaf_hash, 'hex')
    FROM minutebook.heads
    JOIN minutebook.agents ON id = heads.agent
    JOIN minutebook.events ON events.agent = heads.agent AND position = size
"""


class Workload:
    """A context manager. On many hosts there are two daemons, which keep a detached run going."""

    def __init__(self, cluster, seed):
        self.cluster, self._seed = cluster, seed
        self.daemons = ("daemon-1", "daemon-2") if cluster.network.spread else ("daemon-1",)
        self.relays = {}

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

    def await_progress(self):
        """Wait for a new decision, action and finished job. Return those that did not come."""
        cluster, journal = self.cluster, self.cluster.journal
        counters = {
            "decision": lambda: len(journal.entries("decided")),
            "action": lambda: len(journal.entries("acted", agent=SCOUT)),
            "job": lambda: sum(done for (done,) in cluster.query(_JOBS_DONE)),
        }
        cluster.await_postgres()
        before = {name: counter() for name, counter in counters.items()}
        deadline = time.monotonic() + PATIENCE_SECONDS
        stalled = [name for name in counters if not _grows(counters[name], before[name], deadline)]
        for agent, position, leaf in cluster.query(_HEADS):
            journal.note("read", agent=agent, position=position, leaf=leaf)
        return stalled

    def wind_down(self):
        """Stop the users, and let the jobs end. Yield each sign of a process that has hung."""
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
        _grows(self._is_idle, False, time.monotonic() + PATIENCE_SECONDS)
        workers = (*WORKERS, "handlers")
        if not wait_until(lambda: self._listeners() == len(workers), PATIENCE_SECONDS):
            yield "A worker has stopped listening to the broker."
        for name in (*workers, *self.daemons):
            services[name].signal(signal.SIGTERM)
        yield from (f"{n} hangs." for n in (*workers, *self.daemons) if not services[n].stop(None))

    def _is_idle(self):
        driven = any(run.state == "running" for run in detached.every(self.cluster.session).runs)
        return not driven and self.cluster.query("SELECT count(*) FROM minutebook.jobs") == [(0,)]

    def _listeners(self):
        clients = self.cluster.command("CLIENT LIST") or []
        return sum(client["cmd"] == "brpop" and int(client["idle"]) < 2 for client in clients)

    def _insert_relays(self, stack):
        """Return the port at which users reach the daemon."""
        address = self.cluster.network.address
        database = Relay(address("postgres"), POSTGRES_PORT, reply=b"COMMIT\0")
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


def _grows(counter, before, deadline):
    while counter() <= before:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.25)
    return True
