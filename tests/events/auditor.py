"""A checker that follows docs/reference/proof-format.md, and shares no code with Minutebook.

Usage: python auditor.py BUNDLE PUBLIC_KEY [CHECKPOINT]. It prints the decisions' ids, or fails.
"""

import gzip
import hashlib
import json
import sys
from base64 import b64decode
from pathlib import Path
from uuid import UUID

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

DECISIONS = ("decision.made", "decision.opened")


def h(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def unhex(hashes):
    return [bytes.fromhex(one) for one in hashes]


def leaf(event):
    numbers = [event["position"], event["time"], event.get("cause", 0)]
    sized = [
        event["type"].encode(),
        event["actor"].encode(),
        bytes.fromhex(event.get("trace_id", "")),
        event["facts"].encode(),
        bytes.fromhex(event.get("body_hash", "")),
    ]
    return h(
        b"\x00",
        UUID(event["origin"]).bytes,
        *(number.to_bytes(8) for number in numbers),
        event["type_version"].to_bytes(4),
        *(len(part).to_bytes(4) + part for part in sized),
    )


def split(count):
    power = 1
    while power * 2 < count:
        power *= 2
    return power


def root_of(leaves):
    if len(leaves) == 1:
        return leaves[0]
    k = split(len(leaves))
    return h(b"\x01", root_of(leaves[:k]), root_of(leaves[k:]))


def root_by_path(digest, index, size, path):
    if size == 1:
        assert not path
        return digest
    k, (*below, sibling) = split(size), path
    if index < k:
        return h(b"\x01", root_by_path(digest, index, k, below), sibling)
    return h(b"\x01", sibling, root_by_path(digest, index - k, size - k, below))


def roots_by_proof(old_size, size, proof, old_root):
    """The old root and the new. `old_root` is None once the old tree is no longer one subtree."""
    if old_size == size:
        (digest,) = [old_root, *proof] if old_root else proof
        return digest, digest
    k, (*below, sibling) = split(size), proof
    if old_size <= k:
        old, new = roots_by_proof(old_size, k, below, old_root)
        return old, h(b"\x01", new, sibling)
    old, new = roots_by_proof(old_size - k, size - k, below, None)
    return h(b"\x01", sibling, old), h(b"\x01", sibling, new)


def open_checkpoint(note, key, key_id):
    text, signatures = note.split("\n\n")
    signature = b64decode(signatures.splitlines()[0].removeprefix("— minutebook "))
    assert signature[:4] == key_id
    key.verify(signature[4:], f"{text}\n".encode())
    origin, size, root = text.split("\n")
    return origin.removeprefix("minutebook/"), int(size), b64decode(root)


def check_body(event, erased, tokens, whole):
    was_erased = any(first <= event["position"] <= last for first, last in erased)
    if body := event.get("body"):
        salt, subjects = bytes.fromhex(body["salt"]), sorted(unhex(body["subjects"]))
        digest = h(salt, len(subjects).to_bytes(4), *subjects, body["text"].encode())
        assert (len(salt), digest.hex(), was_erased) == (16, event["body_hash"], False)
        assert not whole or tokens.issuperset(subjects)
    elif "body_hash" in event:
        assert was_erased or (event.get("withheld") and not whole)


def check(data, public_key, earlier=None):
    name, key_id, encoded = public_key.split("+", 2)
    key_id, encoded = bytes.fromhex(key_id), b64decode(encoded)
    assert key_id == h(name.encode(), b"\n", encoded)[:4]
    key = Ed25519PublicKey.from_public_bytes(encoded[1:])

    first, second, rest = gzip.decompress(data).split(b"\n", 2)
    key.verify(bytes.fromhex(json.loads(second)["signature"]), first + b"\n")
    manifest = json.loads(first)
    assert (manifest["format"], manifest["version"]) == ("minutebook-bundle", 1)
    agent, size, root = open_checkpoint(manifest["checkpoint"], key, key_id)
    assert (len(rest), h(rest).hex()) == (manifest["length"], manifest["sha256"])

    entries, whole = [json.loads(line) for line in rest.splitlines()], manifest["whole"]
    erasures, subjects, events = (
        [entry for entry in entries if entry["entry"] == sort]
        for sort in ("erasure", "subject", "event")
    )
    for event in erasures + ([] if whole else events):
        assert event["position"] <= size
        assert root_by_path(leaf(event), event["position"] - 1, size, unhex(event["proof"])) == root
    assert all(erasure["type"] == "erasure.made" for erasure in erasures)
    positions = [event["position"] for event in events]
    assert positions == sorted(set(positions))
    leaves = [leaf(event) for event in events]
    if whole:
        assert positions == list(range(1, size + 1))
        assert (root_of(leaves), events[-1]["origin"]) == (root, agent)
        assert [leaf(e) for e in events if e["type"] == "erasure.made"] == list(map(leaf, erasures))

    erased = [pair for erasure in erasures for pair in json.loads(erasure["facts"])["positions"]]
    tokens = {h(bytes.fromhex(subject["salt"]), subject["name"].encode()) for subject in subjects}
    for event in events:
        check_body(event, erased, tokens, whole)

    if earlier:
        old_agent, old_size, old_root = open_checkpoint(earlier, key, key_id)
        assert old_agent == agent
        if whole:
            assert root_of(leaves[:old_size]) == old_root
        else:
            proof = unhex(manifest["since"]["proof"]) if old_size < size else []
            assert roots_by_proof(old_size, size, proof, old_root) == (old_root, root)
    return [f"d{event['position']}" for event in events if event["type"] in DECISIONS]


if __name__ == "__main__":
    bundle, trusted, *checkpoints = sys.argv[1:]
    notes = [Path(path).read_text(encoding="utf-8") for path in checkpoints]
    print(*check(Path(bundle).read_bytes(), trusted, *notes))
