"""Has Postgres pick the likeliest items, for a search that has no whole catalog to rank."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from minutebook.events.storage.statements import array
from minutebook.projections.search import entries, nearest
from minutebook.projections.search.blocks import Block
from minutebook.projections.search.nearest import QueryVector
from minutebook.projections.search.neighbours import AFTER, BEFORE
from minutebook.projections.search.ranking import rank
from minutebook.projections.search.scope import ELIGIBLE, IN_FORCE, Scope
from minutebook.projections.search.spaces import Space
from minutebook.projections.search.terms import COMMON, QueryTerms

FEWEST_CANDIDATES = 20

_RARE_MATCHES = 2_000
"""Every item with a rare word is a candidate, rarest word first, up to so many in all."""

# OFFSET 0 keeps the scope's conditions from drawing the planner away from the GIN index.
_MATCHING = f"""(
    SELECT * FROM minutebook.search_terms WHERE terms @@ CAST(query AS tsquery) OFFSET 0
) AS entry WHERE agent = :agent AND {ELIGIBLE}"""
_HOLDERS = f"""
    SELECT ARRAY(SELECT revision FROM {_MATCHING} AND {IN_FORCE} LIMIT {COMMON})
    FROM unnest(CAST(:queries AS text[])) WITH ORDINALITY AS asked (query, place) ORDER BY place
"""
# Sorting comes first, so that only the newest are looked up in `spans`.
_NEWEST = f"""
    SELECT revision FROM unnest(CAST(:queries AS text[])) AS query, LATERAL (
        SELECT revision FROM (
            SELECT revision FROM {_MATCHING} ORDER BY revision DESC OFFSET 0
        ) AS entry
        WHERE {IN_FORCE} LIMIT greatest(:limit, {COMMON})
    ) AS newest
"""
_SIDE = f"""ARRAY(
    SELECT revision FROM (
        SELECT DISTINCT revision FROM minutebook.search_terms
        WHERE agent = :agent AND subject = hit.subject AND kind = hit.kind
            AND revision {{}} hit.revision AND revision <= :last
        ORDER BY revision {{}} OFFSET 0
    ) AS entry
    WHERE {IN_FORCE} LIMIT {{}}
)"""
_AROUND = f"""
    SELECT {_SIDE.format("<", "DESC", BEFORE)} || revision || {_SIDE.format(">", "ASC", AFTER)}
    FROM unnest(CAST(:revisions AS bigint[])) AS wanted, LATERAL (
        SELECT * FROM minutebook.search_terms WHERE agent = :agent AND revision = wanted LIMIT 1
    ) AS hit
"""


def best(
    scope: Scope, query: QueryTerms, meaning: QueryVector | None, k: int, *, by_neighbours: bool
) -> dict[int, float]:
    """Rank the items that are nearest in meaning, and those that best match the words."""
    limit = max(k, FEWEST_CANDIDATES)
    with scope.tuned() as scope:
        near = {}
        if meaning:
            near = nearest.nearest(scope, meaning.space, nearest.literal(meaning.vector), limit)
        enough = meaning is not None and len(near) >= limit and not meaning.space.has_backlog
        matching, counts = _by_words(scope, query.terms, limit, enough=enough)
        ranked = partial(rank, query=query, counts=counts)
        by_words = _read(scope, None, matching)
        if meaning is None:
            return ranked(by_words, vector=None, k=k)
        likeliest = _read(scope, meaning.space, {*near, *ranked(by_words, vector=None, k=limit)})
        scores = ranked(likeliest, vector=meaning.vector, k=k)
        if not by_neighbours:
            return scores
        # Only a hit can raise its neighbours to be hits.
        stretches = _stretches(scope, meaning.space, list(scores)[:FEWEST_CANDIDATES])
    scores |= ranked(stretches, vector=meaning.vector, k=k, by_neighbours=True)
    return dict(sorted(scores.items(), key=lambda hit: hit[::-1], reverse=True)[:k])


def _stretches(scope: Scope, space: Space, revisions: list[int]) -> list[Block]:
    """Return blocks of consecutive items, which hold these revisions and those around each."""
    stretches: list[set[int]] = []
    for (around,) in scope.execute(_AROUND, revisions=array(revisions)):
        overlapping = [stretch for stretch in stretches if not stretch.isdisjoint(around)]
        stretches = [stretch for stretch in stretches if stretch not in overlapping]
        stretches.append(set(around).union(*overlapping))
    return [block for stretch in stretches for block in _read(scope, space, stretch)]


def _by_words(
    scope: Scope, terms: Sequence[str], limit: int, *, enough: bool
) -> tuple[set[int], list[int]]:
    """Return the items with a rare term or every common one, and how many hold each term.

    Unless there are `enough` candidates without them, items with any common term are added.
    """
    quoted = [f"'{term}'" for term in terms]
    holders = [revisions for (revisions,) in scope.execute(_HOLDERS, queries=quoted)]
    held = [(term, some) for term, some in zip(quoted, holders, strict=True) if some]
    held.sort(key=lambda pair: len(pair[1]))
    totals = accumulate(len(some) for _, some in held)
    rare = [
        some
        for (_, some), total in zip(held, totals, strict=True)
        if len(some) < COMMON and total <= _RARE_MATCHES
    ]
    common = [term for term, _ in held[len(rare) :]]
    queries = ["&".join(common)] if len(common) > 1 else []
    if common and not enough and (not rare or len(rare[-1]) < limit):
        queries.append("|".join(common))
    newest = scope.execute(_NEWEST, queries=queries, limit=limit) if queries else []
    return set[int]().union(*rare, *newest), list(map(len, holders))


def _read(scope: Scope, space: Space | None, revisions: set[int]) -> list[Block]:
    return list(entries.read(scope.memory, space, scope.subjects, revisions).values())
