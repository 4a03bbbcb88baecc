"""Snapshots in the log: stored once, read back whole, and with their secrets sealed."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from minutebook.daemon.client.backend import Local
from minutebook.daemon.client.remote import Remote
from minutebook.daemon.service.control.erasure import EraseOptions, erase_before
from minutebook.daemon.service.decisions import code
from minutebook.daemon.service.integrity import bundles
from minutebook.events.errors import MinutebookError
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.housekeeping import FileStored
from minutebook.memory.decisions.code import Snapshot, checkout
from minutebook.projections.decisions import code_digest
from tests.support.api import serving
from tests.support.remnants import tables_holding

SNAPSHOT = Snapshot(
    modules={"bot": "import password\r\n", "password": "# caf\udce9"},
    paths={"bot": "src/bot.py", "password": "src/password.py"},
    files={"prompts/a.bin": "\0\udcff"},
    folders=("prompts",),
    import_roots=("src",),
    root="/srv/shop",
    cwd="/srv/shop",
    commit="5d1c" * 10,
    dirty=True,
    python="3.11.7",
    libraries={"httpx": "0.27.0"},
)


def holding(secret):
    return replace(SNAPSHOT, files={"settings.ini": f"login = {secret}\n"})


@pytest.fixture
def decide(session, name):
    def on(position):
        with session.writing(name) as tx:
            opened = DecisionOpened(version=0, code=position, key_hash=None, handler="bot:handle")
            return f"d{tx.append(opened).position}"

    return on


@pytest.fixture
def api(session):
    with serving(session) as served:
        yield served


@pytest.fixture(params=["local", "remote"])
def backend(request, session):
    if request.param == "local":
        yield Local(session)
    else:
        api = request.getfixturevalue("api")
        yield (remote := Remote(api.url, api.key().key))
        remote.close()


def test_a_snapshot_comes_back_whole(backend, name, decide):
    secretive = holding("opal-river-77")
    edited = replace(SNAPSHOT, earlier=secretive.files, added=("prompts/a.bin",))
    for snapshot in (SNAPSHOT, secretive, edited, Snapshot({"bot": "pass"})):
        decision = decide(backend.call(code.store_snapshot, name, snapshot, ["opal-river-77"]))
        assert backend.call(code.stored_snapshot, name, decision) == snapshot
        assert backend.call(code.stored_code, name, decision) == snapshot.modules
    assert backend.call(code.stored_snapshot, name, decide(None)) == Snapshot({})


def test_each_file_is_stored_once(session, name):
    large = replace(SNAPSHOT, modules={f"m{n}": f"N = {n}" for n in range(500)}, paths={})
    first = code.store_snapshot(session, name, large)
    assert code.store_snapshot(session, name, large) == first
    edited = replace(large, modules=large.modules | {"m7": "N = -7", "copy": "N = 8"})
    second = code.store_snapshot(session, name, edited)
    assert second == first + 2
    with session.reading(name) as memory:
        assert len({None, *(code_digest(memory.log, p) for p in (first, second))}) == 3


def test_only_an_operator_gets_a_secret(session, name, decide, owner, tmp_path):
    secret = "opal-river-78"
    snapshot = replace(SNAPSHOT, modules={"bot": f"LOGIN = {secret!r}"})
    decision = decide(code.store_snapshot(session, name, snapshot, [secret]))
    assert not tables_holding(owner, secret)
    assert code.stored_code(session, name, decision) == {"bot": "LOGIN = '[redacted]'"}
    for role in ("agent", "auditor"):
        seen = code.stored_snapshot(replace(session, role=role), name, decision)
        assert secret not in repr(seen)
        with pytest.raises(MinutebookError, match="only an operator"):
            checkout(seen, tmp_path)


def test_a_changed_secret_is_other_code_though_no_digest_tells(session, name):
    secrets = ["opal-river-79", "opal-river-80", "opal-river-79"]
    first, second, again = (code.store_snapshot(session, name, holding(s), [s]) for s in secrets)
    assert first == again != second
    with session.reading(name) as memory:
        sealed = [r.event for r in memory.log.scan(FileStored) if r.event.sealed]
    assert len(sealed) == 2
    assert sealed[0].digest == sealed[1].digest


def test_a_path_that_leaves_the_project_is_not_stored(backend, name):
    with pytest.raises(MinutebookError, match="not inside the project's folder"):
        backend.call(code.store_snapshot, name, replace(SNAPSHOT, files={"../x": ""}))


def test_retention_spares_code(session, name, decide):
    position = code.store_snapshot(session, name, SNAPSHOT)
    decision = decide(position)
    erase_before(session, name, datetime.now(UTC) + timedelta(seconds=1), EraseOptions())
    assert code.stored_snapshot(session, name, decision) == SNAPSHOT


def test_a_decisions_bundle_holds_its_files(session, name, decide, tmp_path):
    decision = decide(code.store_snapshot(session, name, SNAPSHOT))
    exported = bundles.export(session, name, tmp_path / "bundle", [decision])
    assert exported.events == 2 + len(SNAPSHOT.contents())


def test_why_gives_the_commit_the_files_and_the_libraries(session, name, decide, cli, api):
    decision = decide(code.store_snapshot(session, name, SNAPSHOT))
    assert cli("why", name, decision)["code"] == {
        "files": ["prompts/a.bin", "src/bot.py", "src/password.py"],
        "commit": SNAPSHOT.commit,
        "dirty": True,
        "python": "3.11.7",
        "libraries": {"httpx": "0.27.0"},
    }
    page = api.client(api.key().key).get(f"/agents/{name}/decisions/{decision}").text
    for shown in (cli.text("why", name, decision), page):
        for part in (SNAPSHOT.commit, "uncommitted changes", "src/bot.py", "httpx 0.27.0"):
            assert part in shown
