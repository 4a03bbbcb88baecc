"""Asks a worker with `--handlers` to rerun a user's handler, since a server runs none.

A job ends in an event, and an auditor's replay must leave nothing behind. So the question and its
answer pass through mailboxes, and not the job queue. `rerun_server.py` is the worker's end.
"""

import json
import secrets
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass

from minutebook.daemon.service.decisions import trust
from minutebook.daemon.service.decisions.handler_reruns import Answer
from minutebook.daemon.session import Role, Session
from minutebook.events.agents import Agent
from minutebook.events.encoding import jsonable
from minutebook.events.storage import locks
from minutebook.events.storage.locks import Lock
from minutebook.events.storage.mailboxes import Mailbox
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.reruns import Code, Rerun
from minutebook.workers.isolation.channel import validated

PATIENCE_SECONDS = 90.0
"""An answer may take this and twice the decision's own time: the child's limits, and a margin."""
_LONGEST_SECONDS = 600.0
_CHECK_SECONDS = 0.5
_ADDRESSES = range(2**30, 2**31)
"""Above any process id, which is a worker's address."""


@dataclass(frozen=True, slots=True)
class Question:
    reply_to: int
    role: Role
    agent: str
    decision: str
    version: int | None
    """The version for a what-if, or None for a replay."""
    code: Code


class RemoteRerunner(AbstractContextManager["RemoteRerunner"]):
    """Asks for one batch of an agent's reruns, one after another."""

    def __init__(self, session: Session, agent: Agent, code: Code) -> None:
        self._session, self._agent, self._code = session, agent, code
        self._mailbox: Mailbox | None = None
        self._failure = ""
        """Why a worker gave no answer. The rest of the batch does not wait for it again."""

    def __exit__(self, *_: object) -> None:
        if self._mailbox:
            self._mailbox.close()

    def rerun(self, record: DecisionRecord, version: int | None) -> Answer:
        workers = [] if self._failure else self._workers()
        if workers and (answer := self._ask(secrets.choice(workers), record, version)):
            return answer
        return Answer(Rerun(record.id, "unreplayable", self._failure or _no_worker(record)))

    def _ask(self, worker: int, record: DecisionRecord, version: int | None) -> Answer | None:
        mailbox, role = self._opened(), self._session.role
        question = Question(mailbox.address, role, self._agent.name, record.id, version, self._code)
        mailbox.send(worker, as_message(question))
        seconds = min(PATIENCE_SECONDS + 2 * record.seconds, _LONGEST_SECONDS)
        deadline = time.monotonic() + seconds
        while not self._failure:
            if message := mailbox.receive(_CHECK_SECONDS):
                return validated(Answer, json.loads(message))
            if worker not in self._workers():
                self._failure = "The worker stopped before it answered. Start it, and try again."
            elif time.monotonic() > deadline:
                self._failure = f"The worker gave no answer in {seconds:.0f} seconds. Try again."
        return None

    def _workers(self) -> list[int]:
        return locks.holders(self._opened().connection, Lock.RERUNS, self._agent.id)

    def _opened(self) -> Mailbox:
        if self._mailbox is None:
            self._mailbox = Mailbox(self._session.store.engine, secrets.choice(_ADDRESSES))
            locks.hold_shared(self._mailbox.connection, Lock.WAITING, self._mailbox.address)
        return self._mailbox


def as_message(value: Question | Answer) -> str:
    return json.dumps(value, default=jsonable)


def _no_worker(record: DecisionRecord) -> str:
    advice = trust.advice(record.handler, "in the handler's project, and try again")
    return f"The server runs no handler, and no worker has this agent's. To rerun it, {advice}"
