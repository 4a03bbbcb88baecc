"""Reruns that a server asks a worker for."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.service.decisions import code, recording, remote_reruns, reruns
from minutebook.events.storage.locks import Lock, hold_shared
from minutebook.events.storage.mailboxes import Mailbox
from minutebook.workers.isolation.isolator import Isolator

KEY = "sk-" + "a1B2c3D4" * 5
BOT = f"""
import os, minutebook
agent = minutebook.connect().agent(os.environ["AGENT"])
API_KEY = "{KEY}"

@agent.decides
def handle(d):
    return "found" if d.recall("limit") else API_KEY[::-1]
"""


@pytest.fixture
def silent_worker(session, name):
    handle = Agent.of(session, name).decides(lambda d, number: number)
    handle(1), handle(2)
    with closing(Mailbox(session.store.engine)) as mailbox:
        hold_shared(mailbox.connection, Lock.RERUNS, session.store.find(name).id)
        yield mailbox


def causes(session, name):
    return [one.detail for one in reruns.replay(session, name, None, reruns.RerunOptions()).details]


def test_a_worker_that_stops_is_reported(silent_worker, session, name):
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(causes, session, name)
        assert silent_worker.receive(60)
        silent_worker.close()
        assert ["stopped before it answered" in cause for cause in asking.result()] == [True, True]


def test_a_batch_waits_only_once_for_a_silent_worker(silent_worker, session, name, monkeypatch):
    monkeypatch.setattr(remote_reruns, "PATIENCE_SECONDS", 0)
    assert ["gave no answer" in cause for cause in causes(session, name)] == [True, True]
    assert silent_worker.receive(60)
    assert silent_worker.receive(0) is None


def test_an_auditor_is_not_shown_a_secret_of_the_code(load_app, session, name):
    bot = load_app("keyed_bot", BOT)
    bot.agent.remember("limit", "The limit is 50")
    question = remote_reruns.Question(0, "auditor", name, bot.handle().id, 0, "recorded")
    with Isolator(lambda: session.facilities.sandbox, {}) as isolator:
        operators, auditors = (
            reruns.answer(replace(session, role=role), question, isolator, {}).rerun
            for role in ("operator", "auditor")
        )
    assert operators.result == KEY[::-1]
    assert auditors.status == "diverged"
    assert KEY[::-1][:8] not in repr(auditors)


def test_the_command_to_paste_holds_only_a_modules_name(session, name):
    stored = code.store_code(session, name, {"bot": ""})
    recording.open_decision(session, name, recording.Opening(handler="a; b:handle", code=stored))
    (cause,) = causes(session, name)
    assert "`minutebook worker --handlers MODULE`" in cause


@pytest.mark.parametrize("handler", ["__main__:handle", "bot:build.<locals>.handle"])
def test_no_worker_is_suggested_for_a_handler_that_it_cannot_load(session, name, handler):
    stored = code.store_code(session, name, {"bot": ""})
    recording.open_decision(session, name, recording.Opening(handler=handler, code=stored))
    (cause,) = causes(session, name)
    assert "agent.replay()" in cause
    assert "--handlers" not in cause
