"""Setting up a worker process: its database, broker, sandbox and handlers."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.service.integrity.checkpointing import Checkpointer
from minutebook.daemon.service.learning.loaded_handlers import LoadedHandlers
from minutebook.events import redaction
from minutebook.events.agents import Agent
from minutebook.events.storage import database
from minutebook.ops import telemetry
from minutebook.ops.embedded import job_environment
from minutebook.projections.store import Store
from minutebook.workers.app import serve
from minutebook.workers.work import Worker

_STALL_LEASES = 20
"""For how many leases a worker that hangs in a transaction keeps its agent's lock."""


def work(
    installation: Installation, processes: int, *, embedded: bool, modules: Sequence[str] = ()
) -> None:
    """Run a worker until it is stopped. Given modules, it only reruns the handlers in them."""
    installation.observe("minutebook-worker")
    url, broker, sandbox = installation.database_url(), installation.broker, installation.sandbox
    host = LoadedHandlers.load(installation.session(), modules) if modules else None
    handled = host.register() if host else []
    if host:
        installation.up()  # The other stages go to ordinary workers.
        print(f"Gating changes with {', '.join(host.handlers)}.", file=sys.stderr)
    installation.store.engine.dispose()
    lease = timedelta(seconds=installation.settings.lease_seconds)

    @contextmanager
    def job_context(agent: Agent) -> Iterator[None]:
        with job_environment.applied(
            installation.settings.home, agent.uuid.hex if embedded else "none"
        ):
            redaction.redactor.cache_clear()
            try:
                yield
            finally:
                telemetry.flush()

    def open_worker() -> Worker:
        store = Store(database.connect(url, longest_stall=_STALL_LEASES * lease))
        plain = Worker(store, broker, sandbox, lease, host=host)
        # With handlers, jobs run in threads, which share one environment.
        return plain if host else replace(plain, job_context=job_context)

    engine = database.connect(url, pooled=False)
    with closing(Checkpointer(engine, installation.settings.home, every=True)):
        serve(broker, engine, open_worker, processes, lease, handled)
