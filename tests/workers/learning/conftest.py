"""A help desk whose notes read "When WORD then ACTION", so that a test can say what each does."""

import json
import runpy
from contextlib import contextmanager

import pytest

from tests.support.handlers_worker import handlers_worker

DESK = """
import os
import minutebook

agent = minutebook.connect().agent(os.environ["AGENT"])

@agent.decides
def handle(d, ticket):
    words, action = str(ticket).split(), "refund"
    for hit in d.recall(str(ticket)[-200:]):
        _, word, _, then = hit.text.split()[:4]
        if word in words:
            action = then
    if action == "ask":
        return d.llm(f"Answer: {ticket}").text
    return d.tool("close_account", str, ticket) if action == "close" else action
"""


class Desk:
    def __init__(self, session, cli, model):
        module = runpy.run_path("desk.py", run_name="desk")
        self.agent, self.handle = module["agent"], module["handle"]
        self._session, self._cli, self._model = session, cli, model
        session.store.find_or_create(self.agent.name, session.actor)

    def serve(self, ticket, right, times=1, subject=None, **feedback):
        """Decide a ticket some times, and score each decision by the right answer."""
        decisions = [self.handle(ticket, subject=subject) for _ in range(times)]
        for one in decisions:
            self.agent.feedback(one.id, float(one.result == right), expected=right, **feedback)
        return decisions

    @contextmanager
    def paused(self):
        self._cli("pause", self.agent.name)
        yield
        self._cli("resume", self.agent.name)

    def gated(self):
        return handlers_worker(self._session, self.agent.name, "desk")

    def will_write(self, purpose="consider", **notes):
        """Script the proposer's next answer. None retires a note."""
        self._model.script(purpose, self.answer(**notes))

    @staticmethod
    def answer(**notes):
        return json.dumps({"changes": [{"name": n, "text": text} for n, text in notes.items()]})


@pytest.fixture
def desk(session, cli, model, name, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT", name)
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "desk.py").write_text(DESK)
    for purpose in ("consider", "reconcile"):
        model.default(purpose, Desk.answer())
    yield (made := Desk(session, cli, model))
    made.agent._backend.close()
