"""Waiting for workers."""

import logging
import time

from minutebook.daemon import stopping
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.workers import jobs

_FIRST_PAUSE = 0.01
_LONGEST_PAUSE = 0.25
_PAUSE_SHARE = 0.05
"""Of the time waited so far. So polling adds little to a job's time, however long it is."""
_SUPERVISE_SECONDS = 3.0
_PATIENCE_SECONDS = 30.0

_logger = logging.getLogger(__name__)


def until_idle(session: Session, agent: Agent, lane: str) -> None:
    """Return when one of an agent's lanes has no job left. Restart embedded services meanwhile."""
    started = supervised = last_leased = time.monotonic()
    warned = False
    while True:
        with session.store.reading(agent) as memory:
            states = jobs.states(memory.connection, agent.id, lane)
        if not states or stopping.requested():
            return
        now = time.monotonic()
        if now - supervised > _SUPERVISE_SECONDS:
            session.facilities.ensure_workers(agent)
            supervised = time.monotonic()
        if states["leased"]:
            last_leased = now
        elif now - last_leased > _PATIENCE_SECONDS and not warned:
            _logger.warning("No worker has taken the job yet. Is `minutebook worker` running?")
            warned = True
        time.sleep(min(_LONGEST_PAUSE, _FIRST_PAUSE + (now - started) * _PAUSE_SHARE))
