"""The thread of a worker with `--handlers` that answers servers' requests for reruns."""

import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from dataclasses import replace

from minutebook.daemon.service.decisions import reruns
from minutebook.daemon.service.decisions.handler_reruns import Answer
from minutebook.daemon.service.decisions.remote_reruns import Question, as_message
from minutebook.daemon.session import Session
from minutebook.events.errors import DatabaseError, MinutebookError
from minutebook.events.storage.locks import Lock, hold_shared, is_held
from minutebook.events.storage.mailboxes import Mailbox
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.reruns import Rerun
from minutebook.workers.isolation.channel import validated
from minutebook.workers.isolation.isolator import ChildPool, Isolator

_IDLE_SECONDS = 5.0
"""After so long without a question, the children end, and with them what they have seen."""
_RECONNECT_SECONDS = 1.0

_logger = logging.getLogger(__name__)


class RerunServer:
    def __init__(
        self, session: Session, agents: Collection[int], loaded: Mapping[str, Handler]
    ) -> None:
        self._session, self._agents, self._loaded = session, agents, loaded
        self._children: dict[str, ChildPool] = defaultdict(ChildPool)
        """The idle children of each agent, by its name."""

    def start(self) -> None:
        """Answer until the process ends. Servers can ask as soon as this returns."""
        threading.Thread(target=self._serve, args=[self._listen()], daemon=True).start()

    def _listen(self) -> Mailbox:
        mailbox = Mailbox(self._session.store.engine)
        for agent in self._agents:
            hold_shared(mailbox.connection, Lock.RERUNS, agent)
        return mailbox

    def _serve(self, mailbox: Mailbox | None) -> None:
        while True:
            with suppress(DatabaseError), closing(mailbox or self._listen()) as mailbox:
                while True:
                    self._take_next(mailbox)
            mailbox = None
            time.sleep(_RECONNECT_SECONDS)

    def _take_next(self, mailbox: Mailbox) -> None:
        if (message := mailbox.receive(_IDLE_SECONDS)) is None:
            for children in self._children.values():
                children.close()
            return
        question = validated(Question, json.loads(message))
        if is_held(mailbox.connection, Lock.WAITING, question.reply_to):
            mailbox.send(question.reply_to, as_message(self._answer(question)))

    def _answer(self, question: Question) -> Answer:
        session, kept = replace(self._session, role=question.role), self._children[question.agent]
        sandbox = session.facilities.sandbox
        try:
            with Isolator(lambda: sandbox, {}, kept, runs_pure_tools=False) as isolator:
                return reruns.answer(session, question, isolator, self._loaded)
        except MinutebookError as error:
            cause = str(error)
        except Exception as error:  # noqa: BLE001 - the asker gets an answer, whatever is raised.
            # The error's message is left out, since it may quote a subject.
            cause = f"The worker failed with {type(error).__name__}."
            _logger.error("No rerun of %s of %s. %s", question.decision, question.agent, cause)
        return Answer(Rerun(question.decision, "unreplayable", cause))
