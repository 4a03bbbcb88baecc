"""Looking at, and killing, the processes that a test started."""

import os
import pwd
import shutil
import subprocess
import sys
import textwrap

import psutil
import psycopg
import pytest

from minutebook.ops.embedded.processes import is_alive, wait_until

PRELUDE = """
import os, pathlib, sys
from minutebook.ops.embedded import EmbeddedServices
embedded = EmbeddedServices(pathlib.Path(sys.argv[1]))
"""


def command(home, code):
    """Another process's use of the home, which `code` sees as `embedded`."""
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(code), str(home)]


def output_of(arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout.strip()


def family(embedded, name):
    main = psutil.Process(embedded.status()[name].pid)
    return [main, *main.children(recursive=True)]


def kill(process):
    process.kill()
    assert wait_until(lambda: not is_alive(process), 30)


def survivors(processes):
    return [process for process in processes if is_alive(process)]


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def unshared(*options):
    prefix = ["unshare", "--user", *options]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("needs user namespaces")
    return prefix


def as_ordinary_user():
    if os.geteuid() != 0:
        return []
    return unshared(f"--map-user={pwd.getpwnam('nobody').pw_uid}", "--map-group=1000")
