import socket

import pytest

from minutebook.events.types.housekeeping import JobFailed
from minutebook.workers import jobs
from minutebook.workers.learning.lessons import LearningConfig
from tests.ops.processes import query
from tests.support.cli import Cli
from tests.support.scripted_model import Answer

cli = Cli()


@pytest.fixture
def site(elsewhere, monkeypatch):
    made = elsewhere()
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    monkeypatch.setenv("MINUTEBOOK_WORKERS", "0")
    return made


@pytest.fixture
def closed_port():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield closed.getsockname()[1]


def findings(*options, status=0):
    checks = cli("doctor", *options, status=status)["checks"]
    return {check["name"]: f"{check['state']}: {check['detail']}" for check in checks}


def failed(found):
    return {name for name, finding in found.items() if finding.startswith("failed")}


def test_a_sound_set_up_passes_and_is_left_as_it_was(site):
    found = findings()
    assert found["database"].startswith("ok: Postgres ")
    assert found["sandbox"] == "ok: bubblewrap ran a trial"
    assert "Run `minutebook worker`" in found["workers"]
    assert "is off, so a crash can lose events" in found["durability"]  # It is, for speed.
    assert query(site.database_url(), "SELECT to_regnamespace('minutebook')") is None
    assert not site.settings.home.exists()
    assert cli.text("doctor").endswith("It will work, with 2 warnings.\n")


def test_every_fault_is_found_in_one_visit(site, closed_port, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("not a key")
    (tmp_path / "bwrap").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo 0.11 && exit\necho "No permissions" >&2; exit 1'
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    for setting, value in {
        "HOME": tmp_path / "file/home",
        "DATABASE_URL": f"postgresql://me:hunter2@127.0.0.1:{closed_port}/x",
        "BROKER_URL": f"redis://:hunter2@127.0.0.1:{closed_port}",
        "MODEL": "relay:",
        "SIGNING_KEY": tmp_path / "file",
    }.items():
        monkeypatch.setenv(f"MINUTEBOOK_{setting}", str(value))
    found = findings(status=1)
    assert failed(found) == {"home", "database", "broker", "sandbox", "model", "signing key"}
    assert "MINUTEBOOK_BROKER_URL" in found["broker"]
    assert "No permissions" in found["sandbox"]
    assert found["schema"].startswith("skipped")
    assert found["telemetry"].startswith("warning")
    assert "hunter2" not in str(found)


def test_a_bad_setting_is_the_only_finding(site, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_WORKERS", "many")
    assert "MINUTEBOOK_WORKERS" in findings(status=1).pop("settings")


def test_waiting_jobs_failed_jobs_and_damage_are_named(site):
    session = site.session()
    with session.writing("shop", create=True) as tx:
        tx.append(JobFailed(stage="reflect", attempts=1, fault="model", error="No."))
    assert "`minutebook log shop --type job.failed`" in findings()["agents"]
    assert cli.log("shop", "job.failed")

    with session.writing("shop") as tx:
        jobs.request(tx, site.broker, "lane", "reflect", 1, LearningConfig())
    damage = "UPDATE minutebook.events SET actor = 'x'"
    query(site.database_url(), f"SET session_replication_role = replica; {damage}")
    cli("verify", "shop", status=1)
    found = findings(status=1)
    assert failed(found) == {"workers", "agents"}
    assert "`minutebook verify shop`" in found["agents"]


def test_the_model_is_called_only_when_asked(site, model, monkeypatch):
    for setting in ("MODEL", "EMBEDDER"):
        monkeypatch.setenv(f"MINUTEBOOK_{setting}", model.name)
    model.script("doctor", "Fine.", Answer("Incorrect API key", status=401))
    found = findings()
    assert (found["model"], model.requests) == (f"ok: {model.name}, not called", [])
    assert found["embedder"].endswith("with 64 dimensions")
    assert findings("--call-model")["model"].endswith("answered")
    assert "Incorrect API key" in findings("--call-model", status=1)["model"]
