"""Combines full-text and vector search into one ranking.

Scores are added, not ranks: by rank, an item that shares one stray word with the query would beat
a true paraphrase, and ERR-4417 would be as good an answer as ERR-4471.
"""

from typing import NamedTuple

from minutebook.memory.embedder import Vectors
from minutebook.projections.search import fulltext, nearest
from minutebook.projections.search.fulltext import Match
from minutebook.projections.search.scope import Scope
from minutebook.projections.search.spaces import Space

FEWEST_CANDIDATES = 20


class QueryVector(NamedTuple):
    """A query's vector, and the space in which to look for it."""

    space: Space
    vector: Vectors


def rank(scope: Scope, query: str, meaning: QueryVector | None, k: int) -> dict[int, float]:
    """Return the scores of the best `k` revisions, best first. The newer wins a tie."""
    limit = max(k, FEWEST_CANDIDATES)
    cosines: dict[int, float] = {}
    if meaning is None:
        matches = fulltext.matches(scope, query, limit, also=())
    else:
        space, vector = meaning.space, nearest.literal(meaning.vector)
        cosines = nearest.nearest(scope, space, vector, limit)
        enough = len(cosines) >= limit and not space.has_backlog
        matches = fulltext.matches(scope, query, limit, also=cosines, enough=enough)
        if unmeasured := _best(matches, {}, limit).keys() - cosines.keys():
            cosines |= nearest.cosines(scope, space, vector, unmeasured)
    return _best(matches, cosines, k)


def _best(matches: dict[int, Match], cosines: dict[int, float], count: int) -> dict[int, float]:
    scored = [
        (_score(matches.get(revision, Match()), cosines.get(revision, 0.0)), revision)
        for revision in matches.keys() | cosines.keys()
    ]
    return {revision: score for score, revision in sorted(scored, reverse=True)[:count]}


def _score(match: Match, cosine: float) -> float:
    # Squared, so that a stray word counts for little and the whole query for much.
    return round((cosine + match.coverage**2) / 2 + match.exactness, 6)
