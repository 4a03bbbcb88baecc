from contextlib import closing

import pytest

import minutebook
from minutebook.daemon.bootstrap import Installation
from tests.support.api import serving


@pytest.fixture(scope="module")
def api(module_cli):
    with closing(Installation.load()) as installation, serving(installation.session()) as served:
        yield served


@pytest.fixture
def proxy(api, name, provider):
    """An HTTP client with a key for the proxy. Its paths are below the agent's."""
    return api.client(api.key("agent", [name], proxy=True).key, f"/v1/agents/{name}")


@pytest.fixture
def book(installation, name):
    with minutebook.connect() as client:
        yield client.agent(name)
