"""Reads the record of promotions: which revisions are copies of other agents' revisions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from minutebook.events import agents
from minutebook.events.agents import Agent
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.storage.statements import Statement
from minutebook.events.types.learning import PromotionMade

_ALL = Statement(f"""
    SELECT id, position FROM minutebook.agents, LATERAL (
        SELECT position FROM minutebook.events
        WHERE agent = id AND type = '{PromotionMade.type_name}' OFFSET 0
    ) AS promotions
""")


class Place(NamedTuple):
    """Where a revision is stored. Relatives that inherit it share the place."""

    holder: int
    position: int


def received(log: Log, sender: Agent, first: int = 1) -> list[Record[PromotionMade]]:
    """Return the promotions that came from one agent, oldest first."""
    made = log.scan(PromotionMade, first=first, facts_only=True)
    return [record for record in made if record.event.sender == str(sender.uuid)]


def links(connection: sa.Connection) -> Iterator[tuple[Place, Place]]:
    """Yield each promoted revision with its copy, in all agents."""
    positions: defaultdict[int, list[int]] = defaultdict(list)
    for holder, position in _ALL(connection):
        positions[holder].append(position)
    senders: dict[str, Agent | None] = {}
    for holder, within in positions.items():
        receiver = agents.by_id(connection, holder)
        for record in Log(connection, receiver).many(within, PromotionMade, facts_only=True):
            if (uuid := record.event.sender) not in senders:
                senders[uuid] = agents.by_uuid(connection, uuid)
            for item in record.event.items:
                # The sender of an imported agent's promotion may be in another database.
                if (sender := senders[uuid]) and item.original and item.revision:
                    yield _place(sender, item.original), _place(receiver, item.revision)


def _place(agent: Agent, position: int) -> Place:
    return next(Place(s.holder, position) for s in agent.segments if position <= s.last)
