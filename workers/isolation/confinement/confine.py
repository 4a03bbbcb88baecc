"""Applies every part of the confinement, in order."""

import asyncio
import gc
import resource
import sys
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from minutebook.workers.isolation.confinement import bypasses, files, kernel
from minutebook.workers.isolation.confinement.audit import AuditHook
from minutebook.workers.isolation.confinement.descriptors import DescriptorGuard
from minutebook.workers.isolation.confinement.sqlite import SqliteGuard

_SWITCH_SECONDS = 1.0
"""Threads then take turns only where they block, and so in much the same order each time."""


class Confinement:
    def __init__(self, folder: Path, lifeline: int, kept: Collection[int]) -> None:
        """`folder` is the child's own. Descriptors other than those `kept` are disconnected."""
        self._scratch, self._copies = folder / "tmp", folder / "copies"
        self.descriptors = DescriptorGuard(lifeline)
        self.descriptors.disconnect(kept)
        self.audit = AuditHook(writable=(self._scratch, self._copies))
        self._databases = SqliteGuard(self.audit, self._copies)

    def apply(self, *, private_devices: bool = False) -> None:
        """Apply the restrictions. Call it before any of the user's code runs."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        self._scratch.mkdir()
        self._copies.mkdir()
        kernel.restrict([self._scratch, self._copies, *[Path("/dev/shm")] * private_devices])
        bypasses.install()
        files.install(self._scratch, self._copies)
        files.discard_logs()
        self._databases.install()
        self.audit.install()

    def adopt_fork(self) -> None:
        """Make the objects that a fork has inherited safe to use."""
        self._databases.guard_open_connections()
        _renew_thread_pools()
        # Python 3.11 would keep the parent's loop, whose descriptors are disconnected.
        if sys.version_info < (3, 12):
            asyncio.set_event_loop_policy(None)

    def finish_loading(self) -> None:
        """Disconnect the files that modules opened for writing while they loaded."""
        self.descriptors.disconnect_writers(self._copies)
        self.descriptors.find_buffers()
        if self._databases.opened:
            self._databases.guard_open_connections()
        gc.freeze()  # A fork must not finalize its parent's garbage.
        gc.enable()
        kernel.report_connections()
        sys.setswitchinterval(_SWITCH_SECONDS)


def _renew_thread_pools() -> None:
    """Reset inherited thread pools on first use, since a fork lacks their idle threads."""
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(submit)
    def submit_work(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        if pool._threads and not any(thread.is_alive() for thread in tuple(pool._threads)):
            pool._threads, pool._work_queue = set(), SimpleQueue()
            pool._idle_semaphore = threading.Semaphore(0)
        return submit(pool, *args, **kwargs)

    ThreadPoolExecutor.submit = submit_work  # type: ignore[method-assign]
