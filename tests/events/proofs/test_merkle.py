from hashlib import sha256

import pytest

from minutebook.events.proofs import merkle
from minutebook.events.proofs.merkle import Tree
from tests.events import auditor

# Certificate Transparency's test values for RFC 6962.
ENTRIES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657"]
ENTRIES.append("606162636465666768696a6b6c6d6e6f")
ROOTS = [
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
    "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
    "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
    "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
]
INCLUSIONS = {
    (0, 8): [
        "96a296d224f285c67bee93c30f8a309157f0daa35dc5b87e410b78630a09cfc7",
        "5f083f0a1a33ca076a95279832580db3e0ef4584bdff1f54c8a360f50de3031e",
        "6b47aaf29ee3c2af9af889bc1fb9254dabd31177f16232dd6aab035ca39bf6e4",
    ],
    (5, 8): [
        "bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b",
        "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
        "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    ],
}
CONSISTENCIES = {
    (2, 5): [
        "5f083f0a1a33ca076a95279832580db3e0ef4584bdff1f54c8a360f50de3031e",
        "bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b",
    ],
    (6, 8): [
        "0ebc5d3437fbe2db158b9f126a1d118e308181031d0a949f8dededebc558ef6a",
        "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
        "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    ],
}
LEAVES = [sha256(b"\x00" + bytes.fromhex(entry)).digest() for entry in ENTRIES]
LEAVES += [sha256(bytes([0, number])).digest() for number in range(100, 126)]
SIZES = range(1, len(LEAVES) + 1)


def root(size):
    return Tree(LEAVES[:size]).root()


def inclusion(index, size):
    tree = Tree(LEAVES[:size], merkle.inclusion_subtrees(index, size))
    return merkle.prove_inclusion(index, size, tree.hashes())


def consistency(old_size, size):
    tree = Tree(LEAVES[:size], merkle.consistency_subtrees(old_size, size))
    return merkle.prove_consistency(old_size, size, tree.hashes())


def flipped(digest):
    return bytes([digest[0] ^ 1]) + digest[1:]


def corruptions(proof):
    yield [*proof, LEAVES[0]]
    for at, digest in enumerate(proof):
        yield [*proof[:at], flipped(digest), *proof[at + 1 :]]
        yield [*proof[:at], *proof[at + 1 :]]


def test_the_published_values():
    assert [root(size).hex() for size in range(9)] == ROOTS
    for pair, proof in INCLUSIONS.items():
        assert [digest.hex() for digest in inclusion(*pair)] == proof
    for pair, proof in CONSISTENCIES.items():
        assert [digest.hex() for digest in consistency(*pair)] == proof


@pytest.mark.parametrize("size", SIZES)
def test_every_leaf_has_a_proof_that_proves_nothing_else(size):
    top = root(size)
    assert top == auditor.root_of(LEAVES[:size])
    for index, leaf in enumerate(LEAVES[:size]):
        proof = inclusion(index, size)
        assert auditor.root_by_path(leaf, index, size, proof) == top
        fits = [i for i in range(-1, size + 1) if merkle.check_inclusion(proof, i, leaf, size, top)]
        assert fits == [index]
        assert not merkle.check_inclusion(proof, index, flipped(leaf), size, top)
        for corrupt in corruptions(proof):
            assert not merkle.check_inclusion(corrupt, index, leaf, size, top)


@pytest.mark.parametrize("size", SIZES)
def test_every_prefix_has_a_proof_that_proves_nothing_else(size):
    top = root(size)
    for old_size in range(1, size + 1):
        old, proof = root(old_size), consistency(old_size, size)
        assert auditor.roots_by_proof(old_size, size, proof, old) == (old, top)
        fits = [n for n in range(size + 2) if merkle.check_consistency(proof, n, old, size, top)]
        assert fits == [old_size]
        assert not merkle.check_consistency(proof, old_size, flipped(old), size, top)
        assert not merkle.check_consistency(proof, old_size, old, size, flipped(top))
        for corrupt in corruptions(proof):
            assert not merkle.check_consistency(corrupt, old_size, old, size, top)


def test_a_tree_keeps_one_hash_for_each_level():
    assert len(Tree([LEAVES[0]] * (2**12 - 1)).hashes()) == 12


def test_nothing_outside_a_tree_can_be_proved():
    with pytest.raises(ValueError, match="no leaf 3"):
        merkle.inclusion_subtrees(3, 3)
    with pytest.raises(ValueError, match="does not extend"):
        merkle.consistency_subtrees(4, 3)
