"""Runs a task at intervals, beside a block of other work."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from minutebook.events.errors import DatabaseError

_logger = logging.getLogger(__name__)


@contextmanager
def every(seconds: float, task: Callable[[], object], *, at_once: bool = False) -> Iterator[None]:
    """Call `task` in a thread until the block ends. An error is logged, and the calls go on."""
    done = threading.Event()

    def repeat() -> None:
        pause = 0.0 if at_once else seconds
        while not done.wait(pause):
            pause = seconds
            try:
                task()
            except DatabaseError as error:
                _logger.info("A periodic task waits for the database. %s", error)
            except Exception:
                _logger.exception("A periodic task failed.")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
