"""Bulk ingest of logged transitions, from parsed rows to the commit.

The first bare COPY is handed each row's JSON, for a table with a primary key and nothing else. The
second is handed all that an ingest stores, envelopes and hashes included, for the log's own tables.
"""

from itertools import count

import psycopg

from minutebook.daemon.service.rulebooks import transitions
from minutebook.events.encoding import encode
from tests.benchmarks.support.figures import Figure, at_least
from tests.benchmarks.support.measuring import in_turns
from tests.benchmarks.support.samples import BARE_TABLE, orders


def run(lab):
    rows, numbers = list(orders(lab.sized(20_000, 10))), count(1)
    lines = [encode(row) for row in rows]
    with lab.database() as url, lab.session(url) as session, psycopg.connect(url) as owner:

        def ingest():
            assert transitions.ingest(session, f"shop-{next(numbers)}", rows).transitions == len(
                rows
            )

        def copy_lines():
            agent = next(numbers)
            _copy(owner, "bare", ((agent, position, line) for position, line in enumerate(lines)))
            owner.commit()

        def copy_stored():
            agent = -next(numbers)
            for table, held in stored.items():
                _copy(owner, table, ((agent, *row[1:]) for row in held))
            owner.commit()

        ingest()
        owner.execute(BARE_TABLE)
        tables = "minutebook.events", "minutebook.bodies"
        stored = {table: owner.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
        times = in_turns(ingest, copy_lines, copy_stored, rounds=lab.sized(9), warm_up=1)
    ours, *bare = (1000 * len(rows) / time for time in times)
    rivals = "COPY of their JSON to a bare table", "COPY of the stored rows to the log's tables"
    for rival, theirs in zip(rivals, bare, strict=True):
        yield Figure(f"`ingest` of {len(rows):,} rows", ours, "/s", rival, theirs, at_least(0.2))


def _copy(connection, table, rows):
    types = [
        column.type_code for column in connection.execute(f"TABLE {table} LIMIT 0").description
    ]
    with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)
