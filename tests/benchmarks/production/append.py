"""Durable appends: each writer waits for one to commit before it makes the next.

Every rival stores the same transition, of about 300 bytes as JSON. The writers are threads of one
process. Each of LangGraph's has a thread id and a saver of its own, since a saver lets only one
caller at a time use it, and the savers share a pool of the same size as ours.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from minutebook.events.storage.pool import MAX_CONNECTIONS
from minutebook.events.types.acting import TransitionLogged
from tests.benchmarks import peers
from tests.benchmarks.support.figures import Figure, at_least
from tests.benchmarks.support.lab import ACTOR
from tests.benchmarks.support.measuring import in_turns
from tests.benchmarks.support.samples import orders

WRITERS = 32
RIVAL = "LangGraph's saver"


def run(lab):
    [fields] = orders(1)
    with lab.database() as url, lab.session(url) as session:
        store = session.store
        agents = [store.find_or_create(f"writer-{n}", ACTOR) for n in range(WRITERS)]

        def append(tx):
            tx.append(TransitionLogged(**fields))

        def in_transaction():
            with store.writing(agents[0], ACTOR) as tx:
                append(tx)

        ours = [partial(store.write_optimistically, agent, ACTOR, append) for agent in agents]
        alone = {
            "Appends by one writer": ([ours[0]], at_least(1.3)),
            "The same, each in a transaction that holds the lock": ([in_transaction], None),
        }
        together = {
            f"Appends by {WRITERS} writers to one agent": ([ours[0]] * WRITERS, at_least(2)),
            f"Appends by {WRITERS} writers to {WRITERS} agents": (ours, at_least(2)),
        }
        yield from _compare(alone, url, fields, writers=1, rounds=lab.sized(200))
        yield from _compare(together, url, fields, writers=WRITERS, rounds=lab.sized(15))


def _compare(rows, url, fields, writers, rounds, turn=20):
    teams = [team for team, _ in rows.values()]
    with ExitStack() as stack:
        if peer := peers.load("langgraph"):
            appenders = stack.enter_context(peer.appenders(url, writers, MAX_CONNECTIONS))
            teams.append([partial(append, fields) for append in appenders])
        threads = stack.enter_context(ThreadPoolExecutor(writers))

        def take_turn(team):
            list(threads.map(lambda write: [write() for _ in range(turn)], team))

        turns = (partial(take_turn, team) for team in teams)
        times = in_turns(*turns, rounds=rounds, warm_up=min(rounds, 3))
    rates = [1000 * turn * writers / time for time in times]
    for (what, (_, target)), rate in zip(rows.items(), rates, strict=False):
        beside = (RIVAL, rates[-1], target) if peer else ()
        yield Figure(what, rate, "/s", *beside)
