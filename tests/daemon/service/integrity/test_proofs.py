"""`verify` and `checkpoint`, against an owner who edits the tables."""

import stat

import pytest

from minutebook.events.proofs.checkpoints import Checkpoint
from minutebook.events.proofs.signing import SigningKey
from minutebook.events.types.learning import RevisionWritten

SIZE = 9
NOTE = 2
"""The position of a large body with a subject."""


def flip(column, at):
    return f"{column} = set_byte({column}, {at}, get_byte({column}, {at}) # 1)"


DAMAGE = {
    "events": [
        "agent = -agent",
        "position = position + 256",
        "position = -position",
        "position = 9223372036854775807",
        "type_version = -2147483648",
        "time = time + '1 microsecond'",
        "time = 'infinity'",
        "time = '20000-01-01'",
        "time = '0044-03-15 BC'",
        "cause = 9223372036854775807",
        "origin = gen_random_uuid()",
        "type = 'erasure.made'",
        "type = 'agent.forked'",
        "actor = 'user:é'",
        "trace_id = '\\x00'",
        "facts = '\\xff'",
        flip("facts", 0),
        flip("body_hash", 31),
        "body_hash = NULL",
        flip("leaf_hash", 0),
        "leaf_hash = ''",
    ],
    "bodies": [
        "agent = -agent",
        "position = position + 256",
        flip("salt", 15),
        "salt = ''",
        f"subjects = ARRAY[{flip('subjects[1]', 3).split(' = ')[1]}]",
        "subjects = NULL",
        "subjects = subjects || NULL::bytea",
        "subjects = ARRAY[subjects]",
        *(flip("data", at) for at in (0, 1, 5, 9, 30)),
        "data = ''",
    ],
    "subjects": [
        "family = gen_random_uuid()",
        flip("token", 0),
        flip("salt", 0),
        "name = 'anne'",
        "salt = salt || 'a', name = 'nn'",
    ],
}


@pytest.fixture
def log(cli, name, session):
    """An agent of nine events."""
    cli("remember", name, "locker", "Locker 12. " * 100, "--subject", "ann")
    cli("remember", name, "hours", "The shop opens at 9.")
    return session.store.find(name)


@pytest.fixture
def signed(cli, name, log, tmp_path):
    """The arguments that verify the agent against a checkpoint."""
    made = cli("checkpoint", name, "-o", tmp_path / "checkpoint")
    assert made["events"] == SIZE
    return "verify", name, "--checkpoint", tmp_path / "checkpoint", "--key", made["public_key"]


def causes(report):
    return " ".join(problem["cause"] for problem in report["problems"])


def positions(report):
    return {problem["position"] for problem in report["problems"]}


def truncate(owner, agent, size):
    for table in ("events", "bodies"):
        owner.execute(f"DELETE FROM {table} WHERE agent = %s AND position > %s", [agent.id, size])
    owner.execute(
        "UPDATE heads SET (size, time) = (SELECT max(position), max(time) FROM events "
        "WHERE agent = heads.agent) WHERE agent = %s",
        [agent.id],
    )


@pytest.mark.parametrize(
    ("table", "change"), [(table, change) for table in DAMAGE for change in DAMAGE[table]]
)
def test_damage_to_any_column_is_named_by_position(cli, name, log, owner, table, change):
    row = f"agent = {log.id} AND position = {NOTE}"
    row = f"family = '{log.family}'" if table == "subjects" else row
    assert owner.execute(f"UPDATE {table} SET {change} WHERE {row}").rowcount == 1
    found = positions(cli("verify", name, status=1))
    assert NOTE in found
    assert found.isdisjoint([1, *range(6, SIZE + 1)])


@pytest.mark.parametrize(
    ("statement", "position"),
    [
        ("UPDATE heads SET size = size + 1", SIZE + 1),
        ("UPDATE heads SET size = size - 1", SIZE),
        ("UPDATE heads SET size = -1", 1),
        ("UPDATE heads SET time = 'infinity'", SIZE),
        ("UPDATE heads SET origin = gen_random_uuid()", SIZE),
        ("DELETE FROM heads", SIZE),
        ("DELETE FROM events", 1),
    ],
)
def test_the_end_of_the_log_is_checked(cli, log, signed, owner, statement, position):
    owner.execute(f"{statement} WHERE agent = %s", [log.id])
    assert positions(cli(*signed, status=1)) - {None} == {position}


def test_damage_to_the_first_event_is_not_blamed_on_the_rest(cli, name, log, owner):
    edit = "UPDATE events SET origin = gen_random_uuid() WHERE agent = %s AND position = 1"
    owner.execute(edit, [log.id])
    assert positions(cli("verify", name, status=1)) == {1}


def test_deleting_and_reordering_are_caught(cli, log, signed, owner):
    move = "UPDATE events SET position = %s WHERE agent = %s AND position = %s"
    for source, target in ((7, 0), (8, 7), (0, 8)):
        owner.execute(move, [target, log.id, source])
    assert positions(cli(*signed, status=1)) == {None, 7, 8}
    owner.execute("DELETE FROM events WHERE agent = %s AND position = 3", [log.id])
    assert positions(cli(*signed, status=1)) == {None, 3, 7, 8}


def test_only_a_checkpoint_catches_a_tidy_truncation(cli, name, log, signed, owner):
    truncate(owner, log, 5)
    assert "the checkpoint covers 9, and the log has 5" in causes(cli(*signed, status=1))


def test_only_a_checkpoint_catches_a_rewrite_with_fresh_hashes(cli, name, log, signed, owner):
    truncate(owner, log, 5)
    cli("rebuild", name)
    cli("remember", name, "hours", "The shop opens at 10.")
    assert positions(cli("verify", name, status=1)) == {None}
    assert "History was rewritten" in cli.text(*signed, status=1)


def test_appending_and_erasing_are_not_faults(cli, name, signed):
    cli("remember", name, "tea", "The shop sells tea.")
    cli("erase", name, "--subject", "ann")
    assert cli(*signed)["signed"] == SIZE


def test_an_erased_body_may_not_come_back(cli, name, log, owner):
    owner.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM bodies WHERE agent = {log.id}")
    cli("erase", name, "--subject", "ann")
    owner.execute(f"INSERT INTO bodies SELECT * FROM kept WHERE position = {NOTE}")
    assert causes(cli("verify", name, status=1)) == "its body was erased, and is back"


def test_an_event_from_another_agent_is_caught(cli, name, log, owner, session):
    other = session.store.find_or_create(f"{name}-other", session.actor)
    with session.store.writing(other, session.actor) as tx:
        tx.append(RevisionWritten(key="k", kind="note"))
    for table in ("events", "bodies"):
        owner.execute(f"DELETE FROM {table} WHERE agent = {log.id} AND position = 2")
        owner.execute(
            f"UPDATE {table} SET agent = {log.id} WHERE agent = {other.id} AND position = 2"
        )
    assert causes(cli("verify", name, status=1)) == "it was written for another agent"


def test_a_damaged_log_is_never_signed(cli, name, log, owner, tmp_path):
    owner.execute(f"UPDATE bodies SET {flip('salt', 0)} WHERE agent = {log.id}")
    for command in ("checkpoint", "export"):
        assert "Position 2" in cli.error(command, name, "-o", tmp_path / "out", status=1)
    assert not list(tmp_path.iterdir())


def test_the_default_key_is_this_installations_own(cli, name, log, signed, installation, tmp_path):
    *own, _, public_key = signed
    assert cli(*own)["signed"] == SIZE
    home_key = installation.settings.home / "signing-key.pem"
    assert stat.S_IMODE(home_key.stat().st_mode) == 0o600
    assert "is the signing key" in cli.error("checkpoint", name, "-o", home_key)

    forger, path = SigningKey.load_or_create(tmp_path / "forger.pem"), own[-1]
    path.write_text(Checkpoint.read(path, SigningKey.load(home_key).public).sign(forger))
    assert f"not signed by the key {public_key}" in causes(cli(*own, status=1))
    (tmp_path / "public").write_text(f"{forger.public}\n")
    assert cli(*own, "--key", tmp_path / "public")["ok"]


def test_a_configured_key_is_used_and_never_made(cli, name, signed, monkeypatch, tmp_path):
    path, command = tmp_path / "key.pem", ("checkpoint", name, "-o", tmp_path / "out")
    monkeypatch.setenv("MINUTEBOOK_SIGNING_KEY", str(path))
    assert "Cannot read the signing key" in cli.error(*command)
    assert "no signing key" in cli.error(*signed[:-2])
    path.write_text("hunter2")
    assert "not an unencrypted Ed25519 key" in cli.error(*command)
    path.unlink()
    public = SigningKey.load_or_create(path).public
    assert cli(*command)["public_key"] == str(public)


def test_a_checkpoint_is_of_one_agent(cli, name, signed):
    cli("fork", name, f"{name}-fork")
    assert "another agent" in causes(cli("verify", f"{name}-fork", *signed[2:], status=1))


def test_bad_input_is_refused(cli, name, signed, tmp_path):
    assert "neither a public key" in cli.error(*signed[:-1], "nonsense")
    assert "Add --checkpoint" in cli.error("verify", name, *signed[-2:])
    assert "No such file" in cli.error("verify", name, "--checkpoint", tmp_path / "absent")
    assert "Cannot write" in cli.error("checkpoint", name, "-o", tmp_path / "absent" / "out")
    assert "not a regular file" in cli.error("checkpoint", name, "-o", tmp_path)
    for content in (b"", b"{}", signed[3].read_bytes()[:60]):
        signed[3].write_bytes(content)
        assert "is not a checkpoint" in cli.error(*signed)
    signed[3].write_bytes(bytes(range(256)))
    assert "not UTF-8 text" in cli.error(*signed)
