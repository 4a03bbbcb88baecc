"""Embedders behind an API. Their replies are validated and normalised."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minutebook.memory.embedder import EmbedderError, Vectors
from minutebook.workers.models.provider import embeddings

_BATCH = 64
_MAX_DIMENSIONS = 16_000  # pgvector's limit.


@dataclass(frozen=True)
class RemoteEmbedder:
    name: str
    timeout: float

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        rows = []
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            rows += embeddings(self.name, batch, query=query, timeout=self.timeout)
        if len(rows) != len(texts):
            raise self._fault(f"{len(rows)} vectors for {len(texts)} texts")
        try:
            vectors = np.array(rows, dtype=np.float64)
        except (TypeError, ValueError):
            raise self._fault("vectors of unequal size, or not of numbers") from None
        if vectors.ndim != 2 or not 0 < vectors.shape[1] <= _MAX_DIMENSIONS:
            raise self._fault(f"no vectors of a size from 1 to {_MAX_DIMENSIONS:,}")
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not np.isfinite(lengths).all():
            raise self._fault("a vector that is not finite")
        # A vector of zeros stays so, and is near to nothing.
        return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)

    def _fault(self, what: str) -> EmbedderError:
        return EmbedderError(f"The embedder {self.name} gave {what}. Check its server.")
