"""Turns a recall's query into a vector.

MiniLM's time grows with a text's length, and a caller waits for it. So it embeds a query's first
line apart from the other lines, its *context*, and takes the mean. In a conversation the context is
what was said earlier, which can be embedded while the user is still typing.
"""

from collections import OrderedDict
from contextlib import suppress
from hashlib import sha256

from minutebook.memory.embedder import Embedder, EmbedderError, Vectors
from minutebook.projections.search.texts import PASSAGE_CHARACTERS, sanitise
from minutebook.workers.embedders import LOCAL, open_embedder

_MOST_CONTEXTS = 4096
_contexts: OrderedDict[bytes, Vectors] = OrderedDict()
"""The latest vectors, by a digest. Only a caller who has the text can find one."""


def embed(embedder: Embedder, query: str) -> Vectors:
    first, _, context = query.strip().partition("\n")
    if embedder.name != LOCAL or not context:
        return _vector(embedder, query)
    total = _weight(first) * _vector(embedder, first)
    total += _weight(context) * _context(embedder, context)
    total /= (total @ total) ** 0.5
    return total


def prepare(embedder_name: str, context: str) -> None:
    """Embed a context that a query is likely to have soon."""
    if embedder_name == LOCAL and (embedder := open_embedder(LOCAL, timeout=0)):
        with suppress(EmbedderError):  # The recall reports it.
            _context(embedder, context)


def _weight(text: str) -> int:
    """Each part counts for as much of it as MiniLM reads, roughly."""
    return min(len(text), PASSAGE_CHARACTERS)


def _context(embedder: Embedder, text: str) -> Vectors:
    digest = sha256(sanitise(text).encode()).digest()
    if (vector := _contexts.get(digest)) is None:
        vector = _contexts[digest] = _vector(embedder, text)
        if len(_contexts) > _MOST_CONTEXTS:
            _contexts.popitem(last=False)
    return vector


def _vector(embedder: Embedder, text: str) -> Vectors:
    vector: Vectors = embedder.embed([sanitise(text)[: 2 * PASSAGE_CHARACTERS]], query=True)[0]
    return vector
