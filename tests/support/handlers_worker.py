"""Runs `minutebook worker --handlers` for the length of a block."""

import subprocess
import time
from contextlib import contextmanager

from minutebook.workers.handlers import has_worker
from tests.support.cli import COMMAND


@contextmanager
def handlers_worker(session, name, module, **options):
    agent = session.store.find(name)
    with subprocess.Popen([*COMMAND, "worker", "--handlers", module], **options) as process:
        try:
            with session.store.reading(agent) as memory:
                while not has_worker(memory.connection, agent.id):
                    assert process.poll() is None
                    time.sleep(0.1)
            yield
        finally:
            process.terminate()
