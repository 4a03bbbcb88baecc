"""Reads, in one round trip, all that a search must ask of the database even if it has a cache."""

from typing import NamedTuple

from minutebook.events import subjects
from minutebook.events.storage.statements import Statement
from minutebook.events.types.housekeeping import ErasureMade
from minutebook.projections.memory import Memory
from minutebook.projections.search.spaces import SPACE_COLUMNS, Space
from minutebook.projections.search.terms import QueryTerms, query_words, terms_sql

# Planning takes far longer than running. Behind a subquery, a value is hidden from the planner,
# which then keeps one plan.
_AGENT = "(SELECT CAST(:agent AS integer))"
_SUBJECT, _WORDS, _IDENTIFIERS = (
    f"(SELECT CAST(:{name} AS text))" for name in ("subject", "words", "identifiers")
)
# After a restore, a version's number may name other items. Any restore either starts a server or
# makes a new database or table.
_STAMP = f"""concat_ws(' ',
    (
        SELECT max(position) FROM minutebook.events
        WHERE agent = {_AGENT} AND type = '{ErasureMade.type_name}'
    ),
    'repairs', (SELECT max(repairs) FROM minutebook.search_spaces WHERE agent = {_AGENT}),
    extract(epoch FROM pg_postmaster_start_time()),
    (SELECT oid FROM pg_database WHERE datname = current_database()),
    pg_relation_filenode('minutebook.spans')
)"""
_STATE = Statement(f"""
    SELECT
        (SELECT coalesce(max(version), 0) FROM minutebook.versions WHERE agent = {_AGENT}),
        {_STAMP},
        ARRAY(
            SELECT token FROM minutebook.subjects
            WHERE family = :family AND minutebook.normal_name(name) = {_SUBJECT} ORDER BY token
        ),
        (SELECT max(normal_key) FROM minutebook.aliases WHERE agent = {_AGENT})
            IS DISTINCT FROM '',
        tsvector_to_array({terms_sql(_WORDS)}),
        tsvector_to_array({terms_sql(_IDENTIFIERS)}),
        space.*
    FROM (SELECT) AS always LEFT JOIN (
        SELECT {SPACE_COLUMNS} FROM minutebook.search_spaces
        WHERE agent = {_AGENT} AND embedder = :embedder
    ) AS space ON true
""")


class State(NamedTuple):
    version: int
    """The version in force."""
    stamp: str
    """Changes whenever what was read of the index or the items may no longer be used."""
    tokens: tuple[bytes, ...]
    """The subject's."""
    has_namesakes: bool
    """Whether one item may be held under two keys. See `spellings`."""
    terms: QueryTerms
    space: Space | None


def read_state(memory: Memory, embedder: str, query: str, subject: str | None) -> State:
    words, identifiers = query_words(query)
    version, stamp, tokens, has_aliases, terms, exact, *space = _STATE(
        memory.connection,
        agent=memory.agent.id,
        family=memory.agent.family,
        subject=None if subject is None else subjects.check(subject),
        words=" ".join(words),
        identifiers=" ".join(identifiers),
        embedder=embedder,
    )[0]
    return State(
        version,
        stamp,
        tuple(tokens),
        has_aliases or len(tokens) > 1,
        QueryTerms(terms, [term in exact for term in terms]),
        None if space[0] is None else Space._make(space),
    )
