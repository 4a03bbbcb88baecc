"""How the whole installation is doing, for `doctor` and for alerts. No log is read through."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from minutebook.events.types.housekeeping import JobFailed
from minutebook.workers import handlers, jobs

RECENTLY = timedelta(minutes=15)

_FAILING = sa.text("""
    SELECT name FROM minutebook.agents JOIN minutebook.heads ON heads.agent = agents.id
    WHERE heads.time > now() - :recently AND now() - :recently < (
        SELECT time FROM minutebook.events WHERE agent = agents.id AND type = :type
        ORDER BY position DESC LIMIT 1
    )
    ORDER BY name
""").bindparams(recently=RECENTLY, type=JobFailed.type_name)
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
    database_bytes: int


def read(engine: sa.Engine) -> Vitals:
    with engine.connect() as connection:
        size = sa.select(sa.func.pg_database_size(sa.func.current_database()))
        return Vitals(
            has_worker=handlers.at_work(connection, handlers.ORDINARY),
            jobs={"held": 0, "ready": 0, "leased": 0} | dict(jobs.states(connection)),
            failing=list(connection.scalars(_FAILING)),
            damaged=list(connection.scalars(_DAMAGED)),
            database_bytes=connection.execute(size).scalar_one(),
        )
