"""What this process has read of agents' indexes and items, up to a total size.

Nothing is served without a stamp that was read from the database for the search at hand. An
erasure, a repair or a restore changes the agent's stamp, so every process drops what it kept.
"""

import os
import threading
from collections.abc import Hashable
from contextlib import suppress
from operator import itemgetter
from typing import Any, TypeAlias

from cachetools import LRUCache

from minutebook.events.agents import Agent

MAX_BYTES = 256 * 2**20
"""For all agents together. What was used longest ago goes first."""

_OVERHEAD = 1024
"""About what the Python objects around an entry take."""

_Key: TypeAlias = tuple[bytes, str | None, Hashable]

_entries = LRUCache[_Key, tuple[Any, int]](MAX_BYTES, getsizeof=itemgetter(1))
_lock = threading.Lock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class Cache:
    """One agent's part of the cache. Values must be immutable, since threads share them."""

    def __init__(self, agent: Agent, stamp: str) -> None:
        self._agent, self._stamp = agent, stamp
        with _lock:
            if (last := _last_stamp(agent)) == stamp:
                return
            if last is not None:
                for key in [key for key in _entries if key[0] == agent.uuid.bytes]:
                    del _entries[key]
            _entries[_stamp_key(agent)] = stamp, _OVERHEAD

    def get(self, name: Hashable) -> Any:
        with _lock:
            return _entries.get(self._key(name), (None, 0))[0]

    def put(self, name: Hashable, value: object, size: int) -> None:
        """Keep a value of `size` bytes, unless it cannot fit or the stamp has been replaced."""
        with _lock, suppress(ValueError):
            if _last_stamp(self._agent) == self._stamp:
                _entries[self._key(name)] = value, size + _OVERHEAD

    def _key(self, name: Hashable) -> _Key:
        return self._agent.uuid.bytes, self._stamp, name


def has_searched(agent: Agent) -> bool:
    with _lock:
        return _stamp_key(agent) in _entries


def _last_stamp(agent: Agent) -> str | None:
    stamp: str | None = _entries.get(_stamp_key(agent), (None, 0))[0]
    return stamp


def _stamp_key(agent: Agent) -> _Key:
    return agent.uuid.bytes, None, None
