"""The process behind a detached run. It plays what remains, and records how the run ended."""

import logging
import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from minutebook.daemon import stopping
from minutebook.daemon.acting.lock import driving
from minutebook.daemon.experiments.rulebooks import running
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.daemon.session import Session
from minutebook.daemon.tables import runs
from minutebook.events import agents
from minutebook.events.errors import BrokerError, DatabaseError, ErasedError, MinutebookError
from minutebook.events.log import Log
from minutebook.events.redaction import redact
from minutebook.events.storage import tables
from minutebook.events.storage.locks import Lock

MAX_FALSE_STARTS = 5
"""How many starts in a row may end before any action. After that, the run has failed."""

_CHECK_SECONDS = 0.5

_logger = logging.getLogger(__name__)


class _StoppedError(Exception):
    pass


def detach(session: Session, agent: str, request: RunRequest) -> detached.RunView:
    """Validate a request with a run of no episodes, then start it in its own process."""
    if not request.frozen:
        model = request.learning.model_name(session.facilities.settings)
        request = replace(request, learning=replace(request.learning, model=model))
    running.run(session, agent, replace(request, episodes=0))
    return detached.start(session, agent, request)


def drive(session: Session, run: int) -> None:
    """Play a detached run. Return at once if another process has it, or if it has ended."""
    engine = session.store.engine.execution_options(isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        try:
            if connection.scalar(sa.select(sa.func.pg_try_advisory_lock(Lock.RUN.value, run))):
                _Driver(session, connection, run).drive()
        finally:
            connection.invalidate()


class _Driver:
    def __init__(self, session: Session, connection: sa.Connection, run: int) -> None:
        self._session, self._connection, self._run = session, connection, run
        self._checked = -_CHECK_SECONDS

    def drive(self) -> None:
        row = self._update(false_starts=runs.c.false_starts + 1)
        if row is None:
            return
        try:
            self._play(row)
        except _StoppedError:
            return
        except DatabaseError:
            raise  # The run stays active, and is taken up when the database is back.
        except BrokerError:
            self._update(false_starts=runs.c.false_starts - 1)  # It is no fault of the run's.
            raise
        except MinutebookError as error:
            _logger.error("%s", redact(str(error)))
            # An environment's error can quote its state, and erasure does not reach this row.
            cause = "Its log has the cause." if row.subject else ascii(redact(str(error)))[1:-1]
            self._update(state="failed", error=cause)
        else:
            self._update(state="finished")

    def _play(self, row: sa.Row[Any]) -> None:
        if row.false_starts > MAX_FALSE_STARTS:
            raise MinutebookError(f"It died {MAX_FALSE_STARTS} times before acting. See its log.")
        agent, plan = agents.by_id(self._connection, row.agent), detached.plan_of(row)
        with suppress(OSError):  # Another host may have the module installed, and no such folder.
            os.chdir(plan.folder)
        sys.path[:0] = plan.imports
        self._wait_for_lock(agent)
        request = self._remaining(Log(self._connection, agent), row, plan.request)
        session = replace(self._session, actor=detached.actor_of(row))
        report = running.run(
            session, agent.name, request, lambda *_: self._check(), caps_since=row.since
        )
        for warning in report.warnings:
            _logger.warning("%s", warning)
        if report.stopped:
            raise _StoppedError

    def _wait_for_lock(self, agent: agents.Agent) -> None:
        """Wait for the agent's lock, since someone may have started another run meanwhile."""
        while self._update(state="active"):
            try:
                with driving(self._session.store, agent):
                    return
            except DatabaseError:
                raise
            except MinutebookError:
                continue
        raise _StoppedError

    def _remaining(self, log: Log, row: sa.Row[Any], asked: RunRequest) -> RunRequest:
        """Return what is left to play. An interrupted episode restarts; its actions count."""
        episodes, actions = detached.progress(log, row)
        wanted = asked.episode_limit
        return replace(
            asked,
            episodes=None if wanted is None else max(0, wanted - episodes),
            max_actions=None if asked.max_actions is None else max(0, asked.max_actions - actions),
            seed=asked.seed + episodes,
            subject=self._subject(log.agent, row.subject) if row.subject else None,
        )

    def _subject(self, agent: agents.Agent, token: bytes) -> str:
        subjects = tables.subjects.c
        query = sa.select(subjects.name).where(
            subjects.family == agent.family, subjects.token == token
        )
        if (name := self._connection.scalar(query)) is None:
            raise ErasedError("The run's subject has been erased.")
        return str(name)

    def _check(self) -> None:
        """Called after each action. Reset the count of false starts, and raise if stopped."""
        if stopping.requested():
            raise _StoppedError
        if time.monotonic() > self._checked + _CHECK_SECONDS:
            if self._update(false_starts=0) is None:
                raise _StoppedError
            self._checked = time.monotonic()

    def _update(self, **values: object) -> sa.Row[Any] | None:
        """Return the run's row, or None if it is no longer active."""
        update = runs.update().where(runs.c.id == self._run, detached.is_active())
        return self._connection.execute(update.values(**values).returning(runs)).first()
