"""The search index's tables. They hold hashes and vectors, and no word of any item."""

import sqlalchemy as sa
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects.postgresql import TSVECTOR

from minutebook.events.storage.tables import metadata

GENERAL = b""
"""Used in place of a subject's token for an item that has no subject."""

GRAPH_WIDTHS = (384, 768, 1024, 1536, 3072, 4000)
"""The vector sizes that have an HNSW index. A vector is padded with zeros to the next."""

spaces = sa.Table(
    "search_spaces",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("agent", sa.Integer, nullable=False),
    sa.Column("embedder", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("dimensions", sa.Integer),
    sa.Column("graph", sa.Integer),
    sa.Column("repairs", sa.Integer, nullable=False, server_default="0"),
    sa.UniqueConstraint("agent", "embedder"),
)
"""Up to which version an agent is indexed for an embedder. The row for `none` is for full text."""

terms = sa.Table(
    "search_terms",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("revision", sa.BigInteger, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("subject", sa.LargeBinary, nullable=False),
    sa.Column("terms", TSVECTOR, nullable=False),
    sa.Index("search_terms_by_term", "terms", postgresql_using="gin"),
    sa.Index("search_terms_by_subject", "agent", "subject", "kind", "revision"),
)
"""The hashed lexemes of every revision that any version has held."""

backlog = sa.Table(
    "search_backlog",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("revision", sa.BigInteger, primary_key=True),
)
"""The revisions that wait for their vectors."""

vectors = sa.Table(
    "search_vectors",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("revision", sa.BigInteger, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("graph", sa.Integer),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("subject", sa.LargeBinary, nullable=False),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("vector", HALFVEC(), nullable=False),
    sa.Index("search_vectors_by_scope", "space", "subject", "graph", "kind", "revision"),
    sa.Index("search_vectors_by_digest", "digest"),
)
"""One vector for each passage. `graph` is the width of the HNSW index that holds it, if any."""

for _width in GRAPH_WIDTHS:
    sa.Index(
        f"search_graph_{_width}",
        sa.cast(vectors.c.vector, HALFVEC(_width)).label("padded"),
        postgresql_using="hnsw",
        postgresql_ops={"padded": "halfvec_ip_ops"},
        postgresql_where=vectors.c.graph == _width,
    )

SEARCH_TABLES = (spaces, terms, backlog, vectors)
