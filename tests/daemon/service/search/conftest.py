from contextlib import ExitStack, closing

import pytest

from minutebook.daemon.bootstrap import Installation
from tests.support.recalling import Shelf


@pytest.fixture
def using(installation, model, name, monkeypatch):
    """Call this to configure an embedder, and get an agent's shelf under it."""
    with ExitStack() as stack:

        def use(embedder, agent=name):
            monkeypatch.setenv("MINUTEBOOK_EMBEDDER", embedder)
            configured = stack.enter_context(closing(Installation.load()))
            return Shelf(configured.session("user:test"), agent)

        yield use


@pytest.fixture(params=["minilm", "none"])
def shelf(request, using):
    return using(request.param)


@pytest.fixture
def scripted(using, model):
    return using(model.name)
