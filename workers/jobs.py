"""Jobs. Postgres owns them; Celery only carries their ids, so losing the broker loses nothing.

    held ──▶ ready ──▶ leased ──▶ gone, with its result appended
               ▲──────────┘ the lease ran out

In each of an agent's lanes, one chain of jobs runs at a time, and one more is held behind it.
An agent's ready jobs stand in a line, and only the first is published; leasing it publishes the
next. So agents take turns in the broker's queue, however many jobs each has, and no worker idles.
Jobs are added and closed under the agent's lock. A payload holds positions and never text.
Lease, renew and sweep on an autocommitting connection, so that a stalled worker locks no job.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

import sqlalchemy as sa
from opentelemetry import propagate
from pydantic import BaseModel

from minutebook.events.encoding import Json
from minutebook.projections.store import Transaction
from minutebook.workers.tables import NOW, jobs

_REPUBLISH_AFTER = timedelta(seconds=3)
_SERVER = sa.func.pg_postmaster_start_time()
_FOR_HANDLERS = jobs.c.stage.contains("@")
"""Jobs for workers with handlers. They have their own line, since other workers take them."""


class Publisher(Protocol):
    def publish(self, stage: str, job_id: int) -> None:
        """Tell the workers of a job, if the broker can be reached. The sweeper covers the rest."""
        ...


class LeaseLostError(Exception):
    """The job has gone to another worker, so this one's result must not be written."""


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    agent: int
    lane: str
    stage: str
    cause: int
    payload: Json
    trace: dict[str, str]
    attempts: int
    """Counts leases, so it also tells this lease from any later one."""
    server: datetime
    """When the Postgres that gave the lease had started. One that takes over from it may lack the
    lease, and the events that the worker has read, so the lease does not hold there."""


def request(
    tx: Transaction, publisher: Publisher, lane: str, stage: str, cause: int, payload: BaseModel
) -> None:
    """Start a chain of jobs, or join one that has not started yet."""
    in_lane = (jobs.c.agent == tx.agent.id) & (jobs.c.lane == lane)
    # The update locks the row, so no worker leases it before it can see what we have appended.
    joined = tx.connection.execute(
        jobs.update()
        .where(in_lane, jobs.c.joinable, jobs.c.state != "leased")
        .values(payload=payload.model_dump(mode="json"))
    )
    if not joined.rowcount:
        busy = tx.connection.scalar(sa.select(sa.exists().where(in_lane)))
        _insert(tx, None if busy else publisher, lane, stage, cause, payload, joinable=True)


def follow(
    tx: Transaction, publisher: Publisher, lane: str, stage: str, cause: int, payload: BaseModel
) -> None:
    """Add the next job of a chain, in the transaction that closes the last."""
    _insert(tx, publisher, lane, stage, cause, payload, joinable=False)


def lease(connection: sa.Connection, job_id: int, duration: timedelta) -> Job | None:
    """Take a job, unless it is finished or another worker has it."""
    row = connection.execute(
        jobs.update()
        .where(jobs.c.id == job_id, jobs.c.state == "ready")
        .values(state="leased", attempts=jobs.c.attempts + 1, due=NOW + duration)
        .returning(*(jobs.c.get(name, _SERVER) for name in Job.__slots__))
    ).one_or_none()
    return Job(*row) if row else None


def first_in_line(connection: sa.Connection, leased: Job) -> tuple[str, int] | None:
    """The stage and id of the job to publish, now that this one has left the line."""
    row = connection.execute(_line(leased.agent, leased.stage).limit(1)).first()
    return (row.stage, row.id) if row else None


def renew(connection: sa.Connection, job: Job, duration: timedelta) -> None:
    """Have the lease end `duration` from now."""
    connection.execute(jobs.update().where(_leased(job)).values(due=NOW + duration))


def close(tx: Transaction, job: Job) -> None:
    """Delete a finished job, or raise `LeaseLostError` if its lease no longer holds."""
    if not tx.connection.execute(jobs.delete().where(_leased(job))).rowcount:
        raise LeaseLostError


def release_held(tx: Transaction, publisher: Publisher, lane: str) -> None:
    """Let the held job start, if the chain ahead of it has ended."""
    in_lane = (jobs.c.agent == tx.agent.id) & (jobs.c.lane == lane)
    waiting = tx.connection.execute(sa.select(jobs).where(in_lane).order_by(jobs.c.id)).all()
    if waiting and all(row.state == "held" for row in waiting):
        first = waiting[0]
        tx.connection.execute(
            jobs.update()
            .where(jobs.c.id == first.id)
            .values(state="ready", due=NOW + _REPUBLISH_AFTER)
        )
        _join_line(tx, publisher, first.stage, first.id)


def sweep(connection: sa.Connection, lease: timedelta) -> list[tuple[str, int]]:
    """End the leases that have run out. Return the stages and ids of the jobs to publish again."""
    latest = NOW + max(lease, _REPUBLISH_AFTER)
    # Only a clock that has since been set back can have given a later time.
    connection.execute(_free(jobs.c.due > latest).values(due=latest))
    connection.execute(_overdue(jobs.c.state == "leased").values(state="ready"))
    rows = connection.execute(
        _overdue((jobs.c.state == "ready") & jobs.c.id.in_(_firsts()))
        .values(due=NOW + _REPUBLISH_AFTER)
        .returning(jobs.c.stage, jobs.c.id)
    )
    return [(row.stage, row.id) for row in rows]


def lines(connection: sa.Connection) -> int:
    """How many lines have a job in them, which is how many messages the broker should hold."""
    count = sa.select(sa.func.count()).select_from(_firsts().subquery())
    return connection.execute(count).scalar_one()


def states(
    connection: sa.Connection, agent: int | None = None, lane: str | None = None
) -> Counter[str]:
    """How many unfinished jobs are in each state."""
    query = sa.select(jobs.c.state)
    if agent is not None:
        query = query.where(jobs.c.agent == agent)
    if lane is not None:
        query = query.where(jobs.c.lane == lane)
    return Counter(connection.scalars(query))


def _leased(job: Job) -> sa.ColumnElement[bool]:
    same = (jobs.c.id == job.id) & (jobs.c.state == "leased") & (jobs.c.attempts == job.attempts)
    return same & (sa.literal(job.server) == _SERVER)


def _overdue(condition: sa.ColumnElement[bool]) -> sa.Update:
    return _free(condition & (jobs.c.due < NOW))


def _free(condition: sa.ColumnElement[bool]) -> sa.Update:
    """An update of the jobs that meet a condition, and that nobody has locked."""
    found = sa.select(jobs.c.id).where(condition)
    return jobs.update().where(jobs.c.id.in_(found.with_for_update(skip_locked=True)))


def _firsts() -> sa.Select[int]:
    """Select the id of the first job in each line."""
    ready = sa.select(sa.func.min(jobs.c.id)).where(jobs.c.state == "ready").correlate(None)
    return ready.group_by(jobs.c.agent, _FOR_HANDLERS)


def _line(agent: int, stage: str) -> sa.Select[str, int]:
    same_workers = _FOR_HANDLERS if "@" in stage else ~_FOR_HANDLERS
    return (
        sa.select(jobs.c.stage, jobs.c.id)
        .where(jobs.c.agent == agent, jobs.c.state == "ready", same_workers)
        .order_by(jobs.c.id)
    )


def _join_line(tx: Transaction, publisher: Publisher, stage: str, job_id: int) -> None:
    ahead = _line(tx.agent.id, stage).where(jobs.c.id != job_id).limit(1)
    # With the lock, whoever leases the job ahead waits for our commit, and so finds this one.
    if tx.connection.execute(ahead.with_for_update(read=True)).first() is None:
        tx.after_commit.append(lambda: publisher.publish(stage, job_id))


def _insert(
    tx: Transaction,
    publisher: Publisher | None,
    lane: str,
    stage: str,
    cause: int,
    payload: BaseModel,
    *,
    joinable: bool,
) -> None:
    """Add a job. With no publisher, it is held until the chain ahead of it ends."""
    trace: dict[str, str] = {}
    propagate.inject(trace)
    job_id = tx.connection.execute(
        jobs.insert()
        .values(agent=tx.agent.id, lane=lane, stage=stage, cause=cause, trace=trace)
        .values(payload=payload.model_dump(mode="json"), joinable=joinable, attempts=0)
        .values(state="held" if publisher is None else "ready", due=NOW + _REPUBLISH_AFTER)
        .returning(jobs.c.id)
    ).scalar_one()
    if publisher is not None:
        _join_line(tx, publisher, stage, job_id)
