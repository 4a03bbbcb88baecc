"""Reads a file for `ingest`. Its first row says whether it holds conversations or transitions."""

from itertools import chain, islice
from pathlib import Path

from minutebook.daemon.files import traces, transitions
from minutebook.daemon.files.rows import read_rows
from minutebook.daemon.files.spool import Spool


def read_any(path: Path, encoding: str | None = None) -> tuple[Spool, bool]:
    """Return the file's checked rows, and whether they are conversations."""
    required = [[name, *traces.logs.MESSAGES] for name in transitions.REQUIRED]
    optional = [*transitions.FIELDS, *traces.logs.FIELDS]
    rows = read_rows(path, required, optional, encoding=encoding, whole=True)
    first = list(islice(rows, 1))
    if first and (reader := traces.reader_for(first[0])):
        return traces.read(path, reader, chain(first, rows)), True
    return transitions.transitions_in(path, chain(first, rows)), False
