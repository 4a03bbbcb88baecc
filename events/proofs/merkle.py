"""The Merkle tree of RFC 6962, section 2.1, over leaf hashes. No I/O.

The hash of no leaves is SHA-256 of nothing, and that of one leaf is its leaf hash. More leaves are
split after the largest power of two below their count, and hash to SHA-256(0x01 ‖ left ‖ right).

A proof is a list of subtree hashes, deepest first. Which subtrees depends on sizes alone, so a
prover lists them, has a `Tree` keep them as the leaves stream by, and never holds the whole log.
"""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple


class Subtree(NamedTuple):
    """The subtree over leaves [start, stop), counted from 0."""

    start: int
    stop: int

    def halves(self) -> tuple["Subtree", "Subtree"]:
        middle = self.start + (1 << (self.stop - self.start - 1).bit_length() - 1)
        return Subtree(self.start, middle), Subtree(middle, self.stop)


class Tree:
    """Takes leaves in order. Holds one hash for each level, and those of the `wanted` subtrees."""

    def __init__(self, leaves: Iterable[bytes] = (), wanted: Iterable[Subtree] = ()) -> None:
        self.size = 0
        self._wanted = frozenset(wanted)
        self._kept: dict[Subtree, bytes] = {}
        self._peaks: list[tuple[int, bytes]] = []
        """The start and hash of each complete subtree that has no parent yet, largest first."""
        for leaf in leaves:
            self.add(leaf)

    @classmethod
    def resumed(cls, size: int, frontier: Iterable[bytes]) -> "Tree":
        """Rebuild the tree that had this size and `frontier`, ready for more leaves."""
        tree = cls()
        for peak in frontier:
            tree._peaks.append((tree.size, peak))
            tree.size += 1 << (size - tree.size).bit_length() - 1
        return tree

    def frontier(self) -> tuple[bytes, ...]:
        return tuple(peak for _, peak in self._peaks)

    def add(self, leaf: bytes) -> None:
        start, digest = self.size, leaf
        self.size += 1
        while True:
            if (start, self.size) in self._wanted:
                self._kept[Subtree(start, self.size)] = digest
            if not self._peaks or start - self._peaks[-1][0] != self.size - start:
                break
            start, left = self._peaks.pop()
            digest = node_hash(left, digest)
        self._peaks.append((start, digest))

    def root(self) -> bytes:
        return self._right_edge()[Subtree(0, self.size)] if self.size else sha256().digest()

    def hashes(self) -> dict[Subtree, bytes]:
        """Return subtree hashes, which include those of all the `wanted` subtrees."""
        return self._kept | self._right_edge()

    def _right_edge(self) -> dict[Subtree, bytes]:
        edge, digest = {}, b""
        for start, peak in reversed(self._peaks):
            edge[Subtree(start, self.size)] = digest = node_hash(peak, digest) if digest else peak
        return edge


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def inclusion_subtrees(index: int, size: int) -> list[Subtree]:
    """Return the sibling subtrees on the path from a leaf up to the root."""
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} leaves has no leaf {index}")
    subtree, siblings = Subtree(0, size), []
    while subtree != (index, index + 1):
        left, right = subtree.halves()
        subtree, sibling = (left, right) if index < left.stop else (right, left)
        siblings.append(sibling)
    return siblings[::-1]


def prove_inclusion(index: int, size: int, hashes: Mapping[Subtree, bytes]) -> list[bytes]:
    return [hashes[subtree] for subtree in inclusion_subtrees(index, size)]


def check_inclusion(
    proof: Sequence[bytes], index: int, leaf: bytes, size: int, root: bytes
) -> bool:
    """Whether the tree with this size and root has `leaf` at `index`."""
    if not 0 <= index < size or len(proof) != len(subtrees := inclusion_subtrees(index, size)):
        return False
    digest = leaf
    for subtree, sibling in zip(subtrees, proof, strict=True):
        digest = node_hash(sibling, digest) if subtree.start < index else node_hash(digest, sibling)
    return digest == root


def consistency_subtrees(old_size: int, size: int) -> list[Subtree]:
    """Return the largest subtree that ends where the old tree does, and its siblings upwards.

    If that subtree is the whole old tree it is left out, because the checker has its hash.
    """
    if not 0 < old_size <= size:
        raise ValueError(f"a tree of {size} leaves does not extend one of {old_size}")
    subtree, siblings = Subtree(0, size), []
    while subtree.stop != old_size:
        left, right = subtree.halves()
        subtree, sibling = (left, right) if old_size <= left.stop else (right, left)
        siblings.append(sibling)
    return ([subtree] if subtree.start else []) + siblings[::-1]


def prove_consistency(old_size: int, size: int, hashes: Mapping[Subtree, bytes]) -> list[bytes]:
    return [hashes[subtree] for subtree in consistency_subtrees(old_size, size)]


def check_consistency(
    proof: Sequence[bytes], old_size: int, old_root: bytes, size: int, root: bytes
) -> bool:
    """Whether the tree with this size and root begins with all the leaves of the old one."""
    if not 0 < old_size <= size or len(proof) != len(
        subtrees := consistency_subtrees(old_size, size)
    ):
        return False
    steps = list(zip(subtrees, proof, strict=True))
    old = new = steps.pop(0)[1] if subtrees and subtrees[0].stop == old_size else old_root
    for subtree, sibling in steps:
        if subtree.start < old_size:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
        else:
            new = node_hash(new, sibling)
    return (old, new) == (old_root, root)
