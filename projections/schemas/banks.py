"""Reads of an agent's schema bank: its configuration, schemas, hooks and evidence."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import sqlalchemy as sa

from minutebook.events import ranges
from minutebook.events.agents import END
from minutebook.events.log import Log
from minutebook.events.types.control import EpochOpened
from minutebook.events.types.schemas import Arm, EpisodeGraded, HookMoved
from minutebook.memory.items import item_key
from minutebook.memory.schemas.arms import KINDS
from minutebook.memory.schemas.bank import configuration
from minutebook.memory.schemas.bank.configuration import DOMAIN, Configuration
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.retrieval import Weighted
from minutebook.memory.schemas.bank.schema import SCHEMA, Schema
from minutebook.memory.schemas.episodes import BANK_ARMS, Episode
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.upkeep.survey import Survey
from minutebook.projections import proposals, spellings
from minutebook.projections.memory import Memory
from minutebook.projections.quarantine import quarantined
from minutebook.projections.tables import in_force, spans

DOMAIN_KEY = item_key(DOMAIN, DOMAIN)

_MAX_EPISODES = 300
"""How many of the latest episodes proposers and gates use."""


def configured(memory: Memory, version: int) -> Configuration:
    revision = memory.revision(version, DOMAIN_KEY)
    return configuration.parse(revision.item.text) if revision else Configuration()


def schemas(memory: Memory, version: int, subject: str | None = None) -> list[Schema]:
    """Return the general schemas and a subject's own, sorted by name."""
    revisions = [r for r in memory.revisions(version, SCHEMA) if r.item.is_for(subject)]
    counted = spellings.newest(revisions)
    return [Schema.of(r) for r in revisions if r.position in counted]


def size(memory: Memory, version: int, arm: Arm) -> int:
    """Count the items that an arm can choose from."""
    if arm not in KINDS:
        return int(arm == "static")
    held = in_force(memory.agent.id, version) & (spans.c.kind == KINDS[arm])
    return memory.connection.execute(sa.select(sa.func.count()).where(held)).scalar_one()


def updatable(memory: Memory, bank: Iterable[Schema]) -> list[Schema]:
    """Return the schemas whose statistics may be updated. A pin freezes only content."""
    restraints = replace(memory.restraints(), pinned_keys=frozenset())
    return [schema for schema in bank if not restraints.blocks([schema.key])]


def hook(log: Log, schema: Schema) -> Hook:
    for moved in log.many([schema.stats.hook or 0], HookMoved, facts_only=True):
        return Hook(dict(zip(moved.event.episodes, moved.event.weights, strict=True)))
    return Hook()


def weighted(log: Log, schema: Schema) -> Weighted:
    """Return the episodes in a schema's hook that are not erased, with their weights."""
    weights = hook(log, schema).weights
    return [(weights[episode.position], episode) for episode in episodes(log, weights)]


def episodes(log: Log, positions: Collection[int]) -> list[Episode]:
    """Return the episodes at these positions, in order. Erased ones are left out."""
    return [Episode.of(r) for r in log.many(positions, EpisodeGraded) if not r.erased]


def evidence(log: Log, last: int = END) -> list[Episode]:
    """Return the latest episodes that the bank may learn from, oldest first."""
    first, held = log.last_position(EpochOpened) or 1, quarantined(log)
    found, graded = [], set()
    for r in log.scan(EpisodeGraded, first=first, last=last, backwards=True):
        counts = r.event.learning and r.event.arm in BANK_ARMS and r.event.outcome != "undecided"
        if counts and not (r.erased or r.cause in graded or ranges.contains(held, r.position)):
            found.append(Episode.of(r))
        if len(found) == _MAX_EPISODES:
            break
        graded.add(r.cause)  # Only a decision's latest grade counts.
    return found[::-1]


def survey(memory: Memory, tuning: Tuning, episode: int, handled: Collection[str] = ()) -> Survey:
    """Return the bank in force, with its evidence up to the episode at a position.

    Learning may not change the schemas whose keys are `handled`, nor those of a waiting proposal.
    """
    version, restraints = memory.version(), memory.restraints()
    taken = {*handled, *(c.key for one in proposals.waiting(memory) for c in one.event.changes)}
    bank, past = schemas(memory, version), evidence(memory.log, episode)
    free = [s for s in bank if s.key not in taken and not restraints.blocks([s.key])]
    if (domain := configured(memory, version).domain).is_verifiable:
        past = [one for one in past if one.gold is not None]
    number = memory.log.get(episode, EpisodeGraded).event.number
    return Survey(domain, tuning, number, bank, free, past)


def learned(log: Log, arm: Arm) -> int:
    """Count the episodes that an arm's memory has learned from."""
    for record in log.scan(EpisodeGraded, backwards=True, facts_only=True):
        graded = record.event
        if graded.learning and KINDS.get(graded.arm) == KINDS.get(arm):
            return graded.number
    return 0
