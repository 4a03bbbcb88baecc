"""Blocks: the index's entries for some items, as arrays that can be scored all at once.

A block is immutable. It holds items of one kind and subject, one to a row, in the order written.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.embedder import Vectors
from minutebook.projections.search import neighbours
from minutebook.projections.search.sketches import Sketch
from minutebook.projections.search.terms import TERM_BYTES

Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

MAX_ROWS = 8192
"""A change copies the block that it falls in, so none may be large."""


@dataclass(frozen=True, eq=False)
class Block:
    revisions: Integers
    terms: Integers
    """Every term of every item, sorted."""
    term_rows: Integers
    """For each of `terms`, the row of the item that holds it."""
    vectors: Vectors
    """One for each passage."""
    vector_rows: Integers

    @cached_property
    def brevity(self) -> NDArray[np.float64]:
        """A discount for each item's length: a long one holds some of any query by chance."""
        lengths = np.bincount(self.term_rows, minlength=len(self.revisions))
        discounts: NDArray[np.float64] = lengths.clip(1) ** -0.03
        return discounts

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch(self.vectors)

    @cached_property
    def unembedded(self) -> Mask:
        return np.logical_not(np.bincount(self.vector_rows, minlength=len(self.revisions)))

    @cached_property
    def in_sequence(self) -> Mask:
        """Whose neighbours count, to judge by each item's first passage."""
        rows, firsts = np.unique(self.vector_rows, return_index=True)
        vectors = np.zeros((len(self.revisions), self.vectors.shape[1]), np.float32)
        vectors[rows] = self.vectors[firsts]
        return neighbours.in_sequence(vectors)

    @property
    def nbytes(self) -> int:
        """Its size, with all that it may come to derive."""
        return self.vectors.nbytes * 33 // 32 + 2 * self.terms.nbytes + 7 * self.revisions.nbytes

    def only(self, kept: Mask) -> "Block":
        """Return a block of some of the rows."""
        if kept.all():
            return self
        row = np.cumsum(kept) - 1
        terms, vectors = kept[self.term_rows], kept[self.vector_rows]
        return Block(
            self.revisions[kept],
            self.terms[terms],
            row[self.term_rows[terms]],
            self.vectors[vectors],
            row[self.vector_rows[vectors]],
        )

    def join(self, other: "Block") -> "Block":
        if not len(other.revisions):
            return self
        revisions = np.union1d(self.revisions, other.revisions)
        mine, theirs = (np.searchsorted(revisions, one.revisions) for one in (self, other))
        terms = np.concatenate([self.terms, other.terms])
        order = np.argsort(terms, kind="stable")  # It merges the two sorted halves in one pass.
        return Block(
            revisions,
            terms[order],
            np.concatenate([mine[self.term_rows], theirs[other.term_rows]])[order],
            np.concatenate([self.vectors, other.vectors]),
            np.concatenate([mine[self.vector_rows], theirs[other.vector_rows]]),
        )


def term_numbers(terms: str) -> Integers:
    """Convert terms, written one after another, to a number each."""
    whole = terms.encode()
    return np.frombuffer(whole, np.int64, len(whole) // TERM_BYTES)


def integers(numbers: Iterable[int]) -> Integers:
    return np.fromiter(numbers, np.int64)


def changed(blocks: Sequence[Block], gone: Integers, new: Block | None) -> Iterator[Block]:
    """Take revisions out of consecutive blocks, and put others in. Untouched blocks are reused."""
    if new and not blocks:
        yield from _split(new)
    starts = [block.revisions[0] for block in blocks[1:]]
    for place, block in enumerate(blocks):
        kept = block.only(~np.isin(block.revisions, gone)) if len(gone) else block
        if new:
            kept = kept.join(new.only(np.digitize(new.revisions, starts) == place))
        yield from _split(kept)


def _split(block: Block) -> Iterator[Block]:
    size = len(block.revisions)
    if size > MAX_ROWS:
        parts = np.arange(size) // MAX_ROWS
        yield from (block.only(parts == part) for part in range(parts[-1] + 1))
    elif size:
        yield block
