"""Setting up a worker process: its database, broker, sandbox and handlers."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from datetime import timedelta
from functools import partial

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.service.control import retention_job
from minutebook.daemon.service.decisions.rerun_server import RerunServer
from minutebook.daemon.service.integrity.checkpointing import Checkpointer
from minutebook.daemon.service.learning.loaded_handlers import LoadedHandlers
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.webhooks import sending
from minutebook.daemon.session import Session
from minutebook.events import redaction
from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.keyring import Keyring
from minutebook.events.storage import database
from minutebook.ops import telemetry
from minutebook.ops.embedded import job_environment
from minutebook.projections.store import Store
from minutebook.workers import periodic
from minutebook.workers.app import serve
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.work import ACTOR, Worker

_SCHEDULE_SECONDS = 2.0
_STALL_LEASES = 20
"""For how many leases a worker that hangs in a transaction keeps its agent's lock."""


def work(
    installation: Installation, processes: int, *, embedded: bool, modules: Sequence[str] = ()
) -> None:
    """Run a worker until it is stopped. Given modules, it only reruns the handlers in them."""
    # Any job may name a collector.
    telemetry.configure("minutebook-worker", always=("TRACES", "METRICS"))
    url, broker, sandbox = installation.database_url(), installation.broker, installation.sandbox
    host = LoadedHandlers.load(installation.session(), modules) if modules else None
    handled = host.register() if host else []
    if host:
        installation.up()  # The other stages go to ordinary workers.
        print(f"Gating changes with {', '.join(host.handlers)}.", file=sys.stderr)
    installation.store.engine.dispose()
    if host:
        RerunServer(host.session, handled, host.handlers).start()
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
        built_in = partial(_built_in_host, installation, store)
        return plain if host else replace(plain, job_context=job_context, built_in_host=built_in)

    engine = database.connect(url, pooled=False)
    configure = partial(_config, installation)
    stages = {retention_job.STAGE: partial(retention_job.run, installation)}
    with (
        closing(Checkpointer(engine, installation.settings.home, every=True)),
        nullcontext() if host else _scheduled(installation, lease),
    ):
        serve(broker, engine, open_worker, processes, lease, configure, stages, handled)


@contextmanager
def _scheduled(installation: Installation, lease: timedelta) -> Iterator[None]:
    """Send webhooks and start retention's runs, until the block ends."""
    url, stall = installation.database_url(), _STALL_LEASES * lease
    engine = database.connect(url, pooled=False, longest_stall=stall)
    keyring = Keyring(engine, installation.settings.sealing_key_file)
    send = partial(sending.dispatch, engine, keyring)
    retain = partial(retention_job.start_due, Store(engine), installation.broker)
    with periodic.every(_SCHEDULE_SECONDS, send), periodic.every(_SCHEDULE_SECONDS, retain):
        yield


def _config(installation: Installation, since: int) -> LearningConfig:
    try:
        return LearningOptions().config(installation.settings, since)
    except MinutebookError:  # Such as a missing key. The misses wait in their queue.
        return LearningOptions(NO_MODEL).config(installation.settings, since)


def _built_in_host(own: Installation, store: Store, config: LearningConfig) -> LoadedHandlers:
    """Build a host with no handlers, on the settings of the command that began the lesson."""
    chosen: dict[str, object] = {"embedder": config.embedder, "model": NO_MODEL, "workers": 0}
    if model := config.model:
        chosen |= {"max_cost": model.max_cost, "max_tokens": model.max_tokens}
        chosen |= {"model_timeout": model.timeout, "model_attempts": model.attempts}
    facilities = Installation(own.settings.model_copy(update=chosen))
    vars(facilities).update(store=store, broker=own.broker)  # So that it opens no connections.
    return LoadedHandlers(Session(store, ACTOR, facilities), {})
