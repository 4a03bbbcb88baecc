"""Checks a set-up by using each part of it. It migrates nothing and records nothing."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.health import log_checks, vitals
from minutebook.daemon.health.findings import Finding, State, some
from minutebook.daemon.service.control import retention
from minutebook.daemon.service.integrity import signing_keys
from minutebook.daemon.service.options import NO_MODEL
from minutebook.events.errors import MinutebookError
from minutebook.events.keyring import Keyring
from minutebook.events.proofs.signing import SigningKey
from minutebook.events.redaction import redact
from minutebook.events.storage.database import ROLE
from minutebook.memory.model import Message, ModelError, Request
from minutebook.memory.sandbox import Limits, SandboxError
from minutebook.workers import broker
from minutebook.workers.embedders import open_embedder
from minutebook.workers.models.names import check_model, open_model

_MIN_FREE_BYTES = 1 << 30
_CALL_SECONDS = 30
_NEEDS_DATABASE: Finding = "skipped", "It needs the database."
_NEEDS_SCHEMA: Finding = "skipped", "It needs a current schema."


@dataclass(frozen=True, slots=True)
class CheckResult:
    name: str
    state: State
    detail: str
    """What was found and, unless all is well, what to do next."""


def run_checks(*, call_model: bool = False) -> Iterator[CheckResult]:
    try:
        installation = Installation.load()
    except MinutebookError as error:
        yield CheckResult("settings", "failed", redact(str(error)))
        return
    try:
        yield from _Doctor(installation, call_model).checks()
    finally:
        installation.close()


class _Doctor:
    def __init__(self, installation: Installation, call_model: bool) -> None:
        self._installation, self._settings = installation, installation.settings
        self._call_model = call_model
        self._vitals: vitals.Vitals | None = None
        self._reached = False

    def checks(self) -> Iterator[CheckResult]:
        checks: dict[str, Callable[[], Finding]] = {
            "home": self._home,
            "database": self._database,
            "schema": partial(self._in_database, self._schema),
            "durability": partial(self._in_database, _durability),
            "broker": self._broker,
            "workers": self._workers,
            "agents": self._agents,
            "webhooks": self._webhooks,
            "retention": partial(self._in_schema, self._retention),
            "clock": partial(self._in_schema, log_checks.check_clock),
            "checkpoints": partial(
                self._in_schema, partial(log_checks.check_checkpoints, self._settings.home)
            ),
            "sandbox": self._sandbox,
            "model": self._model,
            "embedder": self._embedder,
            "signing key": self._signing_key,
            "sealing key": self._sealing_key,
            "telemetry": self._telemetry,
        }
        for name, check in checks.items():
            try:
                state, detail = check()
            except (MinutebookError, OSError) as error:
                state, detail = "failed", str(error)
            yield CheckResult(name, state, redact(" ".join(detail.split())))

    def _home(self) -> Finding:
        home = self._settings.home
        nearest = next(folder for folder in (home, *home.parents) if folder.exists())
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            return "failed", (
                f"Cannot write in {nearest}: {error.strerror}. "
                "Set MINUTEBOOK_HOME to a folder that you can write to."
            )
        free = shutil.disk_usage(nearest).free
        if free < _MIN_FREE_BYTES:
            return "warning", f"{home} has only {free >> 20} MiB free. Free some space."
        return "ok", f"{home}, with {free >> 30} GiB free"

    def _database(self) -> Finding:
        with self._installation.owner().connect() as connection:  # It is rolled back.
            versions = self._installation.prepare_server(connection)
            _query_vectors(connection)
        self._reached = True
        return "ok", f"{versions}, {'your own' if self._settings.database_url else 'embedded'}"

    def _in_database(self, check: Callable[[sa.Connection], Finding]) -> Finding:
        if not self._reached:
            return _NEEDS_DATABASE
        with self._installation.owner().connect() as connection:
            return check(connection)

    def _in_schema(self, check: Callable[[sa.Connection], Finding]) -> Finding:
        return _NEEDS_SCHEMA if self._vitals is None else self._in_database(check)

    def _schema(self, connection: sa.Connection) -> Finding:
        if not connection.scalar(sa.select(sa.func.to_regclass("minutebook.alembic_version"))):
            connection.exec_driver_sql("CREATE SCHEMA IF NOT EXISTS minutebook")  # Rolled back.
            return "ok", "Empty. The first command creates it."
        if not self._installation.is_current(connection):
            return "warning", (
                "It is an older release's. Stop that release and run `minutebook backup`: "
                "any other command will migrate it."
            )
        engine = self._installation.store.engine
        self._vitals = vitals.read(engine)
        with engine.connect() as working:
            _query_vectors(working)
            if working.scalar(sa.select(sa.func.current_user())) != ROLE:
                return "warning", (
                    f"Only triggers guard the log, since this user cannot act as {ROLE}. "
                    "See 'The database' in docs/how-to/deploy.md."
                )
        return "ok", f"Current, and {self._vitals.database_bytes >> 20} MiB"

    def _broker(self) -> Finding:
        broker.check_url(self._installation.broker_url())
        return (
            "ok",
            f"It passed a message, {'your own' if self._settings.broker_url else 'embedded'}",
        )

    def _workers(self) -> Finding:
        now, wanted = self._vitals, self._settings.workers
        if now and now.has_worker:
            return "ok", f"At work. Unfinished jobs: {sum(now.jobs.values())}"
        if now and (waiting := sum(now.jobs.values())):
            start = "minutebook up" if wanted else "minutebook worker"
            state: State = "warning" if wanted else "failed"
            return state, f"None is running. Jobs that wait: {waiting}. Run `{start}`."
        if wanted:
            return "ok", f"{wanted} embedded, started when there is something to learn"
        if not self._reached:
            return _NEEDS_DATABASE
        return "warning", "None is running, so nothing will be learned. Run `minutebook worker`."

    def _agents(self) -> Finding:
        if self._vitals is None:
            return _NEEDS_SCHEMA
        if names := self._vitals.damaged:
            return "failed", (
                f"The last verification failed for {some(names)}. "
                f"`minutebook verify {names[0]}` says where."
            )
        if names := self._vitals.failing:
            return "warning", (
                f"Learning has lately failed for {some(names)}. "
                f"`minutebook log {names[0]} --type job.failed` says why."
            )
        return "ok", "No failed verification, and no recent failed job"

    def _webhooks(self) -> Finding:
        if self._vitals is None:
            return _NEEDS_SCHEMA
        if not (webhooks := self._vitals.webhooks):
            return "ok", "None. `minutebook webhooks add URL` makes one."
        if failing := [one for one in webhooks if one.failures]:
            return "warning", (
                f"Deliveries fail for webhook {some([str(one.id) for one in failing])}. "
                f"{failing[0].error} `minutebook webhooks list` says more."
            )
        if not self._vitals.has_worker:
            start = "minutebook up" if self._settings.workers else "minutebook worker"
            return "warning", f"No worker is running, so nothing is sent. Run `{start}`."
        return "ok", f"{len(webhooks)}, and none is failing"

    def _retention(self, connection: sa.Connection) -> Finding:
        if names := retention.paused(connection):
            return "warning", retention.how_to_resume(names)
        return "ok", "No setting is paused"

    def _sandbox(self) -> Finding:
        if self._settings.sandbox == "unsafe-none":
            return "warning", "Generated code runs unconfined. On Linux, unset MINUTEBOOK_SANDBOX."
        modules = {"probe": "def probe():\n    return 1\n"}
        try:
            with self._installation.sandbox.start(modules, "probe", Limits()) as process:
                process.call("probe")
        except SandboxError as error:
            return "failed", f"A trial failed: {error}. See docs/concepts/security.md."
        return "ok", "bubblewrap ran a trial"

    def _model(self) -> Finding:
        if self._settings.model == NO_MODEL:
            return "ok", "None, so nothing is learned from feedback. Set MINUTEBOOK_MODEL."
        name = check_model(self._settings.model)
        if not self._call_model or name.startswith("relay:"):
            return "ok", f"{name}, not called"
        try:
            request = Request("doctor", (Message("user", "Reply with one word."),))
            open_model(name, timeout=_CALL_SECONDS).complete(request)
        except ModelError as error:
            advice = "" if error.no_credit else " Check its name, key and address."
            return "failed", f"{str(error).rstrip('.')}.{advice}"
        return "ok", f"{name} answered"

    def _embedder(self) -> Finding:
        if not (embedder := open_embedder(self._settings.embedder, timeout=_CALL_SECONDS)):
            return "ok", "None: recall goes by words alone"
        try:
            (vector,) = embedder.embed(["doctor"])
        except MinutebookError as error:
            return "warning", f"{error} Until then, recall goes by words alone."
        return "ok", f"{embedder.name}, with {len(vector)} dimensions"

    def _signing_key(self) -> Finding:
        path = signing_keys.key_file(self._settings)
        if not (self._settings.signing_key or os.path.lexists(path)):
            return "ok", "None yet. The first checkpoint makes one."
        public = SigningKey.load(path).public
        return _exposure(path) or ("ok", str(public))

    def _sealing_key(self) -> Finding:
        if self._vitals is None:
            return _NEEDS_SCHEMA
        path = self._settings.sealing_key_file
        status = Keyring(self._installation.store.engine, path).check()
        if status.current is None:
            return "ok", f"None yet. The first secret in a decision is sealed with {path}."
        if status.missing:
            return "warning", (
                f"{path} lacks the earlier key {some(status.missing)}, so its secrets stay "
                "sealed. If you have a copy, append it to that file."
            )
        return _exposure(path) or ("ok", f"{status.current}, in {path}. No backup holds it.")

    def _telemetry(self) -> Finding:
        match self._installation.reaches_collector():
            case None:
                return "ok", "Off. OTEL_EXPORTER_OTLP_ENDPOINT turns it on."
            case True:
                return "ok", "The collector answers"
        return "warning", (
            "The collector does not answer, so spans and metrics are dropped. "
            "Check the OTEL_EXPORTER_OTLP_* variables: the protocol is OTLP over HTTP."
        )


def _query_vectors(connection: sa.Connection) -> None:
    try:
        connection.exec_driver_sql("SELECT '[1]'::halfvec <#> '[1]'::halfvec")
    except sa.exc.ProgrammingError as error:
        raise MinutebookError(
            f"A vector query failed. Grant this user and {ROLE} USAGE on pgvector's schema."
        ) from error


def _durability(connection: sa.Connection) -> Finding:
    for setting in ("fsync", "synchronous_commit", "full_page_writes"):
        if connection.scalar(sa.select(sa.func.current_setting(setting))) == "off":
            return "warning", f"{setting} is off, so a crash can lose events. Turn it on."
    return "ok", "A commit is on disk before it is acknowledged"


def _exposure(key: Path) -> Finding | None:
    if key.stat().st_mode & stat.S_IROTH:
        return "warning", f"Every user can read {key}. Run `chmod 600` on it."
    return None
