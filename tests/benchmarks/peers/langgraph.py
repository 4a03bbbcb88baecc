"""LangGraph, with its Postgres saver and store."""

from contextlib import contextmanager
from functools import cache
from threading import get_ident
from typing import TypedDict
from uuid import uuid4

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.store.postgres import PostgresStore
from psycopg import Connection
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

_NOTES = ("support", "notes")


class Ticket(TypedDict, total=False):
    text: str
    rules: list[str]
    reply: str
    receipt: str


@contextmanager
def appenders(url, writers, connections):
    """Yield a function for each writer that stores some fields durably, under its own thread id."""
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    size = min(writers, connections)
    with ConnectionPool(url, min_size=size, max_size=size, kwargs=options) as pool:
        PostgresSaver(pool).setup()
        yield [_appender(PostgresSaver(pool)) for _ in range(writers)]


def _appender(saver):
    """Each append is a checkpoint with one changed channel."""
    config, version = {"configurable": {"thread_id": uuid4().hex, "checkpoint_ns": ""}}, None

    def append(fields):
        nonlocal config, version
        version = saver.get_next_version(version, None)
        changed = {"channel_values": {"step": fields}, "channel_versions": {"step": version}}
        config = saver.put(config, empty_checkpoint() | changed, {}, {"step": version})

    return append


@contextmanager
def decider(url, notes, desk, connections=None):
    """Yield a function from a ticket and its key to a receipt, by recall, model and effect."""
    index = {"dims": len(desk.embed(["a text"])[0]), "embed": desk.embed, "fields": ["text"]}

    def recall(state, runtime):
        hits = runtime.store.search(_NOTES, query=state["text"], limit=desk.k)
        return {"rules": [hit.value["text"] for hit in hits]}

    def ask(state):
        return {"reply": desk.complete(desk.prompt(state["rules"], state["text"]))}

    with _database(url, connections) as database:
        (store := PostgresStore(database, index=index)).setup()
        for name, text in notes.items():
            store.put(_NOTES, name, {"text": text})
        yield _decider(database, desk, recall, ask, index)


@contextmanager
def idle_decider(url, desk, connections):
    """Like `decider`, with steps that do no work."""

    def recall(state):
        return {"rules": state["text"].split()}

    with _database(url, connections) as database:
        yield _decider(database, desk, recall, lambda _: {"reply": "80"})


def _database(url, connections):
    """Return a pool of this size, or with no size one connection."""
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    if connections:
        return ConnectionPool(url, min_size=connections, kwargs=options)
    return Connection.connect(url, **options)


def _decider(database, desk, recall, ask, index=None):
    """Each thread has a saver and a store of its own, since those serve one caller at a time."""
    PostgresSaver(database).setup()

    def refund(state):
        return {"receipt": desk.pay(state["reply"])}

    nodes = [("recall", recall), ("ask", ask), ("refund", refund)]
    steps = StateGraph(Ticket).add_sequence(nodes).add_edge(START, "recall")

    @cache
    def graph_of(thread):
        store = PostgresStore(database, index=index) if index else None
        return steps.compile(checkpointer=PostgresSaver(database), store=store)

    def decide(text, key):
        graph, config = graph_of(get_ident()), {"configurable": {"thread_id": key}}
        return graph.invoke({"text": text}, config, durability="sync")["receipt"]

    return decide
