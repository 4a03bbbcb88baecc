"""What an agent has spent on models."""

from dataclasses import dataclass

import sqlalchemy as sa

from minutebook.events.log import Log
from minutebook.events.types.learning import ModelCalled
from minutebook.projections import tables


@dataclass(frozen=True, slots=True)
class Spending:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    """US dollars, for the calls whose model has a known price."""


def spent(log: Log) -> Spending:
    """On learning, and on handlers' own model calls."""
    query = sa.select(tables.spending).where(tables.spending.c.agent == log.agent.id)
    if (row := log.connection.execute(query).first()) is None:
        return Spending()
    return Spending(row.calls, row.input_tokens, row.output_tokens, float(row.nanodollars) / 1e9)


def spent_since(log: Log, first: int) -> Spending:
    """On learning alone, from a position on."""
    calls = [record.event for record in log.scan(ModelCalled, first=first, facts_only=True)]
    return Spending(
        calls=len(calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        cost=sum((call.cost or 0 for call in calls), 0.0),
    )
