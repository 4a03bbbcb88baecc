"""`export`, `verify-bundle` and `import`."""

import gzip
import json
import os
import stat
import subprocess
import sys
import uuid
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import psycopg
import pytest

from minutebook.daemon.service.integrity.signing_keys import key_file
from minutebook.events.bundles import lines
from minutebook.events.proofs.signing import SigningKey
from minutebook.events.types.acting import DecisionMade
from minutebook.events.types.handling import CallMade, DecisionClosed
from minutebook.events.types.learning import ModelCalled
from tests.events import auditor
from tests.support.corridor import CORRIDOR
from tests.support.odd_values import ODD_TEXT


@dataclass(frozen=True)
class Exported:
    """An agent that has learned, acted for two subjects and erased a third."""

    name: str
    decision: str
    checkpoint: Path
    """Made early on."""
    whole: Path
    partial: Path
    key: str
    signer: SigningKey


@pytest.fixture(scope="module")
def exported(module_cli, shared_variables, tmp_path_factory):
    cli, folder = module_cli, tmp_path_factory.mktemp("bundles")
    name = f"agent-{uuid.uuid4().hex[:10]}"
    checkpoint, whole, partial = folder / "checkpoint", folder / "whole", folder / "partial"
    cli("run", name, "--env", CORRIDOR, "--episodes", 2)
    key = cli("checkpoint", name, "-o", checkpoint)["public_key"]
    for subject, text in (("ann", "Locker 12."), ("bob", ODD_TEXT * 100), ("cy", "A marmot.")):
        cli("remember", name, "note", text, "--subject", subject)
    cli("erase", name, "--subject", "cy")
    cli("run", name, "--env", CORRIDOR, "--frozen", "--subject", "ann")
    decision = cli("decisions", name)["decisions"][-2]["id"]
    cli("export", name, "-o", whole)
    cli("export", name, decision, "--since", checkpoint, "-o", partial)
    signer = SigningKey.load(Path(shared_variables["MINUTEBOOK_HOME"], "signing-key.pem"))
    return Exported(name, decision, checkpoint, whole, partial, key, signer)


def unzipped(path):
    return gzip.decompress(path.read_bytes())


def parsed(path):
    manifest, _, *entries = map(json.loads, unzipped(path).splitlines())
    return manifest, entries


def line(value):
    return json.dumps(value).encode() + b"\n"


def resign(path, signer, manifest, entries, **changes):
    """Write a bundle as a dishonest signer might."""
    rest = b"".join(map(line, entries))
    first = line(manifest | {"length": len(rest), "sha256": sha256(rest).hexdigest()} | changes)
    path.write_bytes(gzip.compress(first + line({"signature": signer.sign(first).hex()}) + rest))


def problem(cli, path, key, *more):
    return cli("verify-bundle", path, "--key", key, *more, status=1)["problem"]


def query(installation, statement):
    with psycopg.connect(installation.database_url()) as connection:
        return connection.execute(statement).fetchall()


def test_a_decision_comes_with_all_that_it_rests_on(cli, exported):
    story = cli("why", exported.name, exported.decision)
    held = {entry["position"]: entry for entry in parsed(exported.partial)[1]}
    assert story["items"]
    for item in story["items"]:
        assert json.loads(held[item["revision"]]["body"]["text"])["text"] == item["text"]
        assert {verdict["position"] for verdict in item["admitted"]["verdicts"]} < set(held)
    assert {held[int(exported.decision[1:])]["cause"], story["followed"]["position"]} < set(held)
    types = {entry["type"] for entry in held.values()}
    assert {"code.stored", "run.started", "prediction.made", "proposal.made"} < types
    assert "adoption.made" in types
    assert b"Locker" not in unzipped(exported.partial)
    assert stat.S_IMODE(exported.partial.stat().st_mode) == 0o600


def test_other_subjects_bodies_are_withheld(cli, session, name, tmp_path):
    cli("remember", name, "hours", "The shop opens at 9.")
    with session.writing(name) as tx:
        made = DecisionMade(version=1, budget=1, reason="ann's ticket")
        decision = tx.append(made, subject="ann").position
        recall = CallMade(decision=decision, ordinal=0, sort="recall", status="returned", used=(2,))
        tx.append(recall, cause=decision, subject="ann")
        tx.append(DecisionClosed(failed=False, result="refund"), cause=decision, subject="ann")
        other = tx.append(DecisionMade(version=1, budget=1, reason="bob's"), subject="bob").position
        both = ModelCalled(
            purpose="reflect", finish="stop", seconds=0, reply="bob's", sources=(decision, other)
        )
        tx.append(both, cause=decision)
    path = tmp_path / "bundle"
    key = cli("export", name, f"d{decision}", "-o", path)["public_key"]
    report = cli("verify-bundle", path, "--key", key)
    assert (report["decisions"], report["withheld"]) == ([f"d{decision}"], 1)
    assert all(text in unzipped(path) for text in (b"ann's ticket", b"refund", b"opens at 9"))
    assert b"bob" not in unzipped(path)

    cli("erase", name, "--subject", "ann")
    cli("export", name, f"d{decision}", "-o", path)
    assert cli("verify-bundle", path, "--key", key)["erased"] == 4
    assert auditor.check(path.read_bytes(), key) == [f"d{decision}"]


def test_a_bundle_verifies_with_no_services_and_no_settings(cli, exported, tmp_path):
    variables = {k: v for k, v in os.environ.items() if not k.startswith("MINUTEBOOK_")}
    variables |= {"MINUTEBOOK_HOME": str(tmp_path / "home"), "MINUTEBOOK_WORKERS": "unreadable"}
    child = cli.spawn("verify-bundle", exported.partial, "--key", exported.key, env=variables)
    out, err = child.communicate()
    assert (child.returncode, err) == (0, "")
    assert exported.decision in out.split()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sort", ["whole", "partial"])
def test_an_auditors_own_checker_agrees(cli, exported, sort):
    path = getattr(exported, sort)
    report = cli("verify-bundle", path, "--key", exported.key, "--checkpoint", exported.checkpoint)
    every = [decision["id"] for decision in cli("decisions", exported.name)["decisions"]]
    assert report["decisions"] == (every if sort == "whole" else [exported.decision])
    assert report["extends"]
    command = [sys.executable, "-I", auditor.__file__, path, exported.key, exported.checkpoint]
    assert subprocess.check_output(command, text=True).split() == report["decisions"]
    assert "import minutebook" not in Path(auditor.__file__).read_text()


def test_no_changed_byte_passes(cli, exported, tmp_path):
    path, plain, packed = tmp_path / "b", unzipped(exported.partial), exported.partial.read_bytes()
    path.write_bytes(plain)
    assert cli("verify-bundle", path, "--key", exported.key)["ok"]
    # Bytes before these name the format, or are gzip's notes on time and system.
    places = [
        (plain, at) for at in (*range(44, 800, 13), *range(800, len(plain), len(plain) // 30))
    ]
    places += [(packed, at) for at in (40, 200, *range(1000, len(packed), len(packed) // 15))]
    for data, at in places:
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        assert problem(cli, path, exported.key), at


def test_no_line_can_be_dropped_or_added(cli, exported, tmp_path):
    path, (first, *rest) = tmp_path / "b", unzipped(exported.partial).splitlines(keepends=True)
    for at in range(len(rest)):
        for edited in (rest[:at] + rest[at + 1 :], rest[: at + 1] + rest[at:]):
            path.write_bytes(b"".join([first, *edited]))
            assert "damaged" in problem(cli, path, exported.key)


def last(entries, key):
    return [entry for entry in entries if key in entry][-1]


def drop_subjects(entries):
    entries[:] = [entry for entry in entries if entry["entry"] != "subject"]


def withhold(entries):
    entry = last(entries, "body")
    entry.update(body=None, withheld=True)


FORGERIES = {
    "body": ("partial", lambda e: last(e, "body")["body"].update(text="{}"), "match its hash"),
    "no body": ("partial", lambda e: last(e, "body").pop("body"), "no erasure accounts"),
    "envelope": ("partial", lambda e: e[-1].update(actor="user:x"), "not in the signed log"),
    "proof": ("partial", lambda e: e[-1].pop("proof"), "not in the signed log"),
    "order": ("partial", lambda e: e.append(e[-2]), "out of order"),
    "rewrite": ("whole", lambda e: e[-1].update(actor="user:x"), "not those that its checkpoint"),
    "end": ("whole", lambda e: e.pop(), "not those that its checkpoint"),
    "gap": ("whole", lambda e: e.pop(-2), "before it is missing"),
    "erasure": ("whole", lambda e: e[0].update(facts='{"positions":[[1,99]]}'), "signed log"),
    "no erasure": ("whole", lambda e: e.pop(0), "no erasure accounts"),
    "name": ("whole", lambda e: last(e, "name").update(name="eve"), "its subject is damaged"),
    "no names": ("whole", drop_subjects, "its subject is damaged"),
    "withheld": ("whole", withhold, "no erasure accounts"),
}


@pytest.mark.parametrize(("sort", "forge", "cause"), FORGERIES.values(), ids=FORGERIES)
def test_not_even_the_signer_can_change_events(cli, exported, tmp_path, sort, forge, cause):
    manifest, entries = parsed(getattr(exported, sort))
    resign(path := tmp_path / "b", exported.signer, manifest, entries)
    assert auditor.check(path.read_bytes(), exported.key)
    forge(entries)
    resign(path, exported.signer, manifest, entries)
    assert cause in problem(cli, path, exported.key)
    with pytest.raises((AssertionError, KeyError)):
        auditor.check(path.read_bytes(), exported.key)


def test_another_key_is_not_trusted(cli, exported, tmp_path):
    other = SigningKey.load_or_create(tmp_path / "other.pem")
    assert "not signed by the key given" in problem(cli, exported.whole, other.public)
    assert "not signed" in cli.error("import", exported.whole, "--key", other.public, status=1)
    resign(tmp_path / "b", other, *parsed(exported.partial))
    assert "does not match its signature" in problem(cli, tmp_path / "b", exported.key)


def test_a_rewritten_log_extends_no_checkpoint(cli, name, session, owner, tmp_path, monkeypatch):
    def decide():
        with session.writing(name, create=True) as tx:
            tx.append(DecisionMade(version=0, budget=1))

    honest, forged, path = tmp_path / "honest", tmp_path / "forged", tmp_path / "bundle"
    decide()
    key = cli("checkpoint", name, "-o", honest)["public_key"]
    row = f"agent = {session.store.find(name).id}"
    owner.execute(f"DELETE FROM events WHERE {row} AND position = 2")
    owner.execute(f"DELETE FROM bodies WHERE {row}; UPDATE heads SET size = 1 WHERE {row}")
    decide()
    # The forger has the key, and a home that has never seen this log.
    monkeypatch.setenv("MINUTEBOOK_SIGNING_KEY", str(key_file(session.facilities.settings)))
    monkeypatch.setenv("MINUTEBOOK_HOME", str(tmp_path / "home"))
    cli("checkpoint", name, "-o", forged)
    for arguments in (["d2"], ["d2", "--since", forged], []):
        cli("export", name, *arguments, "-o", path)
        assert cli("verify-bundle", path, "--key", key, "--checkpoint", forged)["extends"] == 2
        assert "rewritten" in problem(cli, path, key, "--checkpoint", honest)
        decide()
    assert "rewritten" in cli.error("export", name, "--since", honest, "-o", path, status=1)
    cli("export", name, "d2", "-o", path)
    assert "--since" in cli.error("verify-bundle", path, "--key", key, "--checkpoint", honest)


def test_what_is_refused_imports_nothing(cli, exported, elsewhere, tmp_path, monkeypatch):
    packed, plain = exported.whole.read_bytes(), unzipped(exported.whole)
    resign(path := tmp_path / "b", exported.signer, *parsed(exported.whole), length=2**40)
    refusals = [
        (path.read_bytes(), 2, "too large"),
        (b"", 2, "not a bundle"),
        (exported.checkpoint.read_bytes(), 2, "not a bundle"),
        (gzip.compress(bytes(2**24)), 2, "not a bundle"),
        (plain.replace(b'"version":1', b'"version":2', 1), 2, "newer format"),
        (packed[:100], 1, "truncated"),
        (packed[:-9], 1, "truncated"),
        (plain[:-9], 1, "truncated"),
        (packed + gzip.compress(bytes(2**24)), 1, "longer than its manifest says"),
        (plain.replace(b"Locker 12", b"Locker 13"), 1, "does not match its hash"),
    ]
    there = elsewhere()
    for data, status, cause in refusals:
        path.write_bytes(data)
        assert cause in cli.error("import", path, status=status)
        checked = cli.run("verify-bundle", path, "--key", exported.key)
        assert (checked.status, cause in checked.out + checked.err) == (status, True)
    assert "not a whole agent" in cli.error("import", exported.partial)
    assert "cannot name an agent" in cli.error("import", exported.whole, "--as", "")
    monkeypatch.setattr(lines, "LONGEST_LINE", 5000)
    assert "too large" in cli.error("import", exported.whole)
    for table in ("agents", "events", "bodies", "subjects"):
        assert not query(there, f"SELECT 1 FROM minutebook.{table}")


def test_nothing_is_exported_that_could_not_be_read(cli, exported, tmp_path, monkeypatch):
    assert "no decision 'd1'" in cli.error("export", exported.name, "d1", "-o", tmp_path / "b")
    monkeypatch.setattr(lines, "LONGEST_LINE", 5000)
    assert "too large" in cli.error("export", exported.name, "-o", tmp_path / "b")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_imported_agent_is_the_same_agent(cli, exported, elsewhere):
    name = exported.name

    def portrait(agent):
        versions = range(cli("show", agent)["version"] + 1)
        shown = [cli("show", agent, "--at", version)["items"] for version in versions]
        return shown, cli.log(agent), cli("replay", agent, "--all")["identical"]

    before = portrait(name)
    assert f"already exists here, as '{name}'" in cli.error("import", exported.whole, "--as", "b")
    elsewhere()
    cli("remember", name, "note", "A namesake.")
    assert "--as" in cli.error("import", exported.whole)
    cli("import", exported.whole, "--as", "copy", "--key", exported.key)
    assert portrait("copy") == before
    assert cli("rebuild", "copy", "--check")["ok"]
    assert cli("run", "copy", "--env", CORRIDOR, "--frozen")["episodes"][0]["won"]
    assert cli("erase", "copy", "--subject", "bob")["bodies"]
    assert cli("verify", "copy", "--checkpoint", exported.checkpoint, "--key", exported.key)["ok"]


def test_an_import_does_not_undo_an_erasure(cli, name, elsewhere, tmp_path):
    parent, fork = tmp_path / "parent", tmp_path / "fork"
    cli("remember", name, "word", "The word is marmot.", "--subject", "ann")
    cli("remember", name, "locker", "Locker 12.", "--subject", "bob")
    cli("fork", name, f"{name}-fork")
    # The two now use the same positions for different events.
    cli("remember", name, "own", "Only the parent met them.", "--subject", "cy")
    cli("remember", f"{name}-fork", "own", "Red.")
    cli("remember", f"{name}-fork", "again", "Still marmot.", "--subject", "ann")
    cli("export", name, "-o", parent)
    cli("export", f"{name}-fork", "-o", fork)
    assert [entry["name"] for entry in parsed(fork)[1] if "name" in entry] == ["ann", "bob"]

    there = elsewhere()
    cli("import", parent)
    for subject in ("ann", "cy"):
        cli("erase", name, "--subject", subject)
    assert cli("import", fork, "--as", "fork")["left_out"] == 4
    assert cli("verify", "fork")["ok"]
    assert cli("rebuild", "fork", "--check")["ok"]
    assert [item["text"] for item in cli("show", "fork")["items"]] == ["Locker 12.", "Red."]
    assert not query(there, "SELECT 1 FROM minutebook.bodies WHERE position('marmot' IN data) > 0")
    assert query(there, "SELECT name FROM minutebook.subjects") == [("bob",)]
