"""Follows the revisions that an erasure takes to the copies that promotion made of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from minutebook.events import agents, ranges
from minutebook.events.agents import Agent
from minutebook.events.log import Log
from minutebook.memory.items import Revision
from minutebook.projections import promotions
from minutebook.projections.erasure import erasing, quotation
from minutebook.projections.erasure.erasing import ErasureScope
from minutebook.projections.memory import Memory
from minutebook.projections.promotions import Place
from minutebook.projections.store import Transaction


class Copy(NamedTuple):
    agent: Agent
    revision: Revision


def outside(connection: sa.Connection, scope: ErasureScope) -> list[Copy]:
    """Return the unerased copies, direct or not, of a scope's revisions that lie outside it."""

    def in_scope(place: Place) -> bool:
        return ranges.contains(scope.get(place.holder, ()), place.position)

    copied: defaultdict[Place, set[Place]] = defaultdict(set)
    for original, copy in promotions.links(connection):
        copied[original].add(copy)
    reached: set[Place] = set()
    latest = set(filter(in_scope, copied))
    while latest := {copy for place in latest for copy in copied[place]} - reached:
        reached |= latest
    left = {place for place in reached if not in_scope(place)}
    found = []
    for holder in sorted({place.holder for place in left}):
        memory = Memory(Log(connection, agents.by_id(connection, holder)))
        written = memory.written(place.position for place in left if place.holder == holder)
        found += [Copy(memory.agent, revision) for revision in written]
    return found


def with_family_copies(family: Sequence[Transaction], scope: ErasureScope) -> ErasureScope:
    """Add to a scope the copies within the family, and what quotes them."""
    copies, found = outside(family[0].connection, scope), []
    for tx in family:
        own = {r.position for agent, r in copies if tx.agent.includes(agent.id, r.position)}
        quoting = quotation.with_quotations(tx.log, own, min(own, default=0), rewrites=False)
        reached = ranges.of(tx.log.unerased(quoting))
        found.append((tx.agent, ranges.merge([*erasing.part_in_log(tx.agent, scope), *reached])))
    return erasing.scope_of(found)
