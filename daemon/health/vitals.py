"""How the whole installation is doing, for `doctor` and for alerts. No log is read through."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from minutebook.daemon.service import conditions
from minutebook.daemon.service.control import retention
from minutebook.daemon.service.webhooks import managing
from minutebook.events.types.handling import AlertRaised
from minutebook.events.types.housekeeping import JobFailed
from minutebook.workers import handlers, jobs
from minutebook.workers.tables import spent_budgets

RECENTLY = timedelta(minutes=15)
_HOUR = timedelta(hours=1)

_WITH_RECENT = sa.text("""
    SELECT name FROM minutebook.agents JOIN minutebook.heads ON heads.agent = agents.id
    WHERE heads.time > now() - :recently AND now() - :recently < (
        SELECT time FROM minutebook.events WHERE agent = agents.id AND type = :type
        ORDER BY position DESC LIMIT 1
    )
    ORDER BY name
""")
_FAILING = _WITH_RECENT.bindparams(recently=RECENTLY, type=JobFailed.type_name)
_ALERTED = _WITH_RECENT.bindparams(recently=_HOUR, type=AlertRaised.type_name)
_OUT_OF_BUDGET = sa.select(sa.func.count()).where(spent_budgets.c.time > sa.func.now() - _HOUR)
_WAITING = sa.text(f"""
    SELECT count(*) FROM minutebook.agents, LATERAL (
        SELECT FROM minutebook.events AS deferral
        WHERE agent = agents.id AND {conditions.STILL_WAITING} OFFSET 0
    ) AS waiting
""")
_UNSETTLED = sa.text(f"SELECT count(*) FROM ({conditions.UNSETTLED_EFFECTS}) AS effects")
_DAMAGED = sa.text("""
    SELECT name FROM minutebook.agents JOIN minutebook.verifications ON agent = id
    WHERE NOT ok ORDER BY name
""")


@dataclass(frozen=True, slots=True)
class Vitals:
    has_worker: bool
    jobs: dict[str, int]
    """Unfinished jobs, by state."""
    failing: list[str]
    """The agents for which a job has failed `RECENTLY`."""
    damaged: list[str]
    """The agents whose last `verify` said no."""
    alerted: list[str]
    """The agents for which an alert was raised in the last hour."""
    out_of_budget: int
    """How many agents' daily budgets refused a model call in the last hour."""
    waiting_proposals: int
    unsettled_effects: int
    paused_retention: list[str]
    """The agents whose retention waits to be set again."""
    webhooks: list[managing.Webhook]
    database_bytes: int


def read(engine: sa.Engine) -> Vitals:
    with engine.connect() as connection:
        size = sa.select(sa.func.pg_database_size(sa.func.current_database()))
        return Vitals(
            has_worker=handlers.has_worker(connection, handlers.ORDINARY),
            jobs={"held": 0, "ready": 0, "leased": 0} | dict(jobs.states(connection)),
            failing=list(connection.scalars(_FAILING)),
            damaged=list(connection.scalars(_DAMAGED)),
            alerted=list(connection.scalars(_ALERTED)),
            out_of_budget=connection.execute(_OUT_OF_BUDGET).scalar_one(),
            waiting_proposals=connection.execute(_WAITING).scalar_one(),
            unsettled_effects=connection.execute(_UNSETTLED).scalar_one(),
            paused_retention=retention.paused(connection),
            webhooks=managing.read(connection),
            database_bytes=connection.execute(size).scalar_one(),
        )
