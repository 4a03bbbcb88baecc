"""Encodes a handler's values and exceptions as JSON, and restores them with their types.

A value is stored as a plain JSON *view*, which people, prompts and redaction read, and a *sidecar*
that says how to restore it. `sidecar.py` gives the format, and `kinds/` the types that it covers.
Stored data can name a class, but never a function to call.
"""

from minutebook.memory.decisions.codec.decoder import decode
from minutebook.memory.decisions.codec.encoder import encode, opaque
from minutebook.memory.decisions.codec.sidecar import (
    PLAIN,
    Encoded,
    RestoreError,
    Trust,
    same_types,
    unrestorable,
)

__all__ = [
    "PLAIN",
    "Encoded",
    "RestoreError",
    "Trust",
    "decode",
    "encode",
    "opaque",
    "same_types",
    "unrestorable",
]
