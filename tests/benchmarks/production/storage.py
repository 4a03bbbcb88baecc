"""What the database grows by, with every table's indexes, TOAST and free space.

The grid has 64 by 64 cells, a quarter of them in random colours, so a frame compresses far less
than a game's. Nothing is known of it, so each action is also recorded as a counterexample. In the
conversation, every turn is a decision whose model call holds all the turns before it.
"""

from random import Random

import psycopg

from minutebook.daemon.experiments.rulebooks import running
from minutebook.daemon.service.decisions import calls, recording
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.memory.decisions.decision import Call, Ending
from tests.benchmarks.support.figures import Figure, at_most

GRID = "py:tests.benchmarks.support.samples:large_field"
MAX_PER_ACTION = 3000
SIZE = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relnamespace = 'minutebook'::regnamespace AND relkind = 'r'
"""


def run(lab):
    actions, turns = lab.sized(2000, 5), lab.sized(250, 2)
    with lab.database() as url, lab.session(url) as session:
        each = per_action(session, url, actions)
        yield Figure(f"An action, over {actions:,}", each, "B", target=at_most(MAX_PER_ACTION))
        short, long = (per_turn(session, url, length) for length in (turns, 4 * turns))
    what = f"A turn, in a conversation of {4 * turns:,}"
    yield Figure(what, long, "B", f"of {turns:,}", short, at_most(1.2))


def per_action(session, url, actions):
    def play(count):
        running.run(session, "walker", RunRequest(GRID, max_actions=count, frozen=True, seed=count))

    play(1)  # The policy's source is stored once.
    before = _size(url)
    play(actions)
    return (_size(url) - before) / actions


def per_turn(session, url, turns):
    agent, random, messages, before = f"talker-{turns}", Random(0), [], _size(url)
    words = [random.randbytes(random.randint(1, 4)).hex() for _ in range(2000)]
    for _ in range(turns):
        said, reply = (" ".join(random.choices(words, k=25)) + "." for _ in range(2))
        messages.append({"role": "user", "content": said})
        decision = recording.open_decision(session, agent, recording.Opening(said, subject="ada"))
        call = Call(1, "llm", "decide", {"messages": messages}, reply={"text": reply})
        calls.record_call(session, agent, decision.id, call)
        recording.close_decision(session, agent, decision.id, Ending(reply))
        messages.append({"role": "assistant", "content": reply})
    return (_size(url) - before) / turns


def _size(url):
    with psycopg.connect(url) as owner:
        return int(owner.execute(SIZE).fetchone()[0])
