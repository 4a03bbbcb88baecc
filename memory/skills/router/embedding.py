"""The router's embedding: what a text means, and beside that the words that it uses.

Words are hashed into a fixed number of signed slots, so there is no vocabulary to learn or store.
They tell apart what an embedder blurs, such as the names of two products.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.embedder import Embedder, Vectors

WORD_SLOTS = 1152
WORD_SHARE = 0.35
"""How much of a dot product the words make up."""

_LONGEST_TEXT = 2000
_STEM = 5
"""How many letters of a word are taken as its stem."""
# Thai, Japanese and Chinese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W_\u0e00-\u0e7f\u3040-\u9fff]+")
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")
_STOP_WORDS = frozenset(
    """a about all also am an and any are as at be been but by can could do does for from get give
    had has have help how i if in into is it its like me my need of on or our please provide should
    so some that the their them then there these this to up us use using want was we were what when
    where which who will with would you your""".split()  # noqa: SIM905
)


Phrases: TypeAlias = NDArray[np.uint32]
"""The distinct hashes of a text's words, stems and pairs of words."""


@dataclass(frozen=True, eq=False)
class Embedded:
    """Texts as the trained router reads them, a row each."""

    vectors: Vectors
    phrases: Sequence[Phrases]

    @classmethod
    def of(cls, embedder: Embedder | None, texts: Sequence[str]) -> "Embedded":
        return cls(embed(embedder, texts), [_phrases(_clean(text)) for text in texts])

    @property
    def meanings(self) -> Vectors:
        """The embedder's part of the vectors."""
        return self.vectors[:, :-WORD_SLOTS]

    def rows(self, chosen: NDArray[np.int64]) -> "Embedded":
        return Embedded(self.vectors[chosen], [self.phrases[row] for row in chosen])

    def followed_by(self, other: "Embedded") -> "Embedded":
        return Embedded(np.vstack([self.vectors, other.vectors]), [*self.phrases, *other.phrases])


def embed(embedder: Embedder | None, texts: Sequence[str]) -> Vectors:
    """Return a row for each of one or more texts. With no embedder, only words are used."""
    distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    clean = [_clean(text) for text in distinct]
    vectors = np.stack([_slots(text) for text in clean])
    if embedder is not None:
        meanings = embedder.embed([text or "?" for text in clean])
        vectors = np.hstack([meanings * (1 - WORD_SHARE) ** 0.5, vectors * WORD_SHARE**0.5])
    return vectors[[distinct[text] for text in texts]].astype(np.float32)


def _clean(text: str) -> str:
    return " ".join(_UNSENDABLE.sub(" ", text).split())[:_LONGEST_TEXT]


def _terms(text: str) -> set[str]:
    """Return a text's stems, and its whole words marked with "$"."""
    words = set(_WORD.findall(text.casefold())) - _STOP_WORDS
    return {word[:_STEM] for word in words} | {f"{word}$" for word in words}


def _slots(text: str) -> Vectors:
    vector = np.zeros(WORD_SLOTS, np.float32)
    for term in _terms(text):
        hashed = crc32(term.encode())
        vector[hashed % WORD_SLOTS] += 1 if hashed >> 31 else -1
    return vector / max(float(np.linalg.norm(vector)), 1)


def _phrases(text: str) -> Phrases:
    pairs = map(" ".join, pairwise(["^", *_WORD.findall(text.casefold())]))
    hashes = {crc32(phrase.encode()) for phrase in (*_terms(text), *pairs)}
    return np.array(sorted(hashes), np.uint32)
