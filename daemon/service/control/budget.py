"""Setting and reading what an agent's learning may spend in any 24 hours."""

import math
from dataclasses import dataclass

from minutebook.daemon.service.control.settings import BUDGET, require_unchanged
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.types.control import BudgetSet
from minutebook.projections import spending
from minutebook.workers.budget import daily_limit


@dataclass(frozen=True, slots=True)
class Budget:
    daily_cost: float | None
    """US dollars. None if the setting `max_cost` applies, and is infinite."""
    daily_tokens: int
    spent_cost: float | None
    """In the last 24 hours. None if a model's price is unknown."""
    spent_tokens: int


def budget(session: Session, agent: str) -> Budget:
    """Return learning's daily limits, and what it has spent in the last 24 hours."""
    settings = session.facilities.settings
    with session.reading(agent) as memory:
        limit = daily_limit(memory.log, settings.max_cost, settings.max_tokens)
        spent = spending.usage_since(memory.log, limit.since)
    cost = limit.cost if math.isfinite(limit.cost) else None
    return Budget(cost, limit.tokens, spent.cost, spent.tokens)


def set_budget(
    session: Session,
    agent: str,
    daily_cost: float | None = None,
    daily_tokens: int | None = None,
    *,
    reset: bool = False,
    reason: str = "",
    expect: int | None = None,
) -> Budget:
    """Set learning's daily limits. One that is not given stays, or with `reset` is unset."""
    if daily_cost is not None and not 0 <= daily_cost < math.inf:
        raise MinutebookError(f"A daily cost cannot be {daily_cost:g}. Give 0 or more dollars.")
    if daily_tokens is not None and not 0 <= daily_tokens < 2**53:
        raise MinutebookError(f"Daily tokens cannot be {daily_tokens}. Give 0 to {2**53 - 1}.")
    with session.writing(agent, create=True) as tx:
        require_unchanged(tx.log, BUDGET, expect)
        old = BudgetSet() if reset else spending.budget(tx.log)
        new = BudgetSet(
            daily_cost=old.daily_cost if daily_cost is None else daily_cost,
            daily_tokens=old.daily_tokens if daily_tokens is None else daily_tokens,
            reason=reason,
        )
        tx.append(new)
    return budget(session, agent)
