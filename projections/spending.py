"""What an agent has spent on models."""

from dataclasses import asdict, dataclass
from datetime import timedelta

import sqlalchemy as sa

from minutebook.events import clock
from minutebook.events.agents import END
from minutebook.events.log import Log
from minutebook.events.types.control import BudgetSet
from minutebook.events.types.learning import ModelCalled
from minutebook.events.types.schemas import EpisodeGraded
from minutebook.projections import tables
from minutebook.projections.store import Transaction
from minutebook.projections.tables import usage_totals

DAY = timedelta(hours=24)
NANODOLLARS = 10**9
"""Nanodollars in a dollar. Costs are summed as whole numbers, so that sums are exact."""


@dataclass(frozen=True, slots=True)
class Usage:
    """What some model calls count against a limit."""

    tokens: int = 0
    nanodollars: int = 0
    """For the calls whose price is known."""
    unpriced: int = 0
    """How many calls used tokens at an unknown price."""

    @classmethod
    def of(cls, tokens: int, cost: float | None) -> "Usage":
        return cls(tokens, round((cost or 0) * NANODOLLARS), int(tokens > 0 and not cost))

    @classmethod
    def of_call(cls, call: ModelCalled | EpisodeGraded) -> "Usage":
        return cls.of(call.input_tokens + call.output_tokens, call.cost)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.tokens + other.tokens,
            self.nanodollars + other.nanodollars,
            self.unpriced + other.unpriced,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(-other.tokens, -other.nanodollars, -other.unpriced)

    @property
    def known_cost(self) -> float:
        return self.nanodollars / NANODOLLARS

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.known_cost


@dataclass(frozen=True, slots=True)
class Spending:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """US dollars, or None if a model's price is unknown."""


def spent(log: Log) -> Spending:
    """Return all that was spent, on learning and on handlers' own model calls."""
    query = sa.select(tables.spending).where(tables.spending.c.agent == log.agent.id)
    if (row := log.connection.execute(query).first()) is None:
        return Spending()
    usage = Usage.of(row.input_tokens + row.output_tokens, int(row.nanodollars) / NANODOLLARS)
    cost = None if _total(log).unpriced else usage.cost
    return Spending(row.calls, row.input_tokens, row.output_tokens, cost)


def spent_since(log: Log, first: int) -> Spending:
    """Return what learning spent from a position on, reading each call."""
    calls = [record.event for record in log.scan(ModelCalled, first=first, facts_only=True)]
    unpriced = any(Usage.of_call(call).unpriced for call in calls)
    return Spending(
        calls=len(calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        cost=None if unpriced else sum((call.cost or 0 for call in calls), 0.0),
    )


def usage_since(log: Log, first: int) -> Usage:
    """Return what learning used from a position on, as the difference of two running totals."""
    before = _total(log, first - 1)
    return _total(log) - before


def start_of_day(log: Log) -> int:
    """Return the first position of the last 24 hours."""
    return log.position_at(clock.now(log.connection) - DAY) + 1


def budget(log: Log) -> BudgetSet:
    """Return the daily limits that an operator has set."""
    latest = log.latest(BudgetSet)
    return latest.event if latest else BudgetSet()


def update_totals(tx: Transaction) -> None:
    """Store a running total for each call that has none, such as those that a fork inherits."""
    position, total = _stored_total(tx.log, END)
    rows = []
    for record in tx.log.scan(ModelCalled, first=position + 1, facts_only=True):
        total += Usage.of_call(record.event)
        rows.append({"agent": tx.agent.id, "position": record.position, **asdict(total)})
    if rows:
        tx.connection.execute(usage_totals.insert(), rows)


def position_reaching(log: Log, first: int, usage: Usage) -> int | None:
    """Return the position of the call with which the calls from `first` on add up to `usage`."""
    goal, totals = _total(log, first - 1) + usage, usage_totals.c
    query = sa.select(sa.func.min(totals.position)).where(
        totals.agent == log.agent.id,
        totals.position >= first,
        totals.tokens >= goal.tokens,
        totals.nanodollars >= goal.nanodollars,
    )
    position: int | None = log.connection.scalar(query)
    return position


def _total(log: Log, last: int = END) -> Usage:
    position, total = _stored_total(log, last)
    later = log.scan(ModelCalled, first=position + 1, last=last, facts_only=True)
    return sum((Usage.of_call(record.event) for record in later), total)


def _stored_total(log: Log, last: int) -> tuple[int, Usage]:
    """Return the latest running total up to position `last`, and its own position."""
    totals = usage_totals.c
    query = sa.select(usage_totals).where(totals.agent == log.agent.id, totals.position <= last)
    if row := log.connection.execute(query.order_by(totals.position.desc()).limit(1)).first():
        return row.position, Usage(row.tokens, int(row.nanodollars), row.unpriced)
    return 0, Usage()
