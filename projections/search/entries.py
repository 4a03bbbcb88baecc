"""Reads items' entries from the index into blocks."""

from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from minutebook.events.storage.statements import Row, Statement, array
from minutebook.projections.memory import Memory
from minutebook.projections.search.blocks import Block, integers, term_numbers
from minutebook.projections.search.nearest import width
from minutebook.projections.search.spaces import Space

# The binary form of a vector is four bytes of header, and then its numbers.
_ENTRIES = Statement("""
    SELECT kind, wanted, terms, (
        SELECT coalesce(string_agg(substr(halfvec_send(vector), 5), '' ORDER BY part), '')
        FROM minutebook.search_vectors WHERE space = :space AND revision = wanted
    )
    FROM unnest((SELECT CAST(:revisions AS bigint[]))) AS wanted, LATERAL (
        SELECT min(kind) AS kind, bool_and(subject = ANY(CAST(:subjects AS bytea[]))) AS is_wanted,
            string_agg(array_to_string(tsvector_to_array(terms), ''), '') AS terms
        FROM minutebook.search_terms WHERE agent = :agent AND revision = wanted
    ) AS entry
    WHERE is_wanted
""")


def read(
    memory: Memory, space: Space | None, subjects: Sequence[bytes], revisions: Collection[int]
) -> dict[str, Block]:
    """Return a block for each kind, of those revisions that are about one of `subjects`.

    With no space, the blocks have no vectors.
    """
    if not revisions:
        return {}
    rows = _ENTRIES(
        memory.connection,
        agent=memory.agent.id,
        space=space.id if space else None,
        subjects=list(subjects),
        revisions=array(revisions),
    )
    dimensions = (space and space.dimensions) or 1
    by_kind = groupby(sorted(rows), key=itemgetter(0))
    return {kind: _block(list(some), dimensions) for kind, some in by_kind}


def _block(rows: list[Row], dimensions: int) -> Block:
    _, revisions, texts, binaries = zip(*rows, strict=True)
    places = np.arange(len(rows))
    held = [term_numbers(text) for text in texts]
    terms, term_rows = np.concatenate(held), np.repeat(places, list(map(len, held)))
    order = np.argsort(terms, kind="stable")
    padded = np.dtype((">f2", width(dimensions)))
    vectors = np.frombuffer(b"".join(binaries), padded)[:, :dimensions].astype(np.float32)
    vector_rows = np.repeat(places, [len(binary) // padded.itemsize for binary in binaries])
    return Block(integers(revisions), terms[order], term_rows[order], vectors, vector_rows)
