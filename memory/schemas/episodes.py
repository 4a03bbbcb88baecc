"""Episodes: the evidence that the bank learns from."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from minutebook.events.encoding import Json
from minutebook.events.records import Record
from minutebook.events.types.schemas import Arm, EpisodeGraded, Outcome
from minutebook.memory.embedder import Embedder, Vectors
from minutebook.memory.schemas.features import Features

BANK_ARMS: tuple[Arm, ...] = ("passive", "ism")
"""The arms that use the bank."""

FEATURES = TypeAdapter(Features)
_HALF_FLOATS = "<f2"
_MAX_SIMILAR = 3


@dataclass(frozen=True, slots=True)
class Episode:
    """One graded answer to one problem."""

    position: int
    number: int
    outcome: Outcome
    used: str | None
    """The key of the schema that the solver was given."""
    problem: str
    solution: str
    answer: str
    gold: str | None
    """For the verifier alone. No prompt holds it."""
    note: str
    features: Features
    embedder: str
    vector: str

    @classmethod
    def of(cls, record: Record[EpisodeGraded]) -> "Episode":
        return _EPISODE.validate_python(dict(record.event, position=record.position))

    def embedding(self, embedder: str) -> "Vectors | None":
        """Return the problem's embedding, or None if another embedder made it."""
        if embedder != self.embedder or not self.vector:
            return None
        return np.frombuffer(bytes.fromhex(self.vector), _HALF_FLOATS).astype(np.float32)


_EPISODE = TypeAdapter(Episode)


def packed(vector: "Vectors | None") -> str:
    return "" if vector is None else vector.astype(_HALF_FLOATS).tobytes().hex()


def as_json(features: Features) -> dict[str, Json]:
    plain: dict[str, Json] = FEATURES.dump_python(features, mode="json")
    return plain


def similar_failures(
    past: Sequence[Episode], features: Features, embedder: Embedder | None, vector: "Vectors | None"
) -> list[Episode]:
    """Return the wrong answers nearest to a topic, or else its operator's latest."""

    def nearness(episode: Episode) -> tuple[float, bool, int]:
        own = episode.embedding(embedder.name) if embedder else None
        cosine = 0.0
        if own is not None and vector is not None and own.shape == vector.shape:
            cosine = float(own @ vector)
        return cosine, episode.features.operator == features.operator, episode.position

    failures = (episode for episode in past if episode.outcome == "wrong")
    return heapq.nlargest(_MAX_SIMILAR, failures, key=nearness)
