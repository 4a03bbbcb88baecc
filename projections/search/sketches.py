"""Estimates many inner products from one bit for each number, a 32nd of the vectors' size.

The share of signs in which two vectors differ estimates the angle between them. The vectors' mean
is taken out first, since some embedders point all texts much the same way.
"""

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.embedder import Vectors


class Sketch:
    def __init__(self, vectors: Vectors) -> None:
        self._mean = vectors.mean(axis=0)
        centred = vectors - self._mean
        self._signs = np.ascontiguousarray(_signs(centred).T)
        self._lengths = np.linalg.norm(centred, axis=1)
        self._along_mean = np.vecdot(vectors, self._mean)
        self._cosines = np.cos(np.linspace(0, np.pi, len(self._mean) + 1, dtype=np.float32))
        """By the number of signs that differ."""

    def products(self, vector: Vectors) -> Vectors:
        """Estimate the inner product of each vector with this one."""
        centred = vector - self._mean
        differing = np.bitwise_count(self._signs ^ _signs(centred)[:, None]).sum(0, np.uint16)
        scaled = self._cosines * np.sqrt(centred @ centred)
        products: Vectors = scaled.take(differing) * self._lengths + self._along_mean
        products += centred @ self._mean
        return products


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    """Pack each vector's signs into words of 64 bits."""
    *rows, size = vectors.shape
    positive = np.zeros((*rows, size + -size % 64), bool)
    positive[..., :size] = vectors > 0
    return np.packbits(positive, axis=-1).view(np.uint64)
