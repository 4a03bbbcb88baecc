"""What a fresh process loads, and where it connects."""

import json
import subprocess
import sys

import pytest

from tests.support.corridor import CORRIDOR

HEAVY = {"litellm", "celery", "sqlalchemy", "numpy"}
# libpq's own socket to the database is not Python's, and so is not seen.
WATCHED = """
import json, sys

calls = []

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.gethostbyname") or (
        event == "socket.getaddrinfo" and arguments[0] not in ("localhost", "127.0.0.1")
    ):
        calls.append(event)
        raise OSError("no network")

sys.addaudithook(refuse)
import minutebook
if sys.argv[1:]:
    from minutebook.daemon.cli import main
    assert main(sys.argv[1:]) == 0
print(json.dumps([calls, list(sys.modules)]))
"""


def watched(*arguments):
    done = subprocess.run([sys.executable, "-c", WATCHED, *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr
    calls, modules = json.loads(done.stdout.splitlines()[-1])
    return calls, HEAVY.intersection(modules)


@pytest.mark.parametrize("arguments", [(), ("--help",), ("run", "--help")], ids=" ".join)
def test_import_and_help_call_nobody_and_load_nothing_heavy(arguments):
    assert watched(*arguments) == ([], set())


@pytest.mark.parametrize("command", [("replay", "--all"), ("verify",)], ids=" ".join)
@pytest.mark.slow
def test_an_audit_needs_only_the_database(cli, name, model, monkeypatch, command):
    cli("run", name, "--env", CORRIDOR, "--max-actions", "2")
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    calls, loaded = watched(*command, name)
    assert (calls, loaded & {"litellm", "celery"}) == ([], set())
