import os
from pathlib import Path

import pytest

from minutebook.ops.errors import SetupError
from minutebook.ops.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def _nothing_configured(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("MINUTEBOOK_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.chdir(tmp_path)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def refusal():
    with pytest.raises(SetupError) as caught:
        load_settings()
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_the_defaults_need_no_service_and_no_model(tmp_path):
    settings = load_settings()
    assert settings.home.is_relative_to(tmp_path / "user")
    assert (settings.database_url, settings.broker_url, settings.model) == (None, None, "none")
    assert settings.sandbox == "bubblewrap"


def test_a_variable_beats_the_file_unless_it_is_empty(monkeypatch, tmp_path):
    write(tmp_path / "minutebook.toml", '\ufeffworkers = 2\nmodel = "a"\nmax_cost = 0.5')
    monkeypatch.setenv("MINUTEBOOK_WORKERS", "3")
    monkeypatch.setenv("MINUTEBOOK_MODEL", "")
    settings = load_settings()
    assert (settings.workers, settings.model, settings.max_cost) == (3, "a", 0.5)


def test_the_file_is_the_named_one_else_the_local_one_else_the_homes(monkeypatch, tmp_path):
    monkeypatch.setenv("MINUTEBOOK_HOME", "home")
    write(tmp_path / "home/minutebook.toml", 'model = "home"')
    assert load_settings().model == "home"
    write(tmp_path / "minutebook.toml", 'model = "local"')
    assert load_settings().model == "local"
    write(tmp_path / "named.toml", 'model = "named"')
    monkeypatch.setenv("MINUTEBOOK_CONFIG", "named.toml")
    assert load_settings().model == "named"


def test_paths_are_absolute_and_relative_to_where_they_were_written(monkeypatch, tmp_path):
    write(tmp_path / "etc/m.toml", 'home = "data"\nsigning_key = "~/key"')
    monkeypatch.setenv("MINUTEBOOK_CONFIG", "etc/m.toml")
    assert load_settings().home == tmp_path / "etc/data"
    assert load_settings().signing_key == tmp_path / "user/key"
    monkeypatch.setenv("MINUTEBOOK_HOME", "data")
    assert load_settings().home == tmp_path / "data"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MINUTEBOOK_WORKERS", "-1"),
        ("MINUTEBOOK_WORKERS", "many"),
        ("MINUTEBOOK_MAX_COST", "nan"),
        ("MINUTEBOOK_MAX_COST", "-1"),
        ("MINUTEBOOK_LEASE_SECONDS", "inf"),
        ("MINUTEBOOK_SANDBOX", "none"),
        ("MINUTEBOOK_HOME", "~no-such-user/data"),
        ("MINUTEBOOK_CONFIG", "missing.toml"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert name in refusal()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("workers = true", "workers in minutebook.toml"),
        ("model = 4", "model in minutebook.toml"),
        ('modle = "a"', "Did you mean 'model'?"),
        ("[server]\nport = 1", "unknown setting, 'server'"),
        ("model = ", "not valid TOML"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, expected):
    write(tmp_path / "minutebook.toml", text)
    assert expected in refusal()


@pytest.mark.parametrize("password", ["hun/ter2", "hun@ter2"])
def test_a_password_that_would_be_read_as_a_host_is_refused(monkeypatch, password):
    monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", f"postgresql://me:{password}@db/x")
    with pytest.raises(SetupError, match="%2F") as refusal:
        load_settings()
    assert "ter2" not in str(refusal.value)
    assert Settings(database_url="postgresql://me:x@db:5432/x?application_name=a@b")


def test_passwords_stay_out_of_the_repr():
    assert "hunter2" not in repr(Settings(database_url="postgresql://me:hunter2@db/x"))


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/reference/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"| `{name}` |" not in manual] == []
