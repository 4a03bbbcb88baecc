"""Looks for a word in everything that a database holds."""

from psycopg import sql
from psycopg.types.string import TextLoader

from minutebook.events.storage.packing import zstd

_FRAME = b"\x28\xb5\x2f\xfd"
_RELATIONS = """
    SELECT relname FROM pg_class
    WHERE relnamespace = 'minutebook'::regnamespace AND relkind = ANY(%s::"char"[])
"""


def tables_holding(owner, word):
    """The tables with a row that holds the word, as text, as bytes or compressed."""
    tables = [name for (name,) in owner.execute(_RELATIONS, [["r"]])]
    owner.adapters.register_loader("timestamptz", TextLoader)  # A job may be due at infinity.
    return {
        table
        for table in (*tables, "pg_stats")
        for row in owner.execute(sql.SQL("SELECT * FROM {}").format(sql.Identifier(table)))
        if any(word.encode() in _bytes(value).lower() for value in row)
    }


def files_holding(owner, word):
    """The tables and indexes whose files hold the word, in dead rows too."""
    owner.execute("CHECKPOINT")
    query = "SELECT position(%s::bytea IN pg_read_binary_file(pg_relation_filepath(%s::text))) > 0"
    names = [name for (name,) in owner.execute(_RELATIONS, [["r", "i"]])]
    return {name for name in names if owner.execute(query, [word.encode(), name]).fetchone()[0]}


def _bytes(value):
    if not isinstance(value, bytes):
        return str(value).encode()
    if (start := value.find(_FRAME)) < 0:
        return value
    try:
        return value + zstd.ZstdDecompressor().decompress(value[start:])
    except zstd.ZstdError:  # Other tests damage bodies on purpose, in the same database.
        return value
