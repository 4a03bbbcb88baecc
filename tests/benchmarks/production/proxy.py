"""The time that the proxy adds to a streamed call, beside LiteLLM's proxy with no database.

Both stand in front of one mock on loopback, which is also called directly. Ours checks the key in
the database, embeds the query with MiniLM, recalls among 100 notes, and has the request on disk
before it is sent. A conversation's earlier messages stay the same, and its last four, which make
the query, are new in every call.
"""

import json
import os
import time
from contextlib import ExitStack
from functools import partial
from statistics import median
from unittest.mock import patch

import httpx

from minutebook.daemon.service.control import items
from minutebook.workers.embedders.minilm import MiniLM
from tests.benchmarks.peers import litellm_proxy
from tests.benchmarks.support.figures import Figure, at_most
from tests.benchmarks.support.served import served
from tests.benchmarks.support.tickets import Writer
from tests.support.provider import KEY, Provider, Raw, Say

AGENT, MODEL, NOTES = "support", "gpt-4o", 100
LENGTHS = {"system": 500, "user": 60, "assistant": 200}
"""Of each role's messages, in characters."""
FIRST_TOKEN, LAST_EVENT = b"Certainly", b"[DONE]"
CASES = (  # What is timed, the messages asked, the chunks answered, and the target.
    ("the first token, 2 messages", FIRST_TOKEN, 2, 5, at_most(1)),
    ("the first token, 200 messages", FIRST_TOKEN, 200, 5, at_most(1)),
    ("the last of 300 chunks, 2 messages", LAST_EVENT, 2, 300, None),
)
WARM_UP = 5
PAUSE_SECONDS = 0.03
"""After each call, so that what one proxy still has to do does not slow the next."""


def run(lab):
    with ExitStack() as stack:
        provider, writer = stack.enter_context(Provider()), Writer()
        provider.answer = partial(_answer, 0)
        stack.enter_context(patch.dict(os.environ, provider.environment))
        url = stack.enter_context(lab.database())
        session = stack.enter_context(lab.session(url, embedder=MiniLM.name))
        for number in range(lab.sized(NOTES)):
            items.remember(session, AGENT, f"note-{number}", writer.text(60), compare=False)
        server, key = stack.enter_context(served(session))
        direct = f"{provider.url}/v1", KEY
        rivals = [direct, (f"{server}/v1/agents/{AGENT}/openai", key)]
        if litellm_proxy.VARIABLE in os.environ:
            rivals.append(stack.enter_context(litellm_proxy.served(MODEL, *direct, lab.folder)))
        clients = [stack.enter_context(_client(*rival)) for rival in rivals]
        for what, mark, messages, chunks, target in CASES:
            provider.answer = partial(_answer, chunks)
            provider.sent.clear()
            requests = _requests(writer, messages, WARM_UP + lab.sized(50))
            bare, ours, *theirs = _in_turns(clients, requests, mark)
            assert sum("<memory>" in sent.text for sent in provider.sent) == len(requests)
            beside = ("LiteLLM", theirs[0] - bare, target) if theirs else ()
            yield Figure(f"Added to {what}", ours - bare, "ms", *beside)


def _answer(chunks, sent):
    if sent.method == "GET":  # LiteLLM asks for the list of models.
        return Raw({"data": []})
    return Say(" ".join([FIRST_TOKEN.decode(), *map(str, range(chunks - 1))]))


def _client(base_url, key):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    return httpx.Client(base_url=base_url, headers=headers, timeout=120)


def _requests(writer, length, count):
    def said(roles):
        return [{"role": role, "content": writer.text(LENGTHS[role])} for role in roles]

    turns = (["user", "assistant"] * length)[: length - 1]
    earlier = said(["system", *turns[:-4]])
    bodies = ({"messages": earlier + said(turns[-4:])} for _ in range(count))
    return [json.dumps(body | {"model": MODEL, "stream": True}).encode() for body in bodies]


def _in_turns(clients, requests, mark):
    """Return each client's median milliseconds until `mark` arrives."""
    times = {client: [] for client in clients}
    for number, request in enumerate(requests):
        for client in clients[:: -1 if number % 2 else 1]:
            times[client].append(_until(mark, client, request))
            time.sleep(PAUSE_SECONDS)
    return [median(own[WARM_UP:]) for own in times.values()]


def _until(mark, client, request):
    started = time.perf_counter()
    with client.stream("POST", "/chat/completions", content=request) as answer:
        answer.raise_for_status()
        moments = [time.perf_counter() for chunk in answer.iter_bytes() if mark in chunk]
    return 1000 * (moments[0] - started)
