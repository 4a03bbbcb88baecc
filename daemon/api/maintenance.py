"""The maintenance that runs beside the server."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from minutebook.daemon.api import idempotency
from minutebook.daemon.service.integrity.checkpointing import Checkpointer
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.workers import periodic

_INTERVAL_SECONDS = 3.0

_logger = logging.getLogger(__name__)


@contextmanager
def running(session: Session) -> Iterator[None]:
    """In the background, checkpoint, restart dead services, resume runs, and drop stale keys."""
    known: set[str] = set()

    def maintain() -> None:
        nonlocal known
        problems = set(_run_tasks(session))
        for problem in problems - known:
            _logger.warning("%s", problem)
        known = problems

    checkpointer = Checkpointer(session.store.engine, session.facilities.settings.home, every=True)
    with closing(checkpointer), periodic.every(_INTERVAL_SECONDS, maintain, at_once=True):
        yield


def _run_tasks(session: Session) -> Iterator[str]:
    """Run each maintenance task and yield its error, if any. A failure stops no other task."""
    for task in (
        session.facilities.revive,
        partial(detached.resume_all, session),
        partial(idempotency.expire, session.store.engine),
    ):
        try:
            task()
        except (MinutebookError, OSError) as error:
            yield redact(str(error))
