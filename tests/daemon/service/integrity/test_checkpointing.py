"""The checkpoints that an installation makes by itself, and what follows a loss of events."""

import os
import shutil
import subprocess
import sys
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest

import minutebook
from minutebook.daemon.api import maintenance
from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.health.doctor import run_checks
from minutebook.daemon.service.integrity import checkpointing
from minutebook.daemon.service.integrity.signing_keys import key_file
from minutebook.events.proofs import checkpoint_store as kept_module
from minutebook.events.proofs.checkpoints import leaves
from minutebook.events.proofs.merkle import Tree, check_consistency
from minutebook.events.proofs.signing import PublicKey
from minutebook.events.types.learning import RevisionWritten
from tests.daemon.service.integrity.test_proofs import causes, truncate
from tests.support.cli import Cli

cli = Cli()


@pytest.fixture
def installation(elsewhere, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    return elsewhere()


@pytest.fixture
def shop(installation):
    """An agent of nine events, that only commands have written to."""
    cli("remember", "shop", "stock", "Tea.")
    cli("remember", "shop", "hours", "Nine to five.")
    return installation.store.find("shop")


@pytest.fixture
def new_database(installation, elsewhere, monkeypatch):
    """Call this to give the same home an empty database."""

    def switch():
        elsewhere()
        monkeypatch.setenv("MINUTEBOOK_HOME", str(installation.settings.home))

    return switch


def grow(store, name, events=1):
    agent = store.find_or_create(name, "user:test")
    with store.writing(agent, "user:test") as tx:
        for _ in range(events):
            tx.append(RevisionWritten(key="k", kind="note"))
    return agent


def covered(name):
    kept = cli("verify", name)["kept"]
    return kept and kept["events"]


def wait_until_covered(name, size):
    while covered(name) != size:
        time.sleep(0.2)


def test_a_log_cut_short_fails_however_it_grows_until_the_loss_is_accepted(shop, owner, tmp_path):
    assert "checkpoint of 9 events" in cli.text("verify", "shop")
    origin = cli("verify", "shop")["kept"]["origin"]
    truncate(owner, shop, 5)
    assert "covers 9, and the log has 5" in causes(cli("verify", "shop", status=1))
    assert next(c for c in run_checks() if c.name == "checkpoints").state == "failed"
    cli("rebuild", "shop")
    for text in ("Ten to six.", "Noon."):
        cli("remember", "shop", "hours", text)
        assert "History was rewritten" in causes(cli("verify", "shop", status=1))
    for command in ("checkpoint", "export"):
        assert "accept-loss" in cli.error(command, "shop", "-o", tmp_path / "out", status=1)

    assert cli("accept-loss", "--reason", "A failover.")["events"] == {"shop": 1}
    report = cli("verify", "shop")
    assert [(mark["of"], mark["reason"]) for mark in report["restored"]] == [(9, "A failover.")]
    assert report["kept"]["origin"].startswith(f"{origin}/")
    assert cli("accept-loss", "shop") == {"events": {}, "agents": []}


def test_changing_the_databases_id_hides_no_loss(shop, owner):
    truncate(owner, shop, 5)
    owner.execute("UPDATE installation SET id = gen_random_uuid()")
    assert "Events are missing" in causes(cli("verify", "shop", status=1))


def test_each_host_accepts_a_loss_and_it_is_marked_once(
    shop, owner, installation, tmp_path, monkeypatch
):
    shutil.copytree(installation.settings.home, tmp_path / "second")
    truncate(owner, shop, 5)
    cli("accept-loss")
    monkeypatch.setenv("MINUTEBOOK_HOME", str(tmp_path / "second"))
    cli("verify", "shop", status=1)
    cli("accept-loss")
    assert [mark["lost"] for mark in cli("verify", "shop")["restored"]] == [4]


def test_an_agent_that_was_deleted_or_replaced_fails(shop, owner):
    owner.execute("DELETE FROM agents")
    assert "deleted" in causes(cli("verify", "shop", status=1))
    cli("remember", "shop", "stock", "Coffee.")
    assert "replaced" in causes(cli("verify", "shop", status=1))
    assert cli("accept-loss", "shop")["agents"] == ["shop"]
    assert cli("verify", "shop")["ok"]
    assert "no agent named" in cli.error("accept-loss", "nobody")


def test_a_home_with_another_database_raises_no_alarm(shop, new_database, tmp_path):
    cli("export", "shop", "-o", tmp_path / "bundle")
    cli("remember", "shop", "stock", "Coffee.")
    new_database()
    assert "no agent named" in cli.error("verify", "shop")
    cli("remember", "shop", "stock", "Cocoa.")
    cli("import", tmp_path / "bundle", "--as", "copy")
    assert (covered("shop"), covered("copy")) == (5, 9)


def test_a_program_that_never_closes_its_client_is_checkpointed(installation):
    program = "import minutebook; a = minutebook.connect().agent('shop'); a.remember('a', 'b')"
    subprocess.run([sys.executable, "-c", program], check=True)
    assert covered("shop") == 5


def test_the_server_covers_every_agent_on_a_schedule_and_at_shutdown(installation, monkeypatch):
    grow(installation.store, "shop")
    monkeypatch.setattr(type(installation), "revive", lambda _: None)
    other = type(installation).load()
    with maintenance.running(other.session()):
        pass
    assert covered("shop") == 2
    monkeypatch.setattr(checkpointing, "INTERVAL_SECONDS", 0.05)
    with maintenance.running(other.session()):
        grow(installation.store, "shop")
        wait_until_covered("shop", 3)
    other.close()


@pytest.mark.slow
def test_a_worker_covers_every_agent_on_a_schedule_and_at_shutdown(installation):
    grow(installation.store, "shop")
    with cli.spawn("worker", "--processes", 1) as worker:
        try:
            wait_until_covered("shop", 2)
            grow(installation.store, "shop")
        finally:
            worker.terminate()
    assert covered("shop") == 3


def test_only_the_growth_is_read(installation, monkeypatch):
    store, read = installation.store, []

    def counted(*arguments, **options):
        read.extend(found := list(leaves(*arguments, **options)))
        return iter(found)

    for name in ("idle", "busy"):
        grow(store, name, 40)
    checkpointing.Checkpointer(store.engine, installation.settings.home, every=True).close()
    grow(store, "busy", 3)
    monkeypatch.setattr(kept_module, "leaves", counted)
    checkpointing.Checkpointer(store.engine, installation.settings.home, every=True).close()
    assert (len(read), covered("busy")) == (1 + 3, 44)


def test_writers_that_share_a_home_never_set_a_checkpoint_back(installation):
    store = installation.store

    def write(_):
        with store.reading(grow(store, "shop")) as memory:
            kept = checkpointing.open_store(memory.connection, installation.settings.home)
            size = memory.log.size()
            assert checkpointing.advance(kept, [memory.log]) == []
            assert checkpointing.latest(kept, memory.log).checkpoint.size >= size

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(40)))
    assert covered("shop") == 41


def test_a_tree_resumes_from_its_frontier():
    hashes = [bytes([n]) * 32 for n in range(35)]
    for size in range(len(hashes)):
        tree = Tree.resumed(size, Tree(hashes[:size]).frontier())
        for leaf in hashes[size:]:
            tree.add(leaf)
        assert tree.root() == Tree(hashes).root()


def test_a_witness_can_follow_the_log(shop, tmp_path):
    old = cli("checkpoint", "shop", "-o", tmp_path / "old")
    cli("remember", "shop", "stock", "Coffee.")
    new = cli("checkpoint", "shop", "-o", tmp_path / "new")
    cli("remember", "shop", "stock", "Cocoa.")
    request = cli.text("consistency", "shop", tmp_path / "old", tmp_path / "new")
    head, note = request.split("\n\n", 1)
    first, *proof = head.split("\n")
    assert (first, note) == ("old 9", (tmp_path / "new").read_text())
    roots = [bytes.fromhex(made["root"]) for made in (old, new)]
    assert check_consistency(list(map(b64decode, proof)), 9, roots[0], new["events"], roots[1])

    key = PublicKey.parse(new["verifier_key"])
    assert (key.name, key.verifies_note(note)) == (note.split("\n")[0], True)
    assert cli("verify", "shop", "--checkpoint", tmp_path / "old", "--key", key)["signed"] == 9
    assert cli.text("consistency", "shop", 0).startswith("old 0\n\nminutebook/")
    assert "older one first" in cli.error("consistency", "shop", tmp_path / "new", tmp_path / "old")


@pytest.mark.slow
def test_restoring_an_older_backup_begins_a_new_history(shop, new_database, tmp_path):
    before, after, backup = (tmp_path / name for name in ("before", "after", "backup"))
    origins = {cli("checkpoint", "shop", "-o", before)["origin"]}
    cli("remember", "idle", "stock", "Tea.")
    cli("backup", "-o", backup)
    cli("remember", "shop", "stock", "Coffee.")
    cli("remember", "newcomer", "stock", "Tea.")
    cli("checkpoint", "shop", "-o", after)
    for _ in range(2):
        new_database()
        assert cli("restore", backup)["lost"] == {"events": {"shop": 4}, "agents": ["newcomer"]}
        origins.add(cli("checkpoint", "shop", "-o", tmp_path / "now")["origin"])
    assert len(origins) == 3
    assert "at least 4 of the 13 events" in cli.text("verify", "shop", "--checkpoint", before)
    assert "another history" in causes(cli("verify", "shop", "--checkpoint", after, status=1))
    assert cli("verify", "shop", "--checkpoint", tmp_path / "now")["ok"]
    assert cli("verify", "idle")["restored"] == []
    assert "history.restored" in cli.text("log", "shop")
    public = cli("export", "shop", "--since", before, "-o", tmp_path / "bundle")["public_key"]
    assert cli("verify-bundle", tmp_path / "bundle", "--key", public, "--checkpoint", before)["ok"]


def test_a_restore_that_loses_nothing_changes_nothing(
    shop, installation, new_database, tmp_path, monkeypatch
):
    log, made = cli.log("shop"), cli("checkpoint", "shop", "-o", tmp_path / "checkpoint")
    cli("backup", "-o", tmp_path / "backup")
    new_database()
    assert cli("restore", tmp_path / "backup")["lost"] == {"events": {}, "agents": []}
    assert (cli.log("shop"), cli("checkpoint", "shop", "-o", tmp_path / "checkpoint")) == (
        log,
        made,
    )
    cli("remember", "shop", "stock", "A drill.")
    monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", installation.database_url())
    assert covered("shop") == 9


def test_a_damaged_file_of_checkpoints_is_named_and_stops_no_write(shop, installation):
    (installation.settings.home / "checkpoints.db").write_text("Not a database. " * 20)
    assert cli("remember", "shop", "stock", "Coffee.")["version"] == 3
    assert "checkpoints.db" in cli.error("verify", "shop")


@pytest.fixture
def unwritable_home(shop, tmp_path, monkeypatch):
    """One that not even root can make."""
    cli("checkpoint", "shop", "-o", tmp_path / "first")
    monkeypatch.setenv("MINUTEBOOK_SIGNING_KEY", str(key_file(Installation.load().settings)))
    (tmp_path / "file").touch()
    monkeypatch.setenv("MINUTEBOOK_HOME", str(tmp_path / "file" / "home"))
    monkeypatch.setenv("MINUTEBOOK_CONFIG", os.devnull)


def test_a_home_that_cannot_be_written_costs_no_reading(unwritable_home, monkeypatch, caplog):
    read = []
    monkeypatch.setattr(kept_module, "leaves", lambda *given, **_: read.append(given) or iter(()))
    with minutebook.connect() as client:
        assert client.agent("shop").remember("stock", "Coffee.") == 3
    assert read == []
    assert "Cannot use the checkpoints" in caplog.text


def test_a_home_that_cannot_be_written_still_signs(unwritable_home, tmp_path):
    assert cli("checkpoint", "shop", "-o", tmp_path / "second")["events"] == 9
    assert cli("verify", "shop", "--checkpoint", tmp_path / "second")["signed"] == 9


def test_a_forked_child_checkpoints_as_it_goes(installation):
    program = """if True:
        import os, time, minutebook
        from minutebook.daemon.service.integrity import checkpointing

        checkpointing.INTERVAL_SECONDS = 0.05
        agent = minutebook.connect().agent("shop")
        agent.remember("a", "b")
        if os.fork():
            os._exit(0)
        agent.remember("a", "c")
        input()
    """
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as parent:
        assert parent.wait() == 0
        wait_until_covered("shop", 9)
        parent.stdin.write(b"\n")
