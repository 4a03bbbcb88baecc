"""Terms: the form in which the index holds words.

Postgres stems each word and drops stop words. What is stored is a hash of the stem and the agent:
a GIN index never drops a key, so words in it would outlive their erasure.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from minutebook.events import subjects
from minutebook.events.encoding import encode
from minutebook.events.storage.statements import Statement
from minutebook.memory.items import Revision
from minutebook.projections.search.tables import GENERAL
from minutebook.projections.search.texts import is_identifier, words
from minutebook.projections.store import Transaction

TERM_BYTES = 8

COMMON = 100
"""A word in this many items counts as common, and its items are counted no further."""

_PART_WORDS = 20_000  # A tsvector holds at most a megabyte.
_QUERY_WORDS = 256


def terms_sql(text: str) -> str:
    """Return SQL for the tsvector of the terms of `text`, an expression of spaced words."""
    return f"""array_to_tsvector(ARRAY(
        SELECT encode(substr(sha256(
            convert_to((SELECT CAST(:agent AS integer) || ' ') || stem, 'UTF8')
        ), 1, 6), 'base64')
        FROM string_to_table({text}, ' ') AS word, unnest(
            CASE WHEN word ~ '^[a-z]+$' THEN ts_lexize('english_stem', word) ELSE ARRAY[word] END
        ) AS stem
    ))"""


_PARTS = """json_to_recordset((SELECT CAST(:parts AS json)))
    AS (revision bigint, part integer, kind text, subject text, words text)"""
_ADD = Statement(f"""
    INSERT INTO minutebook.search_terms
    SELECT :agent, revision, part, kind, decode(subject, 'hex'), {terms_sql("words")} FROM {_PARTS}
    ON CONFLICT DO NOTHING
""")
_TERMS_OF = Statement(f"SELECT revision, part, CAST({terms_sql('words')} AS text) FROM {_PARTS}")


class QueryTerms(NamedTuple):
    terms: list[str]
    identifiers: list[bool]
    """For each term, whether it is an identifier."""


def query_words(query: str) -> tuple[list[str], list[str]]:
    """Return the words of a query that count, and the identifiers among them."""
    found = words(query)
    identifiers = list(filter(is_identifier, found))[:_QUERY_WORDS]
    return list(dict.fromkeys(identifiers + found))[:_QUERY_WORDS], identifiers


def add_words(tx: Transaction, positions: Collection[int]) -> None:
    """Index the words of some revisions. They are read under the lock, so none is erased."""
    revisions = tx.written(positions)
    tokens = {
        name: GENERAL if name is None else subjects.token(tx.connection, tx.agent.family, name)
        for name in {revision.item.subject for revision in revisions}
    }
    parts = [
        part | {"kind": revision.item.kind, "subject": tokens[revision.item.subject].hex()}
        for revision in revisions
        for part in _parts(revision)
    ]
    if parts:
        _ADD(tx.connection, agent=tx.agent.id, parts=encode(parts).decode())


def terms_of(
    connection: sa.Connection, agent: int, revisions: Iterable[Revision]
) -> list[tuple[int, int, str]]:
    """Return (revision, part, terms) for each row that `add` would store."""
    parts = [part for revision in revisions for part in _parts(revision)]
    return _TERMS_OF(connection, agent=agent, parts=encode(parts).decode())


def _parts(revision: Revision) -> Iterator[dict[str, int | str]]:
    found = words(f"{revision.item.name} {revision.item.text}")
    for part, start in enumerate(range(0, len(found) or 1, _PART_WORDS)):
        some = " ".join(found[start : start + _PART_WORDS])
        yield {"revision": revision.position, "part": part, "words": some}
