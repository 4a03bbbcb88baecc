"""Scores items by their words and their meaning together.

Scores are added, not ranks: by rank, an item that shares one stray word with the query would beat
a true paraphrase, and ERR-4417 would be as good an answer as ERR-4471.

Only items in scope count towards a word's weight, so a past version ranks as it did then, and no
subject's items affect another's.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.embedder import Vectors
from minutebook.projections.search import neighbours
from minutebook.projections.search.blocks import Block, Integers, term_numbers
from minutebook.projections.search.terms import COMMON, QueryTerms

Scores: TypeAlias = NDArray[np.float64]

_DIGITS = 6
EXACT_BYTES = 16 * 2**20
"""Up to this size in all, every vector is compared exactly. Beyond it, only the likeliest are."""
_LIKELIEST_PER_HIT = 16
"""In each block, and for no fewer than ten hits."""


def rank(
    blocks: Sequence[Block],
    query: QueryTerms,
    vector: "Vectors | None",
    k: int,
    *,
    by_neighbours: bool = False,
    counts: Sequence[int] | None = None,
) -> dict[int, float]:
    """Return the scores of the best `k` revisions, best first. The newer wins a tie.

    To rank `by_neighbours` too, each block must hold consecutive items. If the blocks are not all
    of the scope, `counts` says how many of its items hold each term.
    """
    if not blocks:
        return {}
    asked = term_numbers("".join(query.terms))
    holders = [_holders(block, asked) for block in blocks]
    held = np.sum([sizes for _, sizes in holders], axis=0) if counts is None else np.array(counts)
    weights = 1 / (1 + np.log(held.clip(1, COMMON)))
    shares = weights / weights.sum()
    identifiers = np.logical_and(query.identifiers, held)
    exact_weights = weights * identifiers / max(identifiers.sum(), 1)
    is_large = sum(block.vectors.nbytes for block in blocks) > EXACT_BYTES
    likeliest = _LIKELIEST_PER_HIT * max(k, 10) if is_large else None
    scores, has_identifiers = [], identifiers.any()
    for block, (rows, sizes) in zip(blocks, holders, strict=True):
        size = len(block.revisions)
        coverage = block.brevity * np.bincount(rows, shares.repeat(sizes), size)
        # Squared, so that a stray word counts for little and the whole query for much.
        score = coverage**2 / 2
        if has_identifiers:
            score += np.bincount(rows, exact_weights.repeat(sizes), size)
        if vector is not None:
            score += _cosines(block, vector, score, likeliest) / 2
        score[block.unembedded & (coverage == 0)] = -np.inf
        if by_neighbours and vector is not None and block.in_sequence.any():
            score = neighbours.lifted(score, block.in_sequence)
        scores.append(score)
    return _best(np.concatenate([b.revisions for b in blocks]), np.concatenate(scores), k)


def _holders(block: Block, terms: Integers) -> tuple[Integers, Integers]:
    """Return the rows that hold each term, one term after another, and how many each has."""
    starts, ends = block.terms.searchsorted(terms), block.terms.searchsorted(terms, side="right")
    found = map(block.term_rows.__getitem__, map(slice, starts.tolist(), ends.tolist()))
    return np.concatenate([block.term_rows[:0], *found]), ends - starts


def _cosines(block: Block, vector: Vectors, by_words: Scores, likeliest: int | None) -> Vectors:
    """Return each item's cosine, which is that of its nearest passage, or 0 if it has none.

    Given `likeliest`, only so many passages are compared exactly, and the rest are estimated.
    """
    # Unlike a matrix product, `vecdot` gives a row the same result wherever the row is.
    if likeliest is None or len(block.vectors) <= likeliest:
        passages = np.vecdot(block.vectors, vector)
    else:
        passages = block.sketch.products(vector)
        scores = passages / 2 + by_words.take(block.vector_rows)
        chosen = scores.argpartition(-likeliest)[-likeliest:]
        passages[chosen] = np.vecdot(block.vectors.take(chosen, axis=0), vector)
    cosines = np.where(block.unembedded, np.float32(0), np.float32(-np.inf))
    np.maximum.at(cosines, block.vector_rows, passages)
    return cosines


def _best(revisions: Integers, scores: Scores, k: int) -> dict[int, float]:
    least = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    (rows,) = (scores > least - 10.0**-_DIGITS).nonzero()
    revisions, scores = revisions[rows], scores[rows].round(_DIGITS)
    order = np.lexsort((revisions, scores))[::-1][:k]
    return dict(zip(revisions[order].tolist(), scores[order].tolist(), strict=True))
