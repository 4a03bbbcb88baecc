"""Learning curves: how outcomes have changed over the log, from a sample of fixed size."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import sqlalchemy as sa

from minutebook.events.encoding import Json, decode
from minutebook.events.log import Log
from minutebook.events.storage.tables import events
from minutebook.events.types import Event, acting, handling, schemas, skills
from minutebook.projections.counterexamples import replaced

POINTS = 40
SAMPLE = 50
"""A curve's point covers a range of the log, and is the mean of this many of its events."""
_FEWEST = 5
"""Stretches with fewer outcomes are pooled, or a curve would only jump between 0 and 1."""
_CORRECTABLE = handling.Scoring, skills.OutcomeReported
"""Reports that a later one on the same decision or conversation replaces."""
_MEASURES: dict[str, tuple[type[Event], Callable[[Json], float | None]]] = {
    "Mispredictions": (acting.ObservationMade, lambda facts: facts["match"] != "right"),
    "Episodes won": (acting.EpisodeEnded, lambda facts: facts["won"]),
    # A score that a conversation passed on is left out: good ones reach a turn, bad ones may not.
    "Feedback": (
        handling.FeedbackGiven,
        lambda facts: None if facts.get("traced") else facts["score"],
    ),
    "Conversation scores": (handling.ConversationScored, lambda facts: facts["score"]),
    "Problems solved": (schemas.EpisodeGraded, lambda facts: facts["outcome"] == "right"),
    "Skills that worked": (skills.OutcomeReported, lambda facts: facts["success"]),
}


@dataclass(frozen=True, slots=True)
class CurvePoint:
    position: int
    value: float
    count: int


def curves(log: Log, size: int) -> dict[str, list[CurvePoint]]:
    """Return each curve that has any points in the first `size` events, by its title."""
    found = {title: _curve(log, size, *how) for title, how in _MEASURES.items()}
    return {title: points for title, points in found.items() if points}


def _curve(
    log: Log, size: int, of: type[Event], measure: Callable[[Json], float | None]
) -> list[CurvePoint]:
    """Sample each stretch of the log, and pool the stretches that hold too few events."""
    width = math.ceil(size / POINTS)
    stretches: dict[int, list[tuple[int, float]]] = {}
    for holder, first, last in log.agent.segments:
        starts = sa.func.generate_series(1, size, width).table_valued("start").render_derived()
        low, high = starts.c.start, starts.c.start + width - 1
        sample = (
            sa.select(events.c.position, events.c.facts)
            .where(events.c.agent == holder, events.c.type == of.type_name)
            .where(
                events.c.position.between(sa.func.greatest(low, first), sa.func.least(high, last))
            )
            .order_by(events.c.position)
            .limit(SAMPLE)
            .lateral()
        )
        query = sa.select(starts.c.start, sample).select_from(starts.join(sample, sa.true()))
        for start, position, facts in log.connection.execute(query):
            if (value := measure(decode(facts))) is not None:
                stretches.setdefault(start, []).append((position, value))
    if issubclass(of, _CORRECTABLE):
        sampled = [position for found in stretches.values() for position, _ in found]
        outdated = replaced(log, log.many(_with_siblings(log, sampled), of, facts_only=True))
        stretches = {
            start: standing
            for start, found in stretches.items()
            if (standing := [outcome for outcome in found if outcome[0] not in outdated])
        }
    pools: list[list[tuple[int, float]]] = []
    for _, found in sorted(stretches.items(), reverse=True):
        if pools and len(pools[0]) < _FEWEST:
            pools[0][:0] = found
        else:
            pools.insert(0, found)
    return [CurvePoint(pool[-1][0], fmean(value for _, value in pool), len(pool)) for pool in pools]


def _with_siblings(log: Log, positions: list[int]) -> list[int]:
    """Return the events whose cause has another of their type. Few do, so little is then read."""
    other = events.alias()
    siblings = sa.select(sa.func.count()).where(
        log.owns_row(other), other.c.cause == events.c.cause, other.c.type == events.c.type
    )
    wanted = events.c.position == sa.any_(sa.literal(positions, sa.ARRAY(sa.BigInteger)))
    query = sa.select(events.c.position).where(log.owns_row(events), wanted)
    return list(log.connection.scalars(query.where(siblings.scalar_subquery() > 1)))
