"""The retention setting: the age at which `retention_job` erases text on a schedule.

An erasure covers a whole family of forks, so a family has one setting, in the log of its first
agent. The copy that a fork inherits counts for nothing: it would go on erasing the parent's text
after the parent's setting had changed.

A setting with no next run is paused. It erases nothing until an operator sets it again.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.daemon.service.control import holds
from minutebook.daemon.session import Session
from minutebook.daemon.tables import retention_runs
from minutebook.events import agents
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.types.control import RetentionSet
from minutebook.projections.store import Transaction

OFF = "off"

Outcome: TypeAlias = Literal["done", "held", "failed"]
"""A run is "held" by a legal hold on everything. If it failed, a `job.failed` event says why."""

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_LONGEST = 36_500 * _DAY
_FIRST_RUN_AFTER = _HOUR
"""Time to correct a slip, such as 9d for 90d."""
_runs = retention_runs.c


@dataclass(frozen=True, slots=True)
class RetentionRun:
    time: datetime
    outcome: Outcome
    bodies: int
    """How many events lost their text."""


@dataclass(frozen=True, slots=True)
class Retention:
    age: str | None
    """Such as "90d". None while retention is off."""
    set_on: str
    """The first agent of the family, whose setting covers all of it."""
    next_run: datetime | None
    last_run: RetentionRun | None
    held_subjects: int
    """How many subjects it passes over, because of legal holds."""
    blocked: bool
    """Whether a legal hold on everything stops it."""
    paused: bool
    """Whether it waits to be set again, as after a restore."""


def parse_age(text: str) -> timedelta:
    if not (found := re.fullmatch(r"([0-9]{1,5})([smhdw])", text.strip().lower())):
        raise MinutebookError(f"{text!r} is not an age. Write 90d, 12h or 6w.")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def retention(session: Session, agent: str) -> Retention:
    """Return the setting that covers an agent, and how its last run went."""
    with session.reading(agent) as memory:
        first = _first_of_family(memory.log)
        age = _age(first)
        query = sa.select(retention_runs).where(_runs.agent == first.agent.id)
        row = memory.connection.execute(query).first()
    held = {hold.subject for hold in holds.listed(session, agent).holds}
    return Retention(
        age=_format_age(age) if age else None,
        set_on=first.agent.name,
        next_run=row.due if row else None,
        last_run=RetentionRun(row.time, row.outcome, row.bodies) if row and row.time else None,
        held_subjects=len(held - {None}),
        blocked=None in held,
        paused=bool(age) and not (row and row.due),
    )


def set_retention(session: Session, agent: str, age: str, reason: str = "") -> Retention:
    """Have the workers erase all that is older than `age`, such as "90d". "off" ends that."""
    seconds = None if age.strip().lower() == OFF else int(_checked_age(age).total_seconds())
    with session.reading(agent) as memory:
        first = _first_of_family(memory.log).agent.name
    if first != agent:
        raise MinutebookError(
            f"Agent {agent!r} shares its history with {first!r}, and erasure covers both. "
            f"Set retention on {first!r}."
        )
    if seconds:
        session.facilities.revive()
    with session.writing(agent) as tx:
        tx.append(RetentionSet(seconds=seconds, reason=reason))
        due = sa.func.now() + _FIRST_RUN_AFTER if seconds else None
        add = insert(retention_runs).values(agent=tx.agent.id, due=due)
        tx.connection.execute(
            add.on_conflict_do_update(index_elements=["agent"], set_={"due": due})
        )
    return retention(session, agent)


def end_on_import(tx: Transaction) -> None:
    """Turn off an imported agent's setting, since nobody here has asked for an erasure."""
    if _age(tx.log):
        tx.append(RetentionSet(seconds=None, reason="It was set in another installation."))


def pause(session: Session, agent: str | None = None) -> None:
    """Pause the setting that covers an agent, or every setting."""
    update = retention_runs.update().values(due=None)
    if agent is not None:
        with session.reading(agent) as memory:
            update = update.where(_runs.agent == _first_of_family(memory.log).agent.id)
    with session.store.engine.begin() as connection:
        connection.execute(update)


def paused(connection: sa.Connection) -> list[str]:
    """Return the agents whose setting is paused."""
    unscheduled = connection.scalars(sa.select(_runs.agent).where(_runs.due.is_(None))).all()
    logs = (Log(connection, agents.by_id(connection, one)) for one in unscheduled)
    return sorted(log.agent.name for log in logs if _age(log))


def how_to_resume(names: list[str]) -> str:
    return (
        f"Retention is paused for {', '.join(names)}. Check the clock and the legal holds, "
        f"and then set it again: `minutebook retention {names[0]} AGE`."
    )


def _first_of_family(log: Log) -> Log:
    return Log(log.connection, agents.list_agents(log.connection, log.agent.family)[0])


def _age(log: Log) -> timedelta | None:
    setting = log.latest(RetentionSet)
    return timedelta(seconds=setting.event.seconds) if setting and setting.event.seconds else None


def _checked_age(text: str) -> timedelta:
    age = parse_age(text)
    if text.strip().lower().endswith(("s", "m")):
        raise MinutebookError(
            f"{text!r} is in seconds or minutes. For months write days, such as 180d for six."
        )
    if not _DAY <= age <= _LONGEST:
        raise MinutebookError(
            f"Retention takes an age from 1d to {_LONGEST.days}d, or `{OFF}`, and not {text!r}. "
            "To erase newer text once, use `minutebook erase --older-than`."
        )
    return age


def _format_age(age: timedelta) -> str:
    return f"{age // _HOUR}h" if age % _DAY else f"{age.days}d"
