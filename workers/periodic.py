"""Runs a task at intervals, beside a block of other work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from minutebook.events.errors import DatabaseError


@contextmanager
def every(seconds: float, task: Callable[[], object], *, at_once: bool = False) -> Iterator[None]:
    """Call `task` in a thread until the block ends. A database that is down costs it one turn."""
    done = threading.Event()

    def repeat() -> None:
        pause = 0.0 if at_once else seconds
        while not done.wait(pause):
            pause = seconds
            with suppress(DatabaseError):
                task()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
