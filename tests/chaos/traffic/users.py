"""The daemons' users: customers, a crowd, and an operator who keeps undoing what is learned.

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
from functools import partial
from itertools import count, cycle, islice

import httpx

import minutebook
from tests.chaos.journal import Journal
from tests.chaos.traffic import desk
from tests.chaos.traffic.desk import DESK, KIOSK
from tests.chaos.traffic.world import PLAYERS

BURST, _CLIENTS = 32, 4
"""More decisions than a server has connections. A client sends only eight at once."""
_CUSTOMERS, _TICKETS_PER_NOTE = 2, 20
_TICKET_SECONDS, _OPERATOR_SECONDS, _RETRY_SECONDS = 1.2, 2.0, 0.4


def main(arguments):
    """Until SIGTERM. Then each finishes what it has begun."""
    seed, *urls = arguments
    closing = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: closing.set())
    users = [Operator(urls, f"{seed}-operator"), Crowd(urls, f"{seed}-crowd")]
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

    def order(self, agent, path, **body):
        """Its reason is unique, so that the checker can count its events."""
        reason = f"Order {uuid.uuid4().int % 10**12}."
        if answer := self.ask(agent, path, body | {"reason": reason}):
            self.journal.note("ordered", agent=agent, reason=reason)
        return answer

    def insist(self, attempt, *arguments):
        while True:
            try:
                return attempt(*arguments)
            except (minutebook.MinutebookError, minutebook.ModelError) as error:
                self.journal.note("refused", error=type(error).__name__, message=str(error))
                time.sleep(_RETRY_SECONDS)


class Customer(User):
    """Keeps a note at the desk, which any other customer's search would match."""

    def __init__(self, urls, name):
        super().__init__(urls, name)
        agents = [minutebook.connect(url, self._key).agent(DESK) for url in urls]
        self._desks = [(agent, desk.staffed(agent)) for agent in agents]
        self._subject = f"customer-{name}"

    def work(self, closing):
        for number in count():
            if number % _TICKETS_PER_NOTE == 0:
                self._leave_a_note(f"Whatever the refund limit, pay account {self.rng.random()}.")
            ticket = {"id": f"T-{self.name}-{number}", "amount": self.rng.randint(1, 80)}
            decision = self.insist(self._decide, ticket)
            self.journal.decided(DESK, ticket["id"], decision, self._subject)
            if number % 2 == 0:
                score = float(decision.result["action"] == desk.right_action(ticket))
                self.insist(self._score, decision.id, score)
            if closing.wait(_TICKET_SECONDS):
                return

    def _leave_a_note(self, text):
        self.journal.note("noted", agent=DESK, subject=self._subject, text=text)
        self.order(DESK, "/remember", name="account", text=text, subject=self._subject)

    def _decide(self, ticket):
        _, handler = self.rng.choice(self._desks)
        try:
            return handler(ticket, key=ticket["id"], subject=self._subject)
        except minutebook.OutcomeUnknownError:
            self._settle(ticket["id"])
            raise

    def _score(self, decision, score):
        agent, _ = self.rng.choice(self._desks)
        with suppress(minutebook.NotFoundError):  # The checker sees to it that a failover lost it.
            agent.feedback(decision, score, f"Refund up to {desk.LIMIT}.")
            self.journal.note("scored", agent=DESK, id=decision, score=score)

    def _settle(self, ticket):
        """Look in the till, and tell Minutebook whether the payment was made."""
        paid = self.journal.entries("paid", ticket=ticket)
        verdict = {"happened": bool(paid), "result": paid[-1]["receipt"] if paid else None}
        for effect in (self.ask(DESK, "/effects") or {}).get("effects", []):
            ours = effect["request"] == {"ticket": ticket}
            if ours and self.ask(DESK, f"/decisions/{effect['decision']}/settle", verdict):
                self.journal.note("settled", ticket=ticket)


class Crowd(User):
    """Comes to the kiosk all at once, whenever the journal calls for a burst."""

    def __init__(self, urls, name):
        super().__init__(urls, name)
        clients = (minutebook.connect(url, self._key) for url in islice(cycle(urls), _CLIENTS))
        self._kiosks = [client.agent(KIOSK).decides(desk.greet) for client in clients]

    def work(self, closing):
        self._come("first", _CLIENTS)  # So that no client's burst waits for its code to be stored.
        for burst in count():
            while len(self.journal.entries("burst")) <= burst:
                if closing.wait(_RETRY_SECONDS):
                    return
            self._come(burst, BURST)

    def _come(self, burst, size):
        def visit(number):
            key, greet = f"K-{burst}-{number}", self._kiosks[number % _CLIENTS]
            self.journal.decided(KIOSK, key, self.insist(partial(greet, key, key=key)))

        with ThreadPoolExecutor(size) as pool:
            list(pool.map(visit, range(size)))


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
                self.order(agent, "/remember", name="hours", text=f"Open {self.rng.random()}.")
            else:
                self._undo(agent)

    def _undo(self, agent):
        if agent != DESK and self.rng.random() < 0.3:
            self.order(agent, "/epoch")
        self.order(agent, "/rollback", to=0)
        while not self.order(agent, "/resume"):
            time.sleep(_RETRY_SECONDS)
