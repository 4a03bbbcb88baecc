"""Routing tasks to skills, at any version. It appends no event."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from minutebook.daemon.service.search.recall import Recalled
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.memory.skills.skill import SKILL, Skill
from minutebook.projections import skills

if TYPE_CHECKING:
    from minutebook.workers.skills.ranking import Ranker

_BATCH = 256

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Routed:
    version: int
    skill: str | None
    """The likeliest skill, or None if none fits."""
    hits: list[Hit]
    """That skill and the runners-up. A hit's score is its probability, and its text SKILL.md."""
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Routes:
    version: int
    routes: list[str | None]
    probabilities: list[float | None]
    warnings: list[str]


def route(
    session: Session,
    agent: str,
    query: str,
    *,
    k: int = 3,
    subject: str | None = None,
    at: int | datetime | None = None,
) -> Routed:
    """Choose a skill for one query."""
    found = search(session, agent, Query(query, k, by="router"), subject, at)
    skill = found.hits[0].name if found.hits else None
    return Routed(found.version, skill, found.hits, found.warnings)


def route_all(
    session: Session, agent: str, queries: Sequence[str], at: int | datetime | None = None
) -> Routes:
    """Choose a skill for each query, in order. None fits an empty one."""
    ranker = _ranker(session, agent, None, at)
    batches = (queries[start : start + _BATCH] for start in range(0, len(queries), _BATCH))
    rankings = [ranking for batch in batches for ranking in ranker.rank(batch, 1)]
    with session.reading(agent) as memory:
        names = {r.position: r.item.name for r in memory.written(set().union(*rankings))}
    routes = [names.get(next(iter(ranking))) if ranking else None for ranking in rankings]
    probabilities = [next(iter(ranking.values()), None) for ranking in rankings]
    for warning in ranker.warnings:
        _logger.warning("%s", warning)
    return Routes(ranker.version, routes, probabilities, ranker.warnings)


def search(
    session: Session, agent: str, query: Query, subject: str | None, at: int | datetime | None
) -> Recalled:
    """Return the skills that are likelier than "none fits", best first."""
    if not query.text.strip():
        raise MinutebookError("The query is empty. Say what the task is.")
    if query.k < 1:
        raise MinutebookError(f"{query.k} skills cannot be chosen. Ask for 1 or more.")
    if query.kind not in (None, SKILL):
        raise MinutebookError(f"The router finds only skills. Leave out the kind {query.kind!r}.")
    if subject is not None:
        subjects.check(subject)
    ranker = _ranker(session, agent, subject, at)
    (ranking,) = ranker.rank([query.text], query.k)
    with session.reading(agent) as memory:
        items = {revision.position: revision.item for revision in memory.written(ranking)}
        granted = skills.grants(memory)
    hits = [
        Skill.of(items[revision]).hit(
            revision,
            probability,
            subject=items[revision].subject,
            granted=revision in granted,
            relied_on=ranker.relied_on,
        )
        for revision, probability in ranking.items()
        if revision in items
    ]
    return Recalled(ranker.version, hits, ranker.warnings)


def _ranker(
    session: Session, agent: str, subject: str | None, at: int | datetime | None
) -> "Ranker":
    from minutebook.workers.embedders import open_embedder
    from minutebook.workers.skills.ranking import Ranker  # It loads numpy.

    settings = session.facilities.settings
    embedder = open_embedder(settings.embedder, timeout=settings.model_timeout)
    return Ranker(session.store, session.store.find(agent), embedder, subject, at)
