"""The skill library on a plane, with skills that mean much the same close together."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from minutebook.daemon.session import Session
from minutebook.memory.embedder import EmbedderError, Vectors
from minutebook.memory.items import Revision
from minutebook.memory.skills.skill import SKILL
from minutebook.workers.embedders import open_embedder

_MAX_SKILLS, _OPENING, _HASHED = 500, 600, 512
_LABEL_WIDTH, _LABEL_HEIGHT = 0.2, 0.05
_cached: dict[tuple[str, str, int], Vectors] = {}
"""Cached vectors, by embedder, agent and revision. The slider asks for them repeatedly."""


@dataclass(frozen=True, slots=True)
class SkillPoint:
    name: str
    x: float
    y: float
    """Each from 0 to 1."""
    new: bool
    """Whether it was written after every other."""
    crowded: bool
    """Whether its label would cover a newer skill's."""


def points(session: Session, agent: str, version: int) -> list[SkillPoint]:
    """Project a version's skills on a plane fitted to today's, so that none moves over time."""
    with session.reading(agent) as memory:
        shown = memory.revisions(version, SKILL)[:_MAX_SKILLS]
        today = memory.revisions(memory.version(), SKILL)[:_MAX_SKILLS] or shown
    if not shown:
        return []
    vectors = _vectors(session, str(memory.agent.uuid), [*today, *shown])
    centred = vectors - vectors[: len(today)].mean(axis=0)
    axes = np.linalg.svd(centred[: len(today)], full_matrices=False)[2][:2]
    projected = np.pad(centred @ axes.T, ((0, 0), (0, 2 - len(axes))))
    low, high = projected[: len(today)].min(axis=0), projected[: len(today)].max(axis=0)
    scaled = np.clip(0.5 + (projected - (low + high) / 2) / np.maximum(high - low, 1e-3), 0, 1)
    placed: list[SkillPoint] = []
    points_of = zip(shown, scaled[len(today) :].tolist(), strict=True)
    for revision, (x, y) in sorted(points_of, key=lambda pair: -pair[0].position):
        crowded = any(
            abs(x - other.x) < _LABEL_WIDTH and abs(y - other.y) < _LABEL_HEIGHT
            for other in placed
            if not other.crowded
        )
        placed.append(SkillPoint(revision.item.name, x, y, new=not placed, crowded=crowded))
    return placed


def _vectors(session: Session, agent: str, skills: Sequence[Revision]) -> Vectors:
    texts = {skill.position: f"{skill.item.name} {skill.item.text[:_OPENING]}" for skill in skills}
    with suppress(EmbedderError):
        if embedder := open_embedder(session.facilities.settings.embedder, timeout=15):
            keys = {position: (embedder.name, agent, position) for position in texts}
            if new := [position for position in texts if keys[position] not in _cached]:
                made = embedder.embed([texts[position] for position in new])
                _cached.update(zip((keys[position] for position in new), made, strict=True))
            return np.stack([_cached[keys[skill.position]] for skill in skills])
    return np.stack([_by_words(texts[skill.position]) for skill in skills])


def _by_words(text: str) -> Vectors:
    vector = np.zeros(_HASHED, np.float32)
    vector[[crc32(word.encode()) % _HASHED for word in re.findall(r"\w{4,}", text.lower())]] = 1
    return vector / max(np.float32(1), np.linalg.norm(vector))
