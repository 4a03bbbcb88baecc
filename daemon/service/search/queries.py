"""Turns a recall's query into a vector.

MiniLM's time grows with a text's length, and a caller waits for it. So it embeds a query's first
line apart from the other lines, its *context*, and takes the mean. In a conversation the context is
what was said earlier, which can be embedded while the user is still typing.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from contextvars import ContextVar
from hashlib import sha256

from minutebook.memory.decisions import threads
from minutebook.memory.embedder import Embedder, Vectors
from minutebook.projections.search.texts import PASSAGE_CHARACTERS, sanitise
from minutebook.workers.embedders import LOCAL, open_embedder

_MAX_CONTEXTS = 4096
_contexts: OrderedDict[bytes, Vectors] = OrderedDict()
"""The latest vectors, by a digest. Only a caller who has the text can find one."""
_preparing = threading.Semaphore(4)
"""Work that may never be needed gets only so many threads, and no queue."""
_expected: "ContextVar[tuple[str, Future[Vectors] | None]]" = ContextVar("expected")


def embed(embedder: Embedder, query: str) -> Vectors:
    expected, future = _expected.get(("", None))
    if future and (expected, LOCAL) == (query, embedder.name) and not future.cancel():
        return future.result()
    return _query(embedder, query)


def expecting(embedder_name: str | None, query: str) -> AbstractContextManager[None]:
    """Start to embed a query now, for a recall that comes later in the block."""
    future = _start(_query, embedder_name, query) if query else None
    return threads.bound(_expected, (query, future))


def prepare(embedder_name: str, context: str) -> "Future[Vectors] | None":
    """Start to embed a context that a query is likely to have soon, if a thread is free for it.

    Nobody need wait for the result. If it fails, the recall tries again and reports the error.
    """
    return _start(_context, embedder_name, context)


def _start(
    work: "Callable[[Embedder, str], Vectors]", embedder_name: str | None, text: str
) -> "Future[Vectors] | None":
    embedder = open_embedder(LOCAL, timeout=0) if embedder_name == LOCAL else None
    if not (embedder and _preparing.acquire(blocking=False)):
        return None
    try:
        future = threads.executor("client").submit(work, embedder, text)
    except RuntimeError:  # The main thread has ended, and Python starts no more work.
        _preparing.release()
        return None
    future.add_done_callback(lambda _: _preparing.release())
    return future


def _query(embedder: Embedder, query: str) -> Vectors:
    first, _, context = query.strip().partition("\n")
    if embedder.name != LOCAL or not context:
        return _vector(embedder, query)
    total = _weight(first) * _vector(embedder, first)
    total += _weight(context) * _context(embedder, context)
    total /= (total @ total) ** 0.5
    return total


def _weight(text: str) -> int:
    """Each part counts for as much of it as MiniLM reads, roughly."""
    return min(len(text), PASSAGE_CHARACTERS)


def _context(embedder: Embedder, text: str) -> Vectors:
    digest = sha256(sanitise(text).encode()).digest()
    if (vector := _contexts.get(digest)) is None:
        vector = _contexts[digest] = _vector(embedder, text)
        if len(_contexts) > _MAX_CONTEXTS:
            _contexts.popitem(last=False)
    return vector


def _vector(embedder: Embedder, text: str) -> Vectors:
    vector: Vectors = embedder.embed([sanitise(text)[: 2 * PASSAGE_CHARACTERS]], query=True)[0]
    return vector
