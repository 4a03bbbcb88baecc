"""The router: a softmax over the skills and "none fits".

A skill's logit is the sum of two dot products:

    sharpness * embedding(query) . embedding(description)  +  similarity(query) . weights[skill]

The first needs no training, so a new skill can be routed to at once. In the second, `similarity`
maps a query to how near it lies to each *anchor*, a query seen in training. It fades to nothing
away from the anchors, so training moves only the queries that it has evidence on.
"""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from minutebook.memory.embedder import Vectors
from minutebook.memory.items import Item
from minutebook.memory.skills.router.anchors import Anchors
from minutebook.memory.skills.router.embedding import Embedded
from minutebook.memory.skills.skill import ROUTER

_SHARPNESS = 12.0
"""Turns a dot product with a description into a logit."""
_MIN_FIT = 0.13
"""The dot product that a description must beat, unless weights speak for it."""
_HEAD_START = 1.6
"""The share by which an untrained skill's sharpness rises, where all its rivals are trained."""


@dataclass(frozen=True, eq=False)
class Router:
    embedder: str
    through: int
    """The position of the last outcome that it was trained on."""
    keys: tuple[str, ...]
    """The skills that have weights."""
    anchors: Anchors
    weights: Vectors
    """A row for each anchor, and a column for each key."""

    def fits(self, embedder: str, queries: Embedded) -> bool:
        same_size = self.anchors.meanings.shape[1] == queries.meanings.shape[1]
        return self.embedder == embedder and same_size

    def learned(self, queries: Embedded, keys: Sequence[str]) -> Vectors:
        """Return the trained part of the logits, with a row per query and a column per key."""
        known = self.anchors.similarity(queries) @ self.weights
        columns = {key: column for column, key in enumerate(self.keys)}
        padded = np.pad(known, ((0, 0), (0, 1)))
        return padded[:, [columns.get(key, -1) for key in keys]]

    def item(self) -> Item:
        """Store the router as an item. It uses hex, which unlike base64 is never redacted."""
        buffer = io.BytesIO()
        arrays = self.anchors.arrays() | {"weights": self.weights.astype(np.float16)}
        np.savez_compressed(buffer, allow_pickle=False, **arrays)
        fingerprint = sha256(b"".join(one.tobytes() for one in arrays.values())).hexdigest()[:16]
        text = (
            f"Weights {fingerprint} for {len(self.keys):,} skills, on the embedder "
            f"{self.embedder}, from the outcomes up to position {self.through}."
        )
        data = {"embedder": self.embedder, "through": self.through, "keys": list(self.keys)}
        return Item(ROUTER, ROUTER, text, data | {"arrays": buffer.getvalue().hex()})

    @classmethod
    def of(cls, item: Item) -> "Router":
        data = item.data
        with np.load(io.BytesIO(bytes.fromhex(data["arrays"]))) as arrays:
            anchors, weights = Anchors.of(arrays), arrays["weights"].astype(np.float32)
        return cls(data["embedder"], data["through"], tuple(data["keys"]), anchors, weights)


def sharpness(trained: Collection[str], keys: Sequence[str]) -> tuple[Vectors, float]:
    """Return the weight of each skill's description, and the logit of "none fits".

    A skill without weights competes on its description alone, so that counts for more, the more of
    its rivals are trained. "None fits" has no weights either, and rises with it.
    """
    known = np.isin(keys, list(trained))
    untrained = _SHARPNESS * (1 + _HEAD_START * float(known.mean()) ** 2)
    return np.where(known, _SHARPNESS, untrained).astype(np.float32), untrained * _MIN_FIT


def described(dots: Vectors, trained: Collection[str], keys: Sequence[str]) -> Vectors:
    """Return the untrained part of the logits, with a last column for "none fits"."""
    weights, none_fits = sharpness(trained, keys)
    return np.pad(dots * weights, ((0, 0), (0, 1)), constant_values=none_fits)


def softmax(logits: Vectors) -> Vectors:
    powers: Vectors = np.exp(logits - logits.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers
