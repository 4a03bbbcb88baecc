"""`verify` and `rebuild`, on a log of play and on one of a handler's decisions.

The bare reader streams each event's facts and body from one query, hashes both with SHA-256 and
parses them with `json.loads`. Memory is the peak of the whole command, in a process of its own.
"""

import json
from functools import partial
from hashlib import sha256

import psycopg

from minutebook.daemon.service.integrity import proofs, rebuilding
from minutebook.events.storage.packing import unpack
from tests.benchmarks.production import history
from tests.benchmarks.support import played
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.lab import analyse
from tests.benchmarks.support.measuring import in_turns, peak_megabytes

FLAT = at_most(1.1)
# The policy's source is the one body here that is stored in parts.
BYTES = """
    SELECT facts, data FROM minutebook.events LEFT JOIN minutebook.bodies USING (agent, position)
    WHERE type <> 'code.stored'
"""


def run(lab):
    short, long = played.sizes(lab)
    with played.log_of(lab, short) as url, lab.session(url) as session:
        yield from _times(lab, session, url, played.AGENT, f"{short:,} events of play")
        before = _peaks()
    with lab.database() as url, lab.session(url) as session:
        history.History(session.store, short)
        analyse(url)
        yield from _times(lab, session, url, history.AGENT, f"{short:,} events of a handler")
    with played.log_of(lab, long) as url, lab.session(url):
        for command, peak in _peaks().items():
            what = f"Memory of `{command}`, {long:,} events"
            yield Figure(what, peak, "MB", f"at {short:,}", before[command], FLAT)


def _times(lab, session, url, agent, log):
    commands = {"verify": proofs.verify, "rebuild": rebuilding.rebuild}
    rivals = [partial(_passes, command, session, agent) for command in commands.values()]
    *times, bare = in_turns(*rivals, partial(_read, url), rounds=lab.sized(5), warm_up=0)
    for command, time in zip(commands, times, strict=True):
        yield Figure(f"`{command}`, {log}", time, "ms", "the bare reader", bare, at_most(3))


def _passes(command, session, agent):
    assert command(session, agent).ok


def _read(url):
    with psycopg.connect(url) as connection, connection.cursor("all", binary=True) as cursor:
        cursor.itersize = 2000
        for facts, data in cursor.execute(BYTES):
            for text in (facts, unpack(data)) if data else (facts,):
                sha256(text).digest()
                json.loads(text)


def _peaks():
    return {name: peak_megabytes(name, played.AGENT) for name in ("verify", "rebuild")}
