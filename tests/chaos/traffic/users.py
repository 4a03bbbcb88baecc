"""The daemons' users: customers of the desk, and an operator who keeps undoing what is learned.

They retry as the docs advise, and note in the journal whatever they are told has been done.
"""

import os
import random
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, cycle

import httpx

import minutebook
from tests.chaos.journal import Journal
from tests.chaos.traffic import desk
from tests.chaos.traffic.desk import DESK
from tests.chaos.traffic.world import PLAYERS

_CUSTOMERS = 2
_TICKET_SECONDS, _OPERATOR_SECONDS, _RETRY_SECONDS = 1.2, 2.0, 0.4


def main(arguments):
    """Until SIGTERM. Then each finishes what it has begun."""
    seed, *urls = arguments
    closing = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: closing.set())
    users = [Operator(urls, f"{seed}-operator")]
    users += [Customer(urls, f"{seed}-{number}") for number in range(_CUSTOMERS)]
    with ThreadPoolExecutor(len(users)) as pool:
        list(pool.map(lambda user: user.work(closing), users))


class User:
    def __init__(self, urls, name):
        self.name, self.rng, self.journal = name, random.Random(name), Journal()
        self._urls, self._key = urls, os.environ["CHAOS_KEY"]
        self._http = httpx.Client(headers={"Authorization": f"Bearer {self._key}"}, timeout=10)

    def ask(self, agent, path, body=None):
        """Send a request until a daemon answers it. None if it is refused, or was cut off."""
        method, headers = "GET" if body is None else "POST", {"Idempotency-Key": uuid.uuid4().hex}
        while True:
            url = f"{self.rng.choice(self._urls)}/v1/agents/{agent}{path}"
            with suppress(httpx.TransportError):
                response = self._http.request(method, url, json=body, headers=headers)
                if response.is_success:
                    return response.json()
                self.journal.note("refused", error=response.json()["error"])
                if response.status_code != 503:
                    return None
            time.sleep(_RETRY_SECONDS)


class Customer(User):
    def __init__(self, urls, name):
        super().__init__(urls, name)
        agents = [minutebook.connect(url, self._key).agent(DESK) for url in urls]
        self._desks = [(agent, desk.staffed(agent)) for agent in agents]

    def work(self, closing):
        for number in count():
            ticket = {"id": f"T-{self.name}-{number}", "amount": self.rng.randint(1, 80)}
            decision = self._insist(self._decide, ticket)
            self.journal.note(
                "decided", agent=DESK, key=ticket["id"], id=decision.id, result=decision.result
            )
            if number % 2 == 0:
                score = float(decision.result["action"] == desk.right_action(ticket))
                self._insist(self._score, decision.id, score)
                self.journal.note("scored", agent=DESK, id=decision.id, score=score)
            if closing.wait(_TICKET_SECONDS):
                return

    def _decide(self, agent, handler, ticket):
        try:
            return handler(ticket, key=ticket["id"])
        except minutebook.OutcomeUnknownError:
            self._settle(ticket["id"])
            raise

    def _score(self, agent, handler, decision, score):
        return agent.feedback(decision, score, f"Refund up to {desk.LIMIT}.")

    def _settle(self, ticket):
        """Look in the till, and tell Minutebook whether the payment was made."""
        verdict = {"happened": bool(self.journal.entries("paid", ticket=ticket)), "result": "paid"}
        for effect in (self.ask(DESK, "/effects") or {}).get("effects", []):
            ours = effect["request"] == {"ticket": ticket}
            if ours and self.ask(DESK, f"/decisions/{effect['decision']}/settle", verdict):
                self.journal.note("settled", ticket=ticket)

    def _insist(self, attempt, *arguments):
        while True:
            try:
                return attempt(*self.rng.choice(self._desks), *arguments)
            except (minutebook.MinutebookError, minutebook.ModelError) as error:
                self.journal.note("refused", error=type(error).__name__, message=str(error))
                time.sleep(_RETRY_SECONDS)


class Operator(User):
    def work(self, closing):
        for agent in cycle([*PLAYERS, DESK]):
            if closing.wait(_OPERATOR_SECONDS * self.rng.uniform(0.5, 1.5)):
                return
            waiting = (self.ask(agent, "/proposals") or {}).get("proposals")
            if waiting:
                self.ask(agent, f"/proposals/{waiting[-1]['id']}/approve", {})
                for older in waiting[:-1]:
                    self.ask(agent, f"/proposals/{older['id']}/reject", {})
            elif agent == DESK and self.rng.random() < 0.5:
                self._write(agent, "/remember", name="hours", text=f"Open {self.rng.random()}.")
            else:
                self._undo(agent)

    def _undo(self, agent):
        if agent != DESK and self.rng.random() < 0.3:
            self._write(agent, "/epoch")
        self._write(agent, "/rollback", to=0)
        while not self._write(agent, "/resume"):
            time.sleep(_RETRY_SECONDS)

    def _write(self, agent, path, **body):
        """Its reason is unique, so that the checker can count its events."""
        reason = f"Order {uuid.uuid4().int % 10**12}."
        if answer := self.ask(agent, path, body | {"reason": reason}):
            self.journal.note("ordered", agent=agent, reason=reason)
        return answer
