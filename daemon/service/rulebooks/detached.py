"""Detached runs, which outlive their terminal: recording one, its progress, and stopping it.

The record holds what was asked. What has been done is read from the log, so a run that was cut off
at any point takes up exactly what remains. `daemon/experiments/rulebooks/` plays it.
"""

import os
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.dialects.postgresql import insert

from minutebook.daemon import tables
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.daemon.session import Session
from minutebook.events import agents, subjects
from minutebook.events.encoding import decode, encode
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.log import Log
from minutebook.events.storage.locks import Lock, is_held
from minutebook.events.storage.tables import events
from minutebook.events.types.acting import DecisionMade, EpisodeEnded

State: TypeAlias = Literal["running", "waiting", "finished", "stopped", "failed"]
"""A run is "waiting" while no process drives it. `serve` and `up` resume it."""


@dataclass(frozen=True, slots=True)
class StoredRequest:
    request: RunRequest
    """Without its subject, which is kept as a token so that erasure reaches it."""
    folder: str
    imports: list[str]
    """Where the command would have found the environment's module."""


_PLAN = TypeAdapter(StoredRequest)


@dataclass(frozen=True, slots=True)
class RunView:
    id: int
    agent: str
    state: State
    environment: str
    started: datetime
    episodes: int
    actions: int
    """The actions that it has taken so far."""
    error: str | None


@dataclass(frozen=True, slots=True)
class Runs:
    runs: list[RunView]


def start(session: Session, agent: str, request: RunRequest) -> RunView:
    """Record a run, and start the process that plays it."""
    found = session.store.find(agent)
    imports = [str(Path(one).resolve()) for one in os.getenv("PYTHONPATH", "").split(os.pathsep)]
    plan = StoredRequest(replace(request, subject=None), str(Path.cwd()), imports)
    with session.store.writing(found, session.actor) as tx:
        subject = request.subject and subjects.token(tx.connection, found.family, request.subject)
        add = insert(tables.runs).values(
            agent=found.id,
            actor=session.actor,
            time=sa.func.now(),
            since=tx.log.size() + 1,
            plan=encode(_PLAN.dump_python(plan)).decode(),
            subject=subject,
            state="active",
            false_starts=0,
        )
        row = tx.connection.execute(add.on_conflict_do_nothing().returning(tables.runs)).first()
        if row is None:
            raise MinutebookError(
                f"Agent {agent!r} has a detached run. Wait for it, or `minutebook stop` it."
            )
        view = _view(tx.connection, row)
    session.facilities.drive(view.id)
    return replace(view, state="running")


def runs(session: Session, agent: str) -> Runs:
    """An agent's detached runs, oldest first."""
    return _listed(session, tables.runs.c.agent == session.store.find(agent).id)


def every(session: Session) -> Runs:
    return _listed(session, sa.true())


def stop(session: Session, agent: str) -> RunView:
    """End an agent's detached run permanently. On another host, it stops at its next action."""
    active = (tables.runs.c.agent == session.store.find(agent).id) & is_active()
    with session.store.transaction() as connection:
        stopped = tables.runs.update().where(active).values(state="stopped")
        row = connection.execute(stopped.returning(tables.runs)).first()
    if row is None:
        raise NotFoundError(f"Agent {agent!r} has no detached run. `minutebook runs` lists them.")
    session.facilities.halt(row.id)
    with session.store.engine.connect() as connection:
        return _view(connection, row)


def resume_all(session: Session) -> None:
    """Start a driver for each run that has none."""
    with session.store.engine.connect() as connection:
        active = connection.scalars(sa.select(tables.runs.c.id).where(is_active())).all()
        undriven = [run for run in active if not is_held(connection, Lock.RUN, run)]
    for run in sorted(undriven):
        session.facilities.drive(run)


def is_active() -> sa.ColumnElement[bool]:
    return tables.runs.c.state == "active"


def plan_of(row: sa.Row[Any]) -> StoredRequest:
    return _PLAN.validate_python(decode(row.plan))


def actor_of(row: sa.Row[Any]) -> str:
    """Return the actor of a run's events, which distinguishes them from other runs'."""
    return f"{row.actor} (run {row.id})"


def progress(log: Log, row: sa.Row[Any]) -> tuple[int, int]:
    """Count the episodes that a run has finished, and the actions that it has taken."""
    episode, action = EpisodeEnded.type_name, DecisionMade.type_name
    query = (
        sa.select(events.c.type, sa.func.count())
        .where(log.owns_row(events), events.c.position >= row.since)
        .where(events.c.type.in_([episode, action]), events.c.actor == actor_of(row))
        .group_by(events.c.type)
    )
    counts = dict(log.connection.execute(query).all())
    return counts.get(episode, 0), counts.get(action, 0)


def _listed(session: Session, condition: sa.ColumnElement[bool]) -> Runs:
    query = tables.runs.select().where(condition).order_by(tables.runs.c.id)
    with session.store.engine.connect() as connection:
        return Runs([_view(connection, row) for row in connection.execute(query).all()])


def _view(connection: sa.Connection, row: sa.Row[Any]) -> RunView:
    agent, state = agents.by_id(connection, row.agent), row.state
    if state == "active":
        state = "running" if is_held(connection, Lock.RUN, row.id) else "waiting"
    episodes, actions = progress(Log(connection, agent), row)
    environment = plan_of(row).request.environment
    return RunView(row.id, agent.name, state, environment, row.time, episodes, actions, row.error)
