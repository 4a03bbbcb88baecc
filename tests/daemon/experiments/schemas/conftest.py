from contextlib import closing

import pytest

from minutebook.daemon.bootstrap import Installation
from tests.support import school


@pytest.fixture
def model(model, installation, monkeypatch):
    """The scripted pupil, which also embeds."""
    school.attend(model)
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "openai/words")
    return model


@pytest.fixture
def session(model):
    with closing(Installation.load()) as installation:
        yield installation.session("user:test")


@pytest.fixture
def solve(cli, model, name, tmp_path):
    """Solve some problems in the school's domain. Keywords are constants."""
    domain = tmp_path / "domain.toml"
    domain.write_text(school.DOMAIN)

    def run(problems, *flags, agent=name, call=cli, **constants):
        file = school.write(tmp_path / "problems.jsonl", problems)
        settings = [f"--set={constant}={value}" for constant, value in constants.items()]
        return call("solve", agent, file, "--domain", domain, *flags, *settings)

    return run
