"""Full-text search over hashed lexemes.

Postgres stems each word and drops stop words. What is stored is a hash of the lexeme and the agent:
a GIN index never drops a key, so words in it would outlive their erasure.

`ts_rank` does not know how rare a word is, so matches are weighed here. Only items in scope count
towards a weight: a past version ranks as it did then, and no subject's items affect another's.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sa

from minutebook.events.encoding import encode
from minutebook.events.storage.statements import array
from minutebook.memory.items import Revision
from minutebook.projections.search.scope import ELIGIBLE, IN_FORCE, Scope
from minutebook.projections.search.texts import is_identifier, words

COMMON = 100
"""A word in this many items counts as common, and its items are counted no further."""

_PART_WORDS = 20_000  # A tsvector holds at most a megabyte.
_QUERY_WORDS = 256
_RARE_MATCHES = 2_000
"""Every item with a rare word is a candidate, rarest word first, up to so many in all."""

_TERM = """encode(substr(sha256(
    convert_to(CAST(:agent AS integer) || ' ' || lexeme, 'UTF8')
), 1, 6), 'base64')"""
_LEXEMES = """unnest(
    CASE WHEN word ~ '^[a-z]+$' THEN ts_lexize('english_stem', word) ELSE ARRAY[word] END
) AS lexeme"""

_TERMS = f"""array_to_tsvector(ARRAY(
    SELECT {_TERM} FROM string_to_table(words, ' ') AS word, {_LEXEMES}
))"""
_PARTS = """json_to_recordset(CAST(:parts AS json))
    AS (revision bigint, part integer, kind text, subject text, words text)"""

_ADD = sa.text(f"""
    INSERT INTO minutebook.search_terms
    SELECT :agent, revision, part, kind, decode(subject, 'hex'), {_TERMS} FROM {_PARTS}
    ON CONFLICT DO NOTHING
""")
_TERMS_OF = sa.text(f"SELECT revision, part, CAST({_TERMS} AS text) FROM {_PARTS}")

# OFFSET 0 keeps the scope's conditions from drawing the planner away from the GIN index.
_COUNT = f"""
    SELECT term, identifier, (
        SELECT count(*) FROM (
            SELECT FROM (
                SELECT * FROM minutebook.search_terms WHERE terms @@ CAST(term AS tsquery) OFFSET 0
            ) AS entry
            WHERE agent = :agent AND {ELIGIBLE} AND {IN_FORCE} LIMIT {COMMON}
        ) AS matches
    )
    FROM (
        SELECT quote_literal({_TERM}) AS term, min(place) AS place,
            bool_or(identifier) AS identifier
        FROM unnest(CAST(:words AS text[]), CAST(:identifiers AS boolean[]))
            WITH ORDINALITY AS asked (word, identifier, place), {_LEXEMES}
        GROUP BY 1
    ) AS asked
    ORDER BY place
"""

# Sorting comes first, so that only the newest are looked up in `spans`.
_NEWEST = f"""
    SELECT * FROM (
        SELECT * FROM (
            SELECT * FROM minutebook.search_terms WHERE terms @@ CAST(:query AS tsquery) OFFSET 0
        ) AS entry
        WHERE agent = :agent AND {ELIGIBLE} ORDER BY revision DESC OFFSET 0
    ) AS entry
    WHERE {IN_FORCE} LIMIT greatest(:limit, {COMMON})
"""
# The candidates: items with any rare word; the newest with every common word, and with some; and
# those that the caller names. Each comes with the places of the query's terms that it holds.
_MATCH = f"""
    SELECT revision, length(terms), ARRAY(
        SELECT place - 1
        FROM unnest(CAST(:terms AS tsquery[])) WITH ORDINALITY AS asked (term, place)
        WHERE terms @@ term
    )
    FROM (
        SELECT * FROM (
            SELECT * FROM minutebook.search_terms WHERE terms @@ CAST(:rare AS tsquery) OFFSET 0
        ) AS entry
        WHERE agent = :agent AND {ELIGIBLE} AND {IN_FORCE}
        UNION ALL ({_NEWEST.replace(":query", ":every")})
        UNION ALL ({_NEWEST.replace(":query", ":some")})
        UNION ALL
        SELECT * FROM minutebook.search_terms
        WHERE agent = :agent AND revision = ANY(CAST(:also AS bigint[]))
    ) AS candidates
"""


class Match(NamedTuple):
    coverage: float = 0.0
    """The share of the query's words that the item holds, with rare words counting for more."""
    exactness: float = 0.0
    """1 if it is the only item that holds the query's identifiers; 0 if it holds none of them."""


class _Term(NamedTuple):
    query: str
    identifier: bool
    items: int

    @property
    def weight(self) -> float:
        return 1 / (1 + math.log(self.items or 1))


def add(connection: sa.Connection, agent: int, revisions: Iterable[tuple[Revision, bytes]]) -> None:
    """Index revisions, each with its subject's token. The caller must hold the agent's lock."""
    parts = [
        part | {"kind": revision.item.kind, "subject": subject.hex()}
        for revision, subject in revisions
        for part in _parts(revision)
    ]
    connection.execute(_ADD, {"agent": agent, "parts": encode(parts).decode()})


def terms_of(
    connection: sa.Connection, agent: int, revisions: Iterable[Revision]
) -> list[tuple[int, int, str]]:
    """Return (revision, part, terms) for each row that `add` would store."""
    parts = [part for revision in revisions for part in _parts(revision)]
    rows = connection.execute(_TERMS_OF, {"agent": agent, "parts": encode(parts).decode()})
    return [(revision, part, terms) for revision, part, terms in rows]


def matches(
    scope: Scope, query: str, limit: int, also: Collection[int], *, enough: bool = False
) -> dict[int, Match]:
    """Score the likeliest items, and those in `also`, against a query. Return them by revision.

    If `also` is `enough`, no item becomes a candidate through one common word alone.
    """
    asked = _terms(scope, query)
    held = sorted((term for term in asked if term.items), key=lambda term: term.items)
    if not held:
        return {}
    totals = accumulate(term.items for term in held)
    rare = [
        term
        for term, total in zip(held, totals, strict=True)
        if term.items < COMMON and total <= _RARE_MATCHES
    ]
    common = held[len(rare) :]
    too_few = not enough and (not rare or rare[-1].items < limit)
    rows = scope.execute(
        _MATCH,
        terms=[term.query for term in held],
        rare=_joined("|", rare),
        every=_joined("&", common) if len(common) > 1 else None,
        some=_joined("|", common) if too_few else None,
        also=array(also),
        limit=limit,
    )
    weights = [term.weight for term in held]
    whole = sum(term.weight for term in asked)
    identifiers = sum(term.identifier for term in held) or 1
    found: dict[int, Match] = {}
    for revision, length, places in rows:
        if places:
            brevity = length**-0.03  # A long item holds some of any query's words by chance.
            match = Match(
                coverage=brevity * sum(weights[place] for place in places) / whole,
                exactness=sum(weights[p] for p in places if held[p].identifier) / identifiers,
            )
            found[revision] = max(match, found.get(revision, match), key=sum)
    return found


def _parts(revision: Revision) -> Iterator[dict[str, int | str]]:
    found = words(f"{revision.item.name} {revision.item.text}")
    for part, start in enumerate(range(0, len(found) or 1, _PART_WORDS)):
        some = " ".join(found[start : start + _PART_WORDS])
        yield {"revision": revision.position, "part": part, "words": some}


def _terms(scope: Scope, query: str) -> list[_Term]:
    asked = sorted(words(query), key=is_identifier, reverse=True)[:_QUERY_WORDS]
    rows = scope.execute(_COUNT, words=asked, identifiers=list(map(is_identifier, asked)))
    return [_Term(*row) for row in rows]


def _joined(operator: str, terms: Sequence[_Term]) -> str | None:
    return operator.join(term.query for term in terms) or None
