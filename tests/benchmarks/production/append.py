"""Durable appends by one writer, each committed before the next.

Every rival stores the same transition, of about 300 bytes as JSON. The bare table has a primary key
and nothing else, and its writer is handed the bytes.
"""

from contextlib import ExitStack
from functools import partial
from itertools import count

import psycopg

from minutebook.events.encoding import encode
from minutebook.events.types.acting import TransitionLogged
from tests.benchmarks import peers
from tests.benchmarks.support.figures import Figure, at_least
from tests.benchmarks.support.lab import ACTOR
from tests.benchmarks.support.measuring import in_turns
from tests.benchmarks.support.samples import BARE_TABLE, orders

TURN = 20
BARE, LONE = "a bare insert and commit", "a bare insert in autocommit"
TARGETS = {BARE: 0.7, LONE: 0.7, "LangGraph's saver": 1.2, "`eventsourcing`": 2.5}


def run(lab):
    [fields] = orders(1)
    with ExitStack() as stack:
        url = stack.enter_context(lab.database())
        store = stack.enter_context(lab.session(url)).store
        agent = store.find_or_create("writer", ACTOR)

        def append(tx):
            tx.append(TransitionLogged(**fields))

        def in_transaction():
            with store.writing(agent, ACTOR) as tx:
                append(tx)

        writers = {
            "`Store.write_optimistically`": partial(
                store.write_optimistically, agent, ACTOR, append
            ),
            "`Store.writing`": in_transaction,
            **_bare(stack, url, encode(fields)),
        }
        for label, name in (
            ("LangGraph's saver", "langgraph"),
            ("`eventsourcing`", "eventsourcing"),
        ):
            if peer := peers.load(name):
                writers[label] = partial(stack.enter_context(peer.appender(url)), fields)
        turns = (partial(_turn, write) for write in writers.values())
        times = in_turns(*turns, rounds=lab.sized(200))
    rates = {label: 1000 * TURN / time for label, time in zip(writers, times, strict=True)}
    alone, within, *rivals = rates
    for rival in rivals:
        yield Figure(alone, rates[alone], "/s", rival, rates[rival], at_least(TARGETS[rival]))
    yield Figure(within, rates[within], "/s", BARE, rates[BARE], at_least(TARGETS[BARE]))


def _turn(write):
    for _ in range(TURN):
        write()


def _bare(stack, url, data):
    plain, lone = (stack.enter_context(psycopg.connect(url, autocommit=a)) for a in (False, True))
    lone.execute(BARE_TABLE)
    positions = count()

    def insert(connection):
        connection.execute("INSERT INTO bare VALUES (1, %s, %s)", (next(positions), data))
        connection.commit()

    return {BARE: partial(insert, plain), LONE: partial(insert, lone)}
