"""`minutebook serve` in a process of its own, as users run it."""

import json
import subprocess
from contextlib import contextmanager

from minutebook.daemon.service import keys
from tests.support.cli import COMMAND


@contextmanager
def served(session):
    """Yield the URL of a server on the environment's installation, and a key for all of it."""
    key = keys.create(session, "benchmark", "operator", None, proxy=True).key
    command = [*COMMAND, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["api_url"], key
        finally:
            process.terminate()
