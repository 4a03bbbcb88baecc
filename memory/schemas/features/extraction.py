"""Cues and embeddings each give evidence for every operator, and the most evidence wins."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from minutebook.memory.embedder import Embedder, Vectors
from minutebook.memory.schemas.features.domain import Domain, Operator

GENERAL = "general"
"""The structure of a problem that no structure's cue matches."""

_MAX_CHARACTERS = 4000
_CUE, _HINT, _COSINE = 2.0, 0.8, 14.0
"""The evidence that a cue, a hint and a cosine of 1 each give."""
_NEAREST_TOPICS = 2

_embedded: dict[tuple[str, Operator], Vectors] = {}


@dataclass(frozen=True, slots=True)
class Features:
    operator: str
    structure: str
    heuristics: tuple[str, ...]
    quantities: tuple[str, ...]
    confidence: float
    """The operator's share of the evidence, from 0 to 1."""


def extract(
    domain: Domain, text: str, vector: "Vectors | None" = None, embedder: Embedder | None = None
) -> Features:
    """Extract a problem's features. With no `embedder`, cues alone decide. `vector` is its own."""
    start = text[:_MAX_CHARACTERS]
    evidence = np.array([_cued(operator, start) for operator in domain.operators])
    if embedder:
        vector = embedder.embed([text])[0] if vector is None else vector
        evidence += [_COSINE * _closeness(each, vector, embedder) for each in domain.operators]
    counts = {name: len(re.findall(cue, start, re.I)) for name, cue in domain.structures.items()}
    return Features(
        operator=domain.operators[int(evidence.argmax())].name,
        structure=max(counts, key=counts.__getitem__) if any(counts.values()) else GENERAL,
        heuristics=_matching(domain.heuristics, start),
        quantities=_matching(domain.quantities, start),
        confidence=round(float(1 / np.exp(evidence - evidence.max()).sum()), 4),
    )


def _cued(operator: Operator, text: str) -> float:
    cues, hints = _count(operator.cues, text), _count(operator.hints, text)
    return operator.prior + _CUE * cues + _HINT * hints


def _count(cues: Iterable[str], text: str) -> int:
    return sum(bool(re.search(cue, text, re.I)) for cue in cues)


def _matching(cues: Mapping[str, str], text: str) -> tuple[str, ...]:
    return tuple(sorted(name for name, cue in cues.items() if re.search(cue, text, re.I)))


def _closeness(operator: Operator, vector: Vectors, embedder: Embedder) -> float:
    key = (embedder.name, operator)
    if key not in _embedded:
        _embedded[key] = embedder.embed([operator.description, *operator.topics])
    return float(np.sort(_embedded[key] @ vector)[-_NEAREST_TOPICS:].mean())
