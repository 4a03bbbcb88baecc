import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest

from minutebook.events.encoding import Json, decode, encode
from minutebook.events.errors import DamagedError, MinutebookError, SealedError
from minutebook.events.keyring import Keyring
from minutebook.events.redaction import REDACTED, redactor
from minutebook.events.sealing import seal, unseal
from minutebook.events.types import TYPES
from minutebook.events.types.base import Erasable, Sealable
from tests.support.cli import Cli
from tests.support.secrets import KEY, mixtures

cli = Cli()


class Call(Sealable):
    subject: Erasable[str | None] = None
    request: Erasable[Json] = None
    reply: Erasable[Json] = None


LOGIN = Call(request={"password": "hunter2"})


@pytest.fixture
def site(elsewhere, monkeypatch):
    """A session on a database that has no sealing key yet."""
    made = elsewhere()
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    monkeypatch.setenv("MINUTEBOOK_WORKERS", "0")
    monkeypatch.setattr(Call, "type_name", "call.tried", raising=False)
    monkeypatch.setattr(Call, "type_version", 1, raising=False)
    monkeypatch.setitem(TYPES, "call.tried", Call)
    return made.session()


def diagnosis(status=0):
    (check,) = [c for c in cli("doctor", status=status)["checks"] if c["name"] == "sealing key"]
    return f"{check['state']}: {check['detail']}"


def test_unsealing_gives_back_exactly_what_was_sealed(session):
    seals = 0
    for value in mixtures(600):
        sealed = session.seal(event := Call(request=value, reply=REDACTED))
        seals += bool(sealed.sealed)
        stored = Call(**decode(encode(sealed.split()[1])))
        assert repr(session.unseal(stored)) == repr(event)
    assert seals > 100


def test_a_secret_is_hidden_across_fields_and_the_subject_is_kept(session):
    event = Call(subject="hunter2/ann", request=("hunter2", "a b"), reply={"password": "hunter2"})
    sealed = session.seal(event, known=["a b"])
    assert (sealed.subject, sealed.request) == ("hunter2/ann", (REDACTED, REDACTED))
    assert session.seal(sealed) is sealed
    assert session.unseal(sealed) == event


def test_a_seal_holds_only_what_was_hidden(session):
    history = [{"role": "user", "content": f"Message {n}. " * 50} for n in range(100)]
    history[50]["content"] += f"{KEY} and so on." + " More." * 500
    assert len(session.seal(Call(request=history)).sealed) < 400


def test_an_event_without_secrets_needs_no_key_or_database():
    event = Call(request={"max_tokens": 5})
    assert unseal(seal(event, None, known=["hunter2"]), None) is event


def test_a_sealed_event_is_stored_as_it_is_and_no_view_shows_its_seal(site, tmp_path, monkeypatch):
    with site.writing("shop", create=True) as tx:
        sealed = site.seal(LOGIN)
        monkeypatch.setenv("SHOP_TOKEN", sealed.sealed[20:40])
        redactor.cache_clear()
        position = tx.append(sealed, subject="ann").position
    with site.reading("shop") as memory:
        assert site.unseal(memory.log.get(position, Call).event) == LOGIN
    assert stat.S_IMODE(site.keyring.path.stat().st_mode) == 0o600
    assert cli.log("shop")[-1]["body"] == {
        "subject": None,
        "request": {"password": REDACTED},
        "reply": None,
    }
    for command in (["backup"], ["checkpoint", "shop"], ["export", "shop"]):
        assert "is the sealing key" in cli.error(*command, "-o", site.keyring.path)
    key = cli("export", "shop", "-o", tmp_path / "bundle")["public_key"]
    assert cli("verify-bundle", tmp_path / "bundle", "--key", key)["ok"]
    cli("erase", "shop", "--subject", "ann")
    with site.reading("shop") as memory:
        assert memory.log.get(position, Call).event.sealed is None


def test_first_users_on_several_hosts_agree_on_one_key(site, tmp_path):
    hosts = [Keyring(site.store.engine, tmp_path / f"host-{n % 2}") for n in range(6)]
    start = Barrier(len(hosts))

    def first_use(keyring):
        start.wait()
        return seal(LOGIN, keyring)

    with ThreadPoolExecutor(len(hosts)) as pool:
        events = list(pool.map(first_use, hosts))
    assert len({event.sealed.partition(":")[0] for event in events}) == 1
    site.keyring.path.parent.mkdir(exist_ok=True)
    site.keyring.path.write_text("".join(path.read_text() for path in tmp_path.glob("host-*")))
    assert [site.unseal(event) for event in events] == [LOGIN] * len(hosts)


def test_a_host_without_the_key_records_and_cannot_reveal(site, tmp_path, monkeypatch):
    assert diagnosis().startswith("ok: None yet")
    site.seal(LOGIN)
    other = replace(site.keyring, path=tmp_path / "other")
    sealed = seal(LOGIN, other)
    assert site.unseal(sealed) == LOGIN
    with pytest.raises(SealedError, match=r"other is missing\. Copy"):
        unseal(sealed, other)
    assert diagnosis().startswith(f"ok: {sealed.sealed[:16]}")
    monkeypatch.setenv("MINUTEBOOK_SEALING_KEY", str(other.path))
    assert f"{other.path} is missing" in diagnosis(status=1)
    other.path.write_text("not a key")
    assert "not an unencrypted X25519 key" in diagnosis(status=1)


def test_old_seals_open_after_a_rotation_and_work_goes_on_after_a_loss(site):
    path, first = site.keyring.path, site.seal(LOGIN)
    stale = path.read_text()
    new = cli("rotate-sealing-key")["fingerprint"]
    second = site.seal(LOGIN)
    assert second.sealed.startswith(new)
    assert site.unseal(first) == site.unseal(second) == LOGIN

    path.write_text(stale)
    assert "holds another key" in diagnosis(status=1)
    assert "holds another key" in cli.error("rotate-sealing-key")
    cli("rotate-sealing-key", "--lost")
    assert site.unseal(first) == site.unseal(site.seal(LOGIN)) == LOGIN
    assert diagnosis().startswith(f"warning: {path} lacks the earlier key {new}")


def test_no_key_is_registered_unless_its_file_was_written(site, tmp_path):
    (tmp_path / "file").touch()
    keyring = replace(site.keyring, path=tmp_path / "file/key")
    for use in (keyring.rotate, lambda: seal(LOGIN, keyring)):
        with pytest.raises(MinutebookError, match="Cannot"):
            use()
    assert site.keyring.check().current is None


def test_a_damaged_seal_is_refused(session):
    sealed = session.seal(LOGIN)
    with pytest.raises(DamagedError):
        session.unseal(sealed.model_copy(update={"sealed": sealed.sealed[:-8]}))


def test_a_restore_says_that_the_key_is_missing_and_works_once_it_is_back(
    site, elsewhere, tmp_path
):
    sealed = site.seal(LOGIN)
    assert f"Back up {site.keyring.path}" in cli.text("backup", "-o", tmp_path / "backup")
    fresh = elsewhere()
    restored = cli("restore", tmp_path / "backup")
    assert restored["ok"]
    assert "sealing-key.pem is missing" in restored["sealing_key_problem"]
    fresh.settings.home.mkdir(exist_ok=True)
    site.keyring.path.rename(fresh.settings.sealing_key_file)
    assert fresh.session().unseal(sealed) == LOGIN
