"""The time that the proxy adds to a streamed call, beside LiteLLM's proxy with no database.

Both stand in front of one mock on loopback, which is also called directly. Ours checks the key in
the database, embeds the query with MiniLM, recalls among 100 notes, and has the request on disk
before it is sent. Each call has a new message of the user's. In the conversation that goes on, it
follows the mock's last reply; in the others, the proxies have not seen the last turns.
"""

import json
import os
import time
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import httpx

from minutebook.daemon.service.control import items
from minutebook.workers.embedders.minilm import MiniLM
from tests.benchmarks.peers import litellm_proxy
from tests.benchmarks.support.figures import Figure, Target, at_most
from tests.benchmarks.support.served import served
from tests.benchmarks.support.tickets import Writer
from tests.support.provider import KEY, Provider, Raw, Say

AGENT, MODEL, NOTES = "support", "gpt-4o", 100
LENGTHS = {"system": 500, "user": 60, "assistant": 200}
"""Of each role's messages, in characters."""
FIRST_TOKEN, LAST_EVENT = b"Certainly", b"[DONE]"
WARM_UP = 5
PAUSE_SECONDS = 0.08
"""After each call, so that what one proxy still has to do does not slow the next."""


class Case(NamedTuple):
    what: str
    messages: int
    goes_on: bool = False
    reply_length: int = LENGTHS["assistant"]
    mark: bytes = FIRST_TOKEN
    target: Target | None = at_most(1)


CASES = (
    Case("the first token, 2 messages", 2),
    Case("the first token, 200 messages or more, going on", 200, goes_on=True),
    Case("the first token, 200 messages, the last 3 new", 200, target=None),
    Case("the end of some 300 chunks, 2 messages", 2, False, 1500, LAST_EVENT, None),
)


def run(lab):
    with ExitStack() as stack:
        provider, writer = stack.enter_context(Provider()), Writer()
        provider.answer = partial(_answer, "")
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
        for case in CASES:
            provider.sent.clear()
            turns = list(islice(_turns(writer, case), WARM_UP + lab.sized(35)))
            bare, ours, *theirs = _in_turns(provider, clients, turns, case.mark)
            assert sum("<memory>" in sent.text for sent in provider.sent) == len(turns)
            beside = ("LiteLLM", theirs[0] - bare, case.target) if theirs else ()
            yield Figure(f"Added to {case.what}", ours - bare, "ms", *beside)


def _answer(reply, sent):
    """Stream a reply a word at a time. LiteLLM also asks for the list of models."""
    return Say(reply) if sent.method == "POST" else Raw({"data": []})


def _client(base_url, key):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    return httpx.Client(base_url=base_url, headers=headers, timeout=120)


def _turns(writer, case):
    """Yield requests with their replies. Unless it goes on, only the last three messages change."""

    def said(*roles):
        return [{"role": role, "content": writer.text(LENGTHS[role])} for role in roles]

    messages = said("system", *islice(cycle(["user", "assistant"]), case.messages - 1))
    earlier, latest = messages[:1] + messages[1:-3], messages[1:][-3:]
    while True:
        reply = f"{FIRST_TOKEN.decode()} {writer.text(case.reply_length)}"
        body = {"model": MODEL, "stream": True, "messages": earlier + latest}
        yield json.dumps(body).encode(), reply
        if case.goes_on:
            earlier += latest[:-1]
            latest = [latest[-1], {"role": "assistant", "content": reply}, *said("user")]
        else:
            latest = said(*(message["role"] for message in latest))


def _in_turns(provider, clients, turns, mark):
    """Return each client's median milliseconds until `mark` arrives."""
    times = {client: [] for client in clients}
    for number, (request, reply) in enumerate(turns):
        provider.answer = partial(_answer, reply)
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
