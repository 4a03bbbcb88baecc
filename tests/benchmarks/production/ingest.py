"""Bulk ingest of logged transitions, from parsed rows to the commit.

The COPY is handed all that an ingest stores, envelopes and hashes included, for the log's tables.
"""

from itertools import count

import psycopg

from minutebook.daemon.service.rulebooks import transitions
from minutebook.events.storage.statements import copying_cursor
from tests.benchmarks.support.figures import Figure, at_least
from tests.benchmarks.support.measuring import in_turns
from tests.benchmarks.support.samples import orders

RIVAL = "COPY of the stored rows"


def run(lab):
    rows, numbers = list(orders(lab.sized(20_000, 10))), count(1)
    with lab.database() as url, lab.session(url) as session, psycopg.connect(url) as owner:

        def ingest():
            added = transitions.ingest(session, f"shop-{next(numbers)}", rows).transitions
            assert added == len(rows)

        def copy_stored():
            agent = -next(numbers)
            for table, held in stored.items():
                _copy(owner, table, ((agent, *row[1:]) for row in held))
            owner.commit()

        ingest()
        tables = "minutebook.events", "minutebook.bodies"
        stored = {table: owner.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
        times = in_turns(ingest, copy_stored, rounds=lab.sized(9), warm_up=1)
    ours, theirs = (1000 * len(rows) / time for time in times)
    yield Figure(f"`ingest` of {len(rows):,} rows", ours, "/s", RIVAL, theirs, at_least(0.4))


def _copy(connection, table, rows):
    types = [
        column.type_code for column in connection.execute(f"TABLE {table} LIMIT 0").description
    ]
    with copying_cursor(connection).copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)
