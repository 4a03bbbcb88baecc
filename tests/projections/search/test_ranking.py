import numpy as np
import pytest

from minutebook.projections.search import ranking
from minutebook.projections.search.blocks import Block, integers, term_numbers
from minutebook.projections.search.terms import QueryTerms


@pytest.mark.parametrize("shared", [0, 3])
def test_estimating_most_cosines_changes_no_hit(monkeypatch, shared):
    """With `shared`, all vectors point much the same way, as some embedders' do."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(3001, 12)) @ random.normal(size=(12, 200)) / 12**0.5 + shared
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    query, vectors = vectors[0].astype(np.float32), vectors[1:].astype(np.float32)
    rows, farthest = np.arange(len(vectors)), np.argmin(vectors @ query)
    block = Block(rows + 1, term_numbers("ERR-4471"), integers([farthest]), vectors, rows)
    terms = QueryTerms(["ERR-4471"], [True])
    exactly = ranking.rank([block], terms, query, 10)
    assert next(iter(exactly)) == farthest + 1

    monkeypatch.setattr(ranking, "EXACT_BYTES", 0)
    assert ranking.rank([block], terms, query, 10) == exactly
    assert "sketch" in vars(block)
