import os
import stat
from pathlib import Path

import pytest

from minutebook.ops.embedded import job_environment
from minutebook.ops.embedded.home import Home


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A command has lent its key to agent "a", and this process is now a worker without one."""
    with monkeypatch.context() as command:
        command.setenv("LENT_KEY", "the command's \udcff")
        job_environment.save(tmp_path, "a")
    monkeypatch.setenv("OWN_KEY", "the worker's")
    yield tmp_path
    job_environment.delete_all(tmp_path)


def keys():
    return os.environ.get("LENT_KEY"), os.environ.get("OWN_KEY")


def test_a_job_runs_under_the_lent_environment_alone(home):
    with job_environment.applied(home, "a"):
        assert keys() == ("the command's \udcff", None)
    assert keys() == (None, "the worker's")


def test_a_job_that_fails_gives_the_environment_back(home):
    with pytest.raises(InterruptedError), job_environment.applied(home, "a"):
        raise InterruptedError
    assert keys() == (None, "the worker's")


def test_a_loan_is_for_one_agent_of_one_home(home):
    for place, name in ((home, "b"), (home / "other", "a")):
        with job_environment.applied(place, name):
            assert keys() == (None, "the worker's")


def test_a_later_loan_replaces_an_earlier_one(home, monkeypatch):
    with monkeypatch.context() as command:
        command.setenv("LENT_KEY", "rotated")
        job_environment.save(home, "a")
    with job_environment.applied(home, "a"):
        assert os.environ["LENT_KEY"] == "rotated"


def test_a_loan_is_private_and_outside_the_home_until_revoked(home):
    places = [Path(parent, Home(home).mark) for parent in ("/dev/shm", "/tmp")]
    (loan,) = [file for place in places for file in place.glob("*")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (loan.parent, loan)] == [0o700, 0o600]
    assert list(home.iterdir()) == []
    job_environment.delete_all(home)
    assert not loan.parent.exists()
