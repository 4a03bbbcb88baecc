"""Fixtures for the whole suite: one real database, broker and pool of workers, shared by name."""

import os
import sys
import uuid
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from minutebook.daemon.bootstrap import Installation
from minutebook.memory import plugins
from tests.support.cli import Cli
from tests.support.lessons import Pupil
from tests.support.provider import Provider
from tests.support.scripted_model import ScriptedModel
from tests.support.services import backing_services, scratch_database, set_variables, variables

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

os.environ["TESTCONTAINERS_RYUK_DISABLED"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# The tests already keep every core busy.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_xdist_auto_num_workers(config):
    """Named files and `-k` run in this process, since each worker starts services of its own."""
    targeted = config.args_source == pytest.Config.ArgsSource.ARGS or config.option.keyword
    return 0 if targeted else None


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else ()
    if "data" in item.fixturenames and "data" not in parameters:
        item.add_marker("data")
    if item.get_closest_marker("plugins") and "grid" not in plugins.names("families"):
        item.add_marker(pytest.mark.skip("needs the plug-ins for games"))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. `pytest -m data` selects the tests that use it."""
    if not (folder := os.environ.get("MINUTEBOOK_TEST_DATA")):
        pytest.skip("needs public data sets, in the folder that MINUTEBOOK_TEST_DATA names")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    with backing_services(tmp_path_factory.mktemp("services")) as started:
        yield started


@pytest.fixture(scope="session")
def shared_variables(services, tmp_path_factory):
    """The settings that tests share, as environment variables."""
    with scratch_database(services.database_url) as url:
        shared = variables(url, services.broker_url, tmp_path_factory.mktemp("home"))
        yield shared
        with pytest.MonkeyPatch.context() as patch:
            _set(patch, shared).down()


@pytest.fixture
def installation(shared_variables, monkeypatch):
    """The shared installation. Commands and child processes find it in the environment."""
    made = _set(monkeypatch, shared_variables)
    yield made
    made.close()


@pytest.fixture(scope="module")
def module_cli(shared_variables):
    """The command line on the shared installation, for fixtures that a module's tests share."""
    with pytest.MonkeyPatch.context() as patch:
        _set(patch, shared_variables)
        yield Cli()


@pytest.fixture
def elsewhere(services, tmp_path, monkeypatch):
    """Call this to switch the test to a new, empty database with workers of its own."""
    with ExitStack() as stack:

        def switch():
            url = stack.enter_context(scratch_database(services.database_url))
            home = tmp_path / f"home-{uuid.uuid4().hex[:6]}"
            made = _set(monkeypatch, variables(url, services.broker_url, home))
            stack.callback(made.down)
            stack.callback(made.close)
            return made

        yield switch


@pytest.fixture
def session(installation):
    return installation.session("user:test")


@pytest.fixture
def name():
    """A name that no agent has."""
    return f"agent-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def agent(session, name):
    """A new agent, called `name`."""
    return session.store.find_or_create(name, session.actor)


@pytest.fixture
def pupil(session, agent):
    return Pupil(session, agent)


@pytest.fixture
def cli(installation):
    return Cli()


@pytest.fixture
def owner(installation):
    """The database as its owner, with the triggers that guard the log switched off."""
    with psycopg.connect(installation.database_url(), autocommit=True) as connection:
        connection.execute("SET session_replication_role = replica")
        connection.execute("SET search_path = minutebook, public")
        yield connection


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as scripted:
        set_variables(monkeypatch, scripted.environment)
        yield scripted


@pytest.fixture
def provider(monkeypatch):
    with Provider() as running:
        set_variables(monkeypatch, running.environment)
        yield running


@pytest.fixture
def load_app(installation, name, tmp_path, monkeypatch):
    """Write and import a user's module, whose `agent` is the one named in `AGENT`."""
    loaded = []

    def load(module, source):
        set_variables(monkeypatch, {"AGENT": name, "MINUTEBOOK_EMBEDDER": "none"})
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(tmp_path)
        (tmp_path / f"{module}.py").write_text(source)
        loaded.append(module)
        return import_module(module)

    yield load
    for module in loaded:
        sys.modules.pop(module).agent._backend.close()


def _set(patch, values):
    set_variables(patch, values)
    return Installation.load()
