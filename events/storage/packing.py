"""Compresses bodies for storage. Hashes cover the unpacked bytes, so the packing may change.

A small body is stored as it is, and starts with "{". A large one is stored as "z", a CRC-32 and a
Zstandard frame. The CRC covers the frame, some of whose bits do not affect what it unpacks to.
"""

import sys
from zlib import crc32

from minutebook.events.errors import DamagedError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_WORTH_COMPRESSING = 400
_LEVEL = 5
"""Packs a grid 7% tighter than the default. Higher levels cost several times as much."""
_COMPRESSED = b"z"


def pack(body: bytes) -> bytes:
    if len(body) < _WORTH_COMPRESSING:
        return body
    frame = zstd.compress(body, _LEVEL)
    return _COMPRESSED + crc32(frame).to_bytes(4) + frame


def unpack(stored: bytes) -> bytes:
    if not stored.startswith(_COMPRESSED):
        return stored
    checksum, frame = stored[1:5], stored[5:]
    if checksum != crc32(frame).to_bytes(4):
        raise DamagedError("its compressed body fails its checksum")
    try:
        return zstd.decompress(frame)
    except zstd.ZstdError as error:
        raise DamagedError("its compressed body does not unpack") from error
