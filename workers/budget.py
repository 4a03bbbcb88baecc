"""Keeps learning's model calls within the job's cap and the agent's daily budget.

Before a call, the most that it can use is reserved under the agent's lock, so that calls made at
the same time cannot spend the same money. The call itself is made without the lock.
"""

import shlex
import time
from dataclasses import dataclass
from datetime import UTC, timedelta
from fractions import Fraction
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.types.learning import ModelCalled
from minutebook.projections import spending
from minutebook.projections.spending import NANODOLLARS, Usage
from minutebook.projections.store import Transaction
from minutebook.workers.models.estimates import Rates
from minutebook.workers.tables import NOW, jobs, reservations, spent_budgets
from minutebook.workers.work import Work

_POLL_SECONDS = 0.2


class BudgetError(MinutebookError):
    """A limit on spending leaves no room for a model call."""


class Estimate(NamedTuple):
    """What a call is expected to use."""

    prompt_tokens: int
    reply_tokens: int
    """The least room in which a reply is worth asking for."""
    rates: Rates

    def usage(self, reply_tokens: int) -> Usage:
        cost = self.rates.cost(self.prompt_tokens, reply_tokens)
        return Usage.of(self.prompt_tokens + reply_tokens, cost)


@dataclass(frozen=True, slots=True)
class Limit:
    """The most that the calls from position `since` on may use."""

    cost: float
    tokens: int
    since: int
    daily: bool = False

    def left(self, log: Log) -> Usage:
        allowed = Usage(self.tokens, round(Fraction(self.cost) * NANODOLLARS))
        return allowed - spending.usage_since(log, self.since)


class Reservation(NamedTuple):
    id: int
    reply_tokens: int
    """The longest reply that there is room for."""
    limit: Limit
    """The limit that leaves the least room."""


def daily_limit(log: Log, default_cost: float, default_tokens: int) -> Limit:
    """Return the agent's budget for the last 24 hours. The defaults fill in what is not set."""
    budget = spending.budget(log)
    return Limit(
        default_cost if budget.daily_cost is None else budget.daily_cost,
        default_tokens if budget.daily_tokens is None else budget.daily_tokens,
        spending.start_of_day(log),
        daily=True,
    )


def reserve(work: Work, cap: Limit, call: Estimate, seconds: float) -> Reservation:
    """Reserve room for a call that takes up to `seconds`, or raise `BudgetError`.

    If calls under way have reserved the room that it needs, wait to see what they leave.
    """
    while True:
        with work.reading() as memory:
            limits = daily_limit(memory.log, cap.cost, cap.tokens), cap
        with work.writing() as tx:
            spending.update_totals(tx)
            left = {limit: limit.left(tx.log) for limit in limits}
            tightest = min(limits, key=lambda limit: _reply_room(left[limit], call))
            reply = _reply_room(left[tightest], call)
            if reply < call.reply_tokens:
                refusal = refuse(tx.log, tightest, call)
                break
            held = _reserved(tx)
            if all(_reply_room(room - held, call) >= reply for room in left.values()):
                return Reservation(_insert(tx, work, call.usage(reply), seconds), reply, tightest)
        time.sleep(_POLL_SECONDS)
    raise refusal  # After the commit, which keeps the running totals.


def release(tx: Transaction, reservation: Reservation) -> None:
    """Give back a reservation, in the transaction that records what the call used."""
    tx.connection.execute(reservations.delete().where(reservations.c.id == reservation.id))
    spending.update_totals(tx)


def refuse(log: Log, limit: Limit, call: Estimate) -> BudgetError:
    """Return the error for a call that a limit has no room for. Note a daily budget as spent."""
    if limit.daily:
        note = insert(spent_budgets).values(agent=log.agent.id, time=NOW)
        log.connection.execute(
            note.on_conflict_do_update(index_elements=["agent"], set_={"time": NOW})
        )
    return _budget_error(log, limit, call)


def _budget_error(log: Log, limit: Limit, call: Estimate) -> BudgetError:
    """Say which limit has no room for a call, when it will have, and how to raise it."""
    lacking = call.usage(call.reply_tokens) - limit.left(log)
    if lacking.tokens > 0:
        amount, unit, value = f"{limit.tokens:,} tokens", "tokens", "N"
    else:
        amount, unit, value = f"${limit.cost:g}", "cost", "USD"
    flag = f"--max-{unit} or the setting max_{unit}"
    if not limit.daily:
        return BudgetError(
            f"The cap of {amount} for one run or lesson has no room for the next model call. "
            f"The next one starts afresh. Raise it with {flag}."
        )
    when = "The call needs more than the whole limit."
    if position := spending.position_reaching(log, limit.since, lacking):
        free = log.get(position, ModelCalled).time + spending.DAY + timedelta(minutes=1)
        when = f"There is room again at {free.astimezone(UTC):%Y-%m-%d %H:%M} UTC."
    command = f"`minutebook budget {shlex.quote(log.agent.name)} --daily-{unit} {value}`"
    is_set = getattr(spending.budget(log), f"daily_{unit}") is not None
    return BudgetError(
        f"Learning's daily limit of {amount} has no room for the next model call. {when} "
        f"Raise it with {command if is_set else f'{flag}, or with {command}'}."
    )


def _reply_room(left: Usage, call: Estimate) -> int:
    """Return how many tokens of reply fit in what is left after the prompt."""
    room = left - call.usage(0)
    if room.nanodollars <= 0:
        return 0
    tokens = min(room.tokens, call.rates.longest_reply)
    if price := Fraction(call.rates.output_price) * NANODOLLARS:
        tokens = min(tokens, room.nanodollars // price)
    return max(tokens, 0)


def _reserved(tx: Transaction) -> Usage:
    """Add up the agent's reservations, after dropping those whose worker has lost its job."""
    row = reservations.c
    leased = sa.exists().where(
        jobs.c.id == row.job, jobs.c.attempts == row.attempts, jobs.c.due > NOW
    )
    own = row.agent == tx.agent.id
    tx.connection.execute(reservations.delete().where(own, ~leased | (row.expires < NOW)))
    held = tx.connection.execute(sa.select(row.tokens, row.nanodollars).where(own))
    return sum((Usage(tokens, int(nanodollars)) for tokens, nanodollars in held), Usage())


def _insert(tx: Transaction, work: Work, usage: Usage, seconds: float) -> int:
    add = reservations.insert().values(
        agent=work.agent.id,
        job=work.job.id,
        attempts=work.job.attempts,
        expires=NOW + timedelta(seconds=min(seconds, spending.DAY.total_seconds()) + 60),
        tokens=usage.tokens,
        nanodollars=usage.nanodollars,
    )
    return int(tx.connection.execute(add.returning(reservations.c.id)).scalar_one())
