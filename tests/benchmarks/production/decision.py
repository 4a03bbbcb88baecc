"""What recording a decision costs: a recall among 100 notes, a model call and an effect.

Overhead is the time beyond the work that is the same for all: embedding the ticket with MiniLM,
calling a scripted model on loopback through litellm, and the effect. Each decision has a key and a
subject. LangGraph has three nodes, `durability="sync"`, and its Postgres saver and store.

The rates are for 32 threads of one process, on one agent. LangGraph then has a pool of as many
connections as we have. The first rate includes the work that is the same for all, which bounds it.
In the second, the three steps do no work, so that only their recording is timed.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import count
from unittest.mock import patch

import minutebook
from minutebook.events.storage.pool import MAX_CONNECTIONS
from minutebook.memory.model import Message, Request
from minutebook.workers.embedders.minilm import MiniLM
from minutebook.workers.models import open_model
from tests.benchmarks import peers
from tests.benchmarks.support.figures import Figure, at_least, at_most
from tests.benchmarks.support.measuring import in_turns
from tests.support.scripted_model import ScriptedModel

CALLERS = 32
GOODS = ("lamp", "chair", "kettle", "rug", "mirror", "clock", "vase", "desk", "radio", "shelf")
FAULTS = ("broken", "late", "wet", "scratched", "bent", "dirty", "torn", "dented", "used", "faded")
NOTES = {
    f"{fault}-{good}": f"A {good} that arrives {fault} is refunded up to {10 * len(good + fault)}."
    for good in GOODS
    for fault in FAULTS
}


class Desk:
    """The work that is the same for all."""

    k = 5

    def __init__(self, model):
        self._model = open_model(model, timeout=60)

    def embed(self, texts):
        return MiniLM().embed(texts).tolist()

    def prompt(self, rules, ticket):
        assert len(rules) == self.k
        return f"Rules: {rules}\nTicket: {ticket}\nHow much is refunded?"

    def complete(self, prompt):
        return self._model.complete(Request("decide", (Message("user", prompt),))).text

    def pay(self, amount):
        return f"Paid {amount}."


def run(lab):
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel())
        model.default("decide", "80")
        stack.enter_context(patch.dict(os.environ, model.environment))
        url, desk = stack.enter_context(lab.database()), Desk(model.name)
        stack.enter_context(lab.installation(url, model=model.name, embedder=MiniLM.name))
        agent = stack.enter_context(minutebook.connect()).agent("support")
        notes = dict(list(NOTES.items())[: lab.sized(len(NOTES), desk.k)])

        def bare(text, _):
            desk.embed([text])
            return desk.pay(desk.complete(desk.prompt(list(notes.values())[: desk.k], text)))

        deciders = [bare, _decider(agent, notes, desk)]
        pooled, idle = list(deciders), [_idle_decider(agent, desk)]
        if langgraph := peers.load("langgraph"):
            theirs = partial(langgraph.decider, url, notes, desk)
            deciders.append(stack.enter_context(theirs()))
            pooled.append(stack.enter_context(theirs(connections=MAX_CONNECTIONS)))
            idle.append(stack.enter_context(langgraph.idle_decider(url, desk, MAX_CONNECTIONS)))
        numbers = count()
        turns = [partial(_decide, decide, numbers) for decide in deciders]
        shared, ours, *theirs = in_turns(*turns, rounds=lab.sized(200))
        yield Figure("The work that is the same for all", shared, "ms")
        beside = ("LangGraph", theirs[0] - shared, at_most(0.5)) if theirs else ()
        yield Figure("Overhead of a decision", ours - shared, "ms", *beside)

        rates = partial(_rates, numbers=numbers, size=lab.sized(3 * CALLERS))
        shared, ours, *theirs = rates(pooled)
        yield Figure(f"The same work alone, {CALLERS} callers", shared, "/s")
        beside = ("LangGraph", theirs[0], at_least(2)) if theirs else ()
        yield Figure(f"Decisions, {CALLERS} callers", ours, "/s", *beside)
        ours, *theirs = rates(idle)
        beside = ("LangGraph", theirs[0], at_least(2)) if theirs else ()
        yield Figure(f"Decisions whose steps do no work, {CALLERS} callers", ours, "/s", *beside)


def _rates(deciders, numbers, size):
    with ThreadPoolExecutor(CALLERS) as callers:

        def burst(decide):
            list(callers.map(_decide, [decide] * size, [numbers] * size))

        times = in_turns(*(partial(burst, one) for one in deciders), rounds=3, warm_up=1)
    return [1000 * size / milliseconds for milliseconds in times]


def _decider(agent, notes, desk):
    for name, text in notes.items():
        agent.remember(name, text)

    @agent.decides
    def handle(d, ticket):
        rules = [hit.text for hit in d.recall(ticket, k=desk.k)]
        return d.effect("refund", desk.pay, d.llm(desk.prompt(rules, ticket)).text)

    return _caller(handle)


def _idle_decider(agent, desk):
    def look_up(ticket):
        return ticket.split()

    def ask():
        return "80"

    @agent.decides
    def handle(d, ticket):
        d.tool("look_up", look_up, ticket)
        return d.effect("refund", desk.pay, d.tool("ask", ask))

    return _caller(handle)


def _caller(handle):
    return lambda text, key: handle(text, key=key, subject=f"customer-{key[-1]}").result


def _decide(decide, numbers):
    number = next(numbers)
    good, fault = GOODS[number % 10], FAULTS[number // 10 % 10]
    ticket = f"My {good} of order {number} came {fault}. I want my money back."
    assert decide(ticket, f"T-{number}") == "Paid 80."
