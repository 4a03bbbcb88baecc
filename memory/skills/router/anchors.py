"""Anchors: the queries that the router was trained on, and a new query's similarity to each.

Similarity joins meaning with wording. Wording is the cosine of two texts' phrases, each weighted by
its rarity among the anchors, so what all of a library's queries say counts for little.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.embedder import Vectors
from minutebook.memory.skills.router.embedding import WORD_SHARE, Embedded, Phrases

_LOCALITY = 2.0
"""How fast similarity falls away from an anchor."""
_BYTE = 127
"""The largest signed byte."""


@dataclass(frozen=True, eq=False)
class Anchors:
    meanings: Vectors
    phrases: Sequence[Phrases]

    def similarity(self, queries: Embedded) -> Vectors:
        """Return each query's similarity to each anchor: 1 for the same text, 0 if unrelated."""
        share = WORD_SHARE if self.meanings.shape[1] else 1.0
        wordings = np.stack([self._index.cosines(phrases) for phrases in queries.phrases])
        near: Vectors = queries.meanings @ self.meanings.T + share * wordings
        similarity: Vectors = np.expm1(_LOCALITY * near) / float(np.expm1(_LOCALITY))
        return similarity

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays to store, quantised to one byte for each dimension."""
        peaks = np.abs(self.meanings).max(axis=1, keepdims=True, initial=1e-6)
        return {
            "meanings": np.round(self.meanings / peaks * _BYTE).astype(np.int8),
            "peaks": peaks,
            "phrases": np.concatenate(self.phrases),
            "ends": np.cumsum([len(phrases) for phrases in self.phrases]),
        }

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        meanings = arrays["meanings"].astype(np.float32) * arrays["peaks"] / _BYTE
        return cls(meanings, np.split(arrays["phrases"], arrays["ends"][:-1]))

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self.phrases)


class _Index:
    """An inverted index from each phrase to the texts that hold it."""

    def __init__(self, texts: Sequence[Phrases]) -> None:
        self._size = len(texts)
        phrases = np.concatenate(texts)
        holders = np.repeat(np.arange(self._size), [len(text) for text in texts])
        order = np.argsort(phrases, kind="stable")
        self._phrases, self._holders = phrases[order], holders[order]
        _, counts = np.unique(self._phrases, return_counts=True)
        squares = self._rarity(np.repeat(counts, counts)) ** 2
        self._lengths = np.sqrt(np.bincount(self._holders, squares, self._size))

    def cosines(self, text: Phrases) -> Vectors:
        starts = np.searchsorted(self._phrases, text, side="left")
        counts = np.searchsorted(self._phrases, text, side="right") - starts
        squares = self._rarity(counts) ** 2
        # Every place from each start to its end, in one array.
        places = np.repeat(starts + counts - np.cumsum(counts), counts) + np.arange(counts.sum())
        dots = np.bincount(self._holders[places], np.repeat(squares, counts), self._size)
        cosines: Vectors = dots / np.maximum(self._lengths * np.sqrt(squares.sum()), 1)
        return cosines.astype(np.float32)

    def _rarity(self, holders: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.log((self._size + 1) / (holders + 1)) + 1
