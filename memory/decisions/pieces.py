"""Packs the pieces that a stream or a generator yielded, for the record.

Pieces of text are stored as one text and their lengths, so that redaction finds a secret that
spans several, and a reader sees the whole.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from minutebook.events.encoding import Json
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.codec import Encoded


def pack(pieces: Sequence[Encoded]) -> Json:
    values = [piece.json for piece in pieces]
    if all(isinstance(piece.json, str) and piece.types == codec.PLAIN for piece in pieces):
        return pack_text(values)
    return {"value": values, "types": [piece.types for piece in pieces]}


def pack_text(pieces: Sequence[str]) -> Json:
    return {"value": "".join(pieces), "lengths": [len(piece) for piece in pieces]}


def unpack(packed: Json) -> list[Encoded]:
    match packed:
        case {"value": str(text), "lengths": lengths}:
            bounds = pairwise(accumulate(lengths, initial=0))
            return [Encoded(text[start:end], codec.PLAIN) for start, end in bounds]
        case {"value": values, "types": types}:
            return list(map(Encoded, values, types))
    return []
