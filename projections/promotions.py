"""Reads the record of promotions: which revisions are copies of other agents' revisions."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from minutebook.events import agents
from minutebook.events.agents import Agent
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.storage.statements import Statement
from minutebook.events.types.learning import PromotionMade
from minutebook.memory.items import Revision
from minutebook.projections.memory import Memory

_ALL = Statement(f"""
    SELECT id, position FROM minutebook.agents, LATERAL (
        SELECT position FROM minutebook.events
        WHERE agent = id AND type = '{PromotionMade.type_name}' OFFSET 0
    ) AS promotions
""")


class Copy(NamedTuple):
    agent: Agent
    revision: Revision


class _Row(NamedTuple):
    """Where a revision is stored. Relatives that inherit it share the row."""

    holder: int
    position: int


def received(log: Log, sender: Agent, first: int = 1) -> list[Record[PromotionMade]]:
    """Return the promotions that came from one agent, oldest first."""
    made = log.scan(PromotionMade, first=first, facts_only=True)
    return [record for record in made if record.event.sender == str(sender.uuid)]


def copies(connection: sa.Connection, is_original: Callable[[int, int], bool]) -> list[Copy]:
    """Return the unerased copies of some revisions, and copies of those, in every agent.

    `is_original` is given the id of the agent that stores a revision, and its position.
    """
    copied: defaultdict[_Row, set[_Row]] = defaultdict(set)
    for original, copy in _links(connection):
        copied[original].add(copy)
    reached: set[_Row] = set()
    latest = {row for row in copied if is_original(*row)}
    while latest := {copy for row in latest for copy in copied[row]} - reached:
        reached |= latest
    found = []
    for holder in sorted({row.holder for row in reached}):
        memory = Memory(Log(connection, agents.by_id(connection, holder)))
        written = memory.written(row.position for row in reached if row.holder == holder)
        found += [Copy(memory.agent, revision) for revision in written]
    return found


def _links(connection: sa.Connection) -> Iterator[tuple[_Row, _Row]]:
    """Yield each promoted revision with its copy."""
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
                    yield _row(sender, item.original), _row(receiver, item.revision)


def _row(agent: Agent, position: int) -> _Row:
    return next(_Row(s.holder, position) for s in agent.segments if position <= s.last)
