"""Proofs that a log is unchanged: its hashes, its Merkle tree, and signed checkpoints."""
