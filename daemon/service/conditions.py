"""SQL for the conditions that need a person, across all agents. Webhooks and gauges share it.

Each query reads indexes and envelopes only, so it meets no text. It looks at the rows that an agent
wrote itself, so a fork repeats nothing of its parent's.
"""

from minutebook.daemon.service.decisions import heartbeats
from minutebook.events.storage.tables import STEPS
from minutebook.projections.folding.fold import Mark


def number_in_facts(name: str) -> str:
    """Return SQL for one of the whole numbers in an event's facts."""
    return f"""CAST(substring(encode(facts, 'escape'), '"{name}":([0-9]+)') AS bigint)"""


STILL_WAITING = """
    deferral.type = 'proposal.deferred' AND NOT EXISTS (
        SELECT FROM minutebook.events AS other
        WHERE other.agent = deferral.agent AND other.cause = deferral.cause AND (
            other.type IN ('adoption.made', 'proposal.rejected')
            OR other.type = deferral.type AND other.position < deferral.position
        )
        OFFSET 0
    )
"""
"""The condition that the event `deferral` is the first of a proposal that is not yet settled."""

# `OFFSET 0` keeps a subquery from being merged into a join, which might read a whole table.
OPEN_EFFECTS = f"""
    SELECT agents.id AS agent, decision, step, call.position, call.time
    FROM minutebook.agents, LATERAL (
        SELECT CAST(split_part(target, ':', 1) AS bigint) AS decision,
            CAST(split_part(target, ':', 2) AS bigint) AS step
        FROM minutebook.marks WHERE agent = agents.id AND mark = '{Mark.INTENDED}' OFFSET 0
    ) AS marked, LATERAL (
        SELECT position, time FROM minutebook.events
        WHERE agent = agents.id AND cause = decision AND {STEPS}
            AND {number_in_facts("ordinal")} = step
        ORDER BY position DESC LIMIT 1
    ) AS call
    WHERE EXISTS (
        SELECT FROM minutebook.bodies WHERE agent = agents.id AND position = call.position OFFSET 0
    )
"""
"""The effects that have no outcome and are not erased, each with its latest event."""

UNSETTLED_EFFECTS = f"""
    SELECT effect.* FROM ({OPEN_EFFECTS}) AS effect
    LEFT JOIN minutebook.heartbeats AS beat USING (agent, decision)
    WHERE greatest(effect.time, beat.time)
        < now() - interval '{heartbeats.TIMEOUT.total_seconds()} seconds'
"""
"""Those that no process is making any more: they raised, or their process died."""
