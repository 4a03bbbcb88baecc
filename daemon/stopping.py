"""Graceful shutdown. Long work checks `requested()` wherever the record is complete."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_told = threading.Event()


def requested() -> bool:
    return _told.is_set()


@contextmanager
def on_request() -> Iterator[None]:
    """In this block, a first SIGTERM or Ctrl-C only requests a stop. A second acts as usual."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # A shell has its background jobs ignore Ctrl-C, and that must hold.
    usual = {n: how for n in _SIGNALS if (how := signal.getsignal(n)) not in (signal.SIG_IGN, None)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        restore()
        _told.set()

    for number in usual:
        signal.signal(number, ask)
    try:
        yield
    finally:
        restore()
        _told.clear()
