"""The everyday features through each interface, in milliseconds: on a small input / a large one.

The small agent has 10 notes and 20 decisions, and is given texts of 100 characters. The large one
has 1,000 of each, and is given 10,000 characters, or 1,000 for a note. The HTTP and MCP servers
are processes of their own, and the embedder is MiniLM. In Python a decision is a handler's;
elsewhere it is reported afterwards. Only HTTP and MCP say which notes a new one resembles.
"""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from subprocess import DEVNULL
from typing import NamedTuple

import httpx
import mcp
from anyio.from_thread import start_blocking_portal

import minutebook
from minutebook.daemon.service.control import items
from minutebook.daemon.service.decisions import after_the_fact
from minutebook.daemon.service.history import versions
from minutebook.daemon.service.search import embedding, recall
from minutebook.workers.embedders.minilm import MiniLM
from tests.benchmarks.support import handler
from tests.benchmarks.support.measuring import in_turns
from tests.benchmarks.support.served import served
from tests.benchmarks.support.tickets import Writer
from tests.support.cli import COMMAND
from tests.support.handlers_worker import handlers_worker

HEADER = "| Feature | Python, local | Python, remote | HTTP | MCP |\n" + "|---" * 5 + "|"
FEATURES = (
    *("recall", "decide", "feedback", "why", "decisions"),
    *("versions", "replay", "remember", "rollback"),
)
AGENT, LISTED, LONGEST_NOTE = handler.AGENT, 20, 1000


class Size(NamedTuple):
    notes: int
    decisions: int
    characters: int


@dataclass(frozen=True)
class Row:
    feature: str
    small: list
    large: list
    missed = False

    def __str__(self):
        pairs = zip(self.small, self.large, strict=True)
        cells = ("" if small is None else f"{small:.1f} / {large:.1f}" for small, large in pairs)
        return f"| {' | '.join([self.feature, *cells])} |"


def run(lab):
    sizes = Size(10, 20, 100), Size(lab.sized(1000, 10), lab.sized(1000), lab.sized(10_000, 100))
    small, large = (_measure(lab, size) for size in sizes)
    return map(Row, FEATURES, small, large)


def _measure(lab, size):
    """Return the times of each feature, by interface. None means that it lacks the feature."""
    with ExitStack() as stack:
        fill = partial(_fill, lab, size)
        kept = stack.enter_context(lab.kept(f"interfaces_{size.notes}_{size.decisions}", fill))
        url = stack.enter_context(lab.copy_of(kept))
        session = stack.enter_context(lab.session(url, embedder=MiniLM.name, api_rate="100000"))
        server, key = stack.enter_context(served(session))
        stack.enter_context(handlers_worker(session, AGENT, handler.__name__, stdout=DEVNULL))
        local, remote = (
            stack.enter_context(minutebook.connect(*where)).agent(AGENT)
            for where in ((), (server, key))
        )
        given = Inputs(
            size, local.decides(handler.answer), versions.version_at(session, AGENT).version
        )
        interfaces = (
            _python(local, given),
            _python(remote, given),
            _http(stack, server, key, given),
            _mcp(stack, given),
        )
        return [_times(feature, interfaces, lab.sized(12)) for feature in FEATURES]


def _times(feature, interfaces, rounds):
    offered = [interface[feature] for interface in interfaces if feature in interface]
    times = iter(in_turns(*offered, rounds=rounds, warm_up=min(rounds, 2)))
    return [next(times) if feature in interface else None for interface in interfaces]


def _fill(lab, size, url):
    writer = Writer()
    with lab.session(url, embedder=MiniLM.name) as session:
        for number in range(size.notes):
            items.remember(session, AGENT, f"note-{number}", writer.text(100), compare=False)
            if number % embedding.INLINE == 0 or number == size.notes - 1:
                assert not recall.recall(session, AGENT, "refund").warnings  # All are embedded.
        for _ in range(size.decisions):
            after_the_fact.report(session, AGENT, writer.text(size.characters), writer.text(100))


class Inputs:
    """Gives each call an input of its own."""

    def __init__(self, size, decide, version):
        self.text = partial(Writer().text, size.characters)
        self.note = lambda: self.text()[:LONGEST_NOTE]
        self.decision = partial(next, cycle([decide(self.text()).id for _ in range(LISTED)]))
        self.version = partial(next, cycle([version - 1, version]))


def _python(agent, given):
    decide = agent.decides(handler.answer)

    def replay():
        assert agent.replay(given.decision()).identical

    return {
        "recall": lambda: agent.recall(given.text()),
        "decide": lambda: decide(given.text()),
        "feedback": lambda: agent.feedback(given.decision(), 1),
        "why": lambda: agent.why(given.decision()),
        "decisions": lambda: agent.decisions(last=LISTED),
        "replay": replay,
        "remember": lambda: agent.remember("latest", given.note()),
        "rollback": lambda: agent.rollback(given.version(), "A trial."),
    }


def _http(stack, server, key, given):
    headers = {"Authorization": f"Bearer {key}"}
    client = httpx.Client(base_url=f"{server}/v1/agents/{AGENT}", headers=headers, timeout=120)
    stack.enter_context(client)

    def get(path, **query):
        return client.get(path, params=query).raise_for_status().json()

    def post(path, **body):
        return client.post(path, json=body).raise_for_status().json()

    def replay():
        assert post("/replay", decision=given.decision())["identical"]

    return {
        "recall": lambda: post("/recall", query=given.text()),
        "decide": lambda: post("/report", input=given.text(), result=given.text()),
        "feedback": lambda: post(f"/decisions/{given.decision()}/feedback", score=1),
        "why": lambda: get(f"/decisions/{given.decision()}/why"),
        "decisions": lambda: get("/decisions", last=LISTED),
        "versions": lambda: get("/versions"),
        "replay": replay,
        "remember": lambda: post("/remember", name="latest", text=given.note()),
        "rollback": lambda: post("/rollback", to=given.version(), reason="A trial."),
    }


def _mcp(stack, given):
    program, *arguments = (*COMMAND, "mcp", AGENT)
    server = mcp.StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    portal = stack.enter_context(start_blocking_portal())
    client = stack.enter_context(portal.wrap_async_context_manager(mcp.Client(server)))

    def call(tool, /, **arguments):
        result = portal.call(client.call_tool, tool, arguments)
        assert not result.is_error, result.content

    return {
        "recall": lambda: call("recall", query=given.text()),
        "decide": lambda: call("record_decision", input=given.text(), result=given.text()),
        "feedback": lambda: call("feedback", decision=given.decision(), score=1),
        "why": lambda: call("why", decision=given.decision()),
        "decisions": lambda: call("decisions", last=LISTED),
        "remember": lambda: call("remember", name="latest", text=given.note()),
    }
