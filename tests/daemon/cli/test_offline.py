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


def watched(*arguments, libraries=HEAVY):
    done = subprocess.run([sys.executable, "-c", WATCHED, *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr
    calls, modules = json.loads(done.stdout.splitlines()[-1])
    return calls, libraries.intersection(modules)


@pytest.mark.parametrize("arguments", [(), ("--help",), ("run", "--help")], ids=" ".join)
def test_import_and_help_call_nobody_and_load_nothing_heavy(arguments):
    assert watched(*arguments) == ([], set())


def test_recall_loads_only_what_it_uses(cli, name):
    cli("remember", name, "limit", "Refunds above 50 need a manager.")
    cli("recall", name, "refund")  # It downloads the embedder, if need be.
    unused = {"alembic", "celery", "huggingface_hub.file_download", "opentelemetry.sdk.metrics"}
    unused |= {"litellm", "minutebook.daemon.cli.act.run"}
    assert watched("recall", name, "refund", libraries=unused) == ([], set())


@pytest.mark.parametrize("command", [("replay", "--all"), ("verify",)], ids=" ".join)
@pytest.mark.slow
def test_an_audit_needs_only_the_database(cli, name, model, monkeypatch, command):
    cli("run", name, "--env", CORRIDOR, "--max-actions", "2")
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    calls, loaded = watched(*command, name)
    assert (calls, loaded & {"litellm", "celery"}) == ([], set())
