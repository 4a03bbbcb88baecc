"""Verifies logs, signs checkpoints, and exports and imports bundles.

Nothing is signed unless the whole log verifies. Each checkpoint that a home keeps extends its last
one, so a log that was cut short or rewritten keeps failing until an operator accepts the loss.

An imported agent keeps its UUID, so its checkpoints still verify. What a relative in the receiving
database has erased is left out. A database with no relative knows of no erasure, so repeat it.
"""
