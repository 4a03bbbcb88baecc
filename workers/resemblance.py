"""Finds the items in memory that a new item nearly repeats, or is likely to contradict.

Both sorts say much the same about the same thing, so one measure finds both, and it cannot tell
them apart. The thresholds were chosen with `minilm`, on the pairs in `tests/workers/note_pairs.py`.
"""

from contextlib import suppress
from functools import partial

from minutebook.events.agents import Agent
from minutebook.memory.embedder import EmbedderError
from minutebook.memory.items import Item, Revision
from minutebook.projections.search import nearest
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.nearest import QueryVector
from minutebook.projections.search.spaces import Space
from minutebook.projections.search.state import read_state
from minutebook.projections.search.texts import passages, words
from minutebook.projections.store import Store
from minutebook.workers.embedders import open_embedder

MIN_COSINE = 0.6
MIN_WORD_OVERLAP = 0.35
MAX_RESULTS = 5

_CANDIDATES = 20
_BACKLOG_PASSAGES = 32
_TIMEOUT_SECONDS = 15.0


def resembling(
    store: Store, agent: Agent, embedder: str, version: int, item: Item
) -> list[Revision]:
    """Return the revisions in force at `version` that resemble `item`, the closest first.

    They are of the item's kind, and general or of its subject. The item need not be stored, and
    its own revisions are left out. Texts that the embedder has not embedded are compared by their
    words. This may take the agent's lock, so call it outside any transaction.
    """
    if version == 0:
        return []
    from minutebook.projections.search.searching import Search  # It needs numpy.

    indexer = Indexer(store, agent)
    meaning = _embed(indexer, indexer.catch_up(embedder, version), item)
    with store.reading(agent) as memory:
        search = Search(memory, read_state(memory, embedder, item.text, item.subject), meaning)
        scope = search.scope(version, item.kind, item.subject)
        hits = scope.checked(partial(search.best, by_neighbours=False), _CANDIDATES)
        others = {hit.position: hit for hit, _ in hits if hit.item.identity != item.identity}
        cosines = {}
        if meaning:
            cosines = nearest.cosines(scope, meaning.space, nearest.literal(meaning.vector), others)
    margins = {
        position: cosines[position] - MIN_COSINE
        if position in cosines
        else _word_overlap(item.text, other.item.text) - MIN_WORD_OVERLAP
        for position, other in others.items()
    }
    closest = sorted(margins, key=lambda position: -margins[position])[:MAX_RESULTS]
    return [others[position] for position in closest if margins[position] >= 0]


def _embed(indexer: Indexer, space: Space, item: Item) -> QueryVector | None:
    """Embed the item and the newest of the index's backlog. Return None if no embedder works."""
    with suppress(EmbedderError):
        if embedder := open_embedder(space.embedder, timeout=_TIMEOUT_SECONDS):
            (vector,) = embedder.embed(passages(item)[:1])
            space.check(len(vector))
            if space.has_backlog:
                space = indexer.embed(embedder, space, len(vector), _BACKLOG_PASSAGES, newest=True)
            return QueryVector(space, vector) if space.dimensions else None
    return None


def _word_overlap(first: str, second: str) -> float:
    """Return the Dice coefficient of two texts' word stems, from 0 to 1."""
    one, other = _stems(first), _stems(second)
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _stems(text: str) -> set[str]:
    """Cut each word to five letters. Short words of ASCII letters are mostly stop words."""
    return {
        word[:5] for word in words(text) if len(word) > 3 or not (word.isascii() and word.isalpha())
    }
