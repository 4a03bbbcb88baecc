from contextlib import ExitStack, closing

import pytest

from minutebook.daemon.bootstrap import Installation
from tests.support.desk import Desk


@pytest.fixture
def full_text_only(monkeypatch):
    """No embedder is loaded."""
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")


@pytest.fixture
def desk(session, name):
    return Desk(session, name)


@pytest.fixture
def chatty(installation, model, name, monkeypatch):
    """Call this for a desk whose model, which repeats its prompt, is also its embedder."""
    model.default("decide", lambda call: call.messages[-1]["content"])
    with ExitStack() as stack:

        def open_desk(agent=name):
            monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
            monkeypatch.setenv("MINUTEBOOK_EMBEDDER", model.name)
            configured = stack.enter_context(closing(Installation.load()))
            return Desk(configured.session("user:test"), agent)

        yield open_desk


@pytest.fixture
def texts(cli, name):
    """Call this for an agent's texts by name."""

    def shown(agent=name, at=None):
        items = cli("show", agent, *([] if at is None else ["--at", at]))["items"]
        return {item["name"]: item["text"] for item in items}

    return shown
