"""Runs retention on the workers. An erasure is for good, so a run in doubt erases nothing."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel

from minutebook.daemon.service.control import erasure, retention
from minutebook.daemon.service.integrity import checkpointing
from minutebook.daemon.session import Facilities, Session
from minutebook.daemon.tables import retention_runs
from minutebook.events import agents
from minutebook.events.errors import CheckFailedError
from minutebook.events.log import Log
from minutebook.events.storage.statements import autocommitting
from minutebook.events.types.control import RetentionSet
from minutebook.projections.store import Store
from minutebook.workers import jobs
from minutebook.workers.jobs import Publisher
from minutebook.workers.work import ACTOR, Work

STAGE = "retention"

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_runs = retention_runs.c
# Only a clock that has since been set back can have put a run more than a day ahead.
_IS_DUE = ~_runs.due.between(sa.func.now(), sa.func.now() + 2 * _DAY)
_ON_TIME = _runs.due > sa.func.now() - 7 * _DAY
"""A run that is later may be due only because the clock has jumped ahead, so it is paused."""


class _NoPayload(BaseModel):
    pass


def start_due(store: Store, publisher: Publisher) -> None:
    """Queue a job for each agent whose run is due. Any number of workers may call it at once."""
    with store.engine.connect() as connection:
        ids = connection.scalars(sa.select(_runs.agent).where(_IS_DUE)).all()
        due = [agents.by_id(connection, one) for one in ids]
    for agent in due:
        with store.writing(agent, ACTOR) as tx:
            setting = tx.log.latest(RetentionSet)
            assert setting is not None, "only a setting schedules a run"
            interval = min(max(timedelta(seconds=setting.event.seconds or 0) / 24, _HOUR), _DAY)
            next_run = sa.case((_ON_TIME, sa.func.now() + interval), else_=None)
            claim = retention_runs.update().where(_runs.agent == agent.id, _IS_DUE)
            if tx.connection.scalar(claim.values(due=next_run).returning(_runs.due)):
                jobs.request(tx, publisher, STAGE, STAGE, setting.position, _NoPayload())


def run(facilities: Facilities, work: Work) -> None:
    """The job. It does nothing if its setting was changed or paused while it waited."""
    session = Session(work.worker.store, ACTOR, facilities)
    if cutoff := _cutoff(work):
        try:
            _erase(session, work, cutoff)
        except Exception:
            _record(work, "failed")
            raise
    with work.finishing():
        pass


def _cutoff(work: Work) -> datetime | None:
    """Return the time before which text goes, by the earlier of Postgres's clock and ours."""
    scheduled = sa.select(sa.func.now()).where(_runs.agent == work.agent.id, _ON_TIME)
    with work.reading() as memory:
        setting, now = memory.log.latest(RetentionSet), memory.connection.scalar(scheduled)
    if now and setting and setting.position == work.job.cause and setting.event.seconds:
        return min(now, datetime.now(UTC)) - timedelta(seconds=setting.event.seconds)
    return None


def _erase(session: Session, work: Work, cutoff: datetime) -> None:
    if retention.retention(session, work.agent.name).blocked:
        _record(work, "held")
        return
    _require_nothing_lost(session, work.agent)
    receipt = erasure.erase_before(session, work.agent.name, cutoff, erasure.EraseOptions())
    _record(work, "done", receipt.bodies)


def _require_nothing_lost(session: Session, agent: agents.Agent) -> None:
    """Raise if the family has lost events, as in a failover. A hold may have been among them."""
    with autocommitting(session.store.engine) as connection:
        kept = checkpointing.open_store(connection, session.facilities.settings.home)
        logs = (Log(connection, one) for one in agents.list_agents(connection, agent.family))
        if broken := checkpointing.advance(kept, logs):
            name = broken[0].agent.name
            raise CheckFailedError(
                f"Retention erased nothing, because the log of {name} does not extend its "
                f"checkpoint. Run `minutebook verify {name}`."
            )


def _record(work: Work, outcome: retention.Outcome, bodies: int = 0) -> None:
    update = retention_runs.update().where(_runs.agent == work.agent.id)
    with work.worker.store.engine.begin() as connection:
        connection.execute(update.values(time=sa.func.now(), outcome=outcome, bodies=bodies))
