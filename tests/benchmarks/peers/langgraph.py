"""LangGraph, with its Postgres saver and store."""

from contextlib import contextmanager
from typing import TypedDict
from uuid import uuid4

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.store.postgres import PostgresStore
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
def decider(url, notes, desk):
    """Yield a function from a ticket and its key to a receipt, by recall, model and effect."""
    index = {"dims": len(desk.embed(["a text"])[0]), "embed": desk.embed, "fields": ["text"]}
    with (
        PostgresSaver.from_conn_string(url) as saver,
        PostgresStore.from_conn_string(url, index=index) as store,
    ):
        saver.setup()
        store.setup()
        for name, text in notes.items():
            store.put(_NOTES, name, {"text": text})

        def recall(state):
            hits = store.search(_NOTES, query=state["text"], limit=desk.k)
            return {"rules": [hit.value["text"] for hit in hits]}

        def ask(state):
            return {"reply": desk.complete(desk.prompt(state["rules"], state["text"]))}

        def refund(state):
            return {"receipt": desk.pay(state["reply"])}

        steps = StateGraph(Ticket).add_sequence([recall, ask, refund]).add_edge(START, "recall")
        graph = steps.compile(checkpointer=saver, store=store)

        def decide(text, key):
            config = {"configurable": {"thread_id": key}}
            return graph.invoke({"text": text}, config, durability="sync")["receipt"]

        yield decide
