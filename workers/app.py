"""The worker: one Celery task for each stage, and the sweeper."""

import logging
import socket
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa
from celery import bootsteps

from minutebook.events.errors import DatabaseError
from minutebook.events.storage.statements import autocommitting
from minutebook.workers import indexing, jobs, skills
from minutebook.workers.broker import Broker, task_name
from minutebook.workers.execution import execute
from minutebook.workers.handlers import ORDINARY, Presence
from minutebook.workers.learning import engine as learning
from minutebook.workers.learning import lessons, registry
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.rulebook.compile import compile_rules
from minutebook.workers.rulebook.meeting import MEETING, hold_meeting
from minutebook.workers.rulebook.recompile import RECOMPILE, recompile_rules
from minutebook.workers.schemas import schedule
from minutebook.workers.schemas.upkeep import UPKEEP
from minutebook.workers.skills import tidy, train
from minutebook.workers.tools.watching import OBSERVE, Watcher, observe
from minutebook.workers.work import Stage, Worker

STAGES: dict[str, Stage] = {
    lessons.REFLECT: learning.reflect,
    lessons.COMPILE: compile_rules,
    lessons.VERIFY: learning.verify,
    RECOMPILE: recompile_rules,
    MEETING: hold_meeting,
    OBSERVE: observe,
    skills.TIDY: tidy.tidy,
    skills.TRAIN: train.train,
    UPKEEP: schedule.run,
    **indexing.STAGES,
}

_SWEEP_SECONDS = 1.0
_logger = logging.getLogger(__name__)


def serve(
    broker: Broker,
    engine: sa.Engine,
    open_worker: Callable[[], Worker],
    processes: int,
    lease: timedelta,
    configure: Callable[[int], LearningConfig],
    more_stages: Mapping[str, Stage],
    handled: Collection[int] = (),
) -> None:
    """Work until told to stop.

    This process forks, so `engine` must keep no connection open; each child opens its own worker.
    Given the agents whose handlers it has, it takes only their gates, and works in threads: users'
    code may not survive a fork. `configure` serves the lessons that no command starts.
    `more_stages` are those that the daemon defines.
    """
    worker, presence = cache(open_worker), Presence(engine, handled or [ORDINARY])
    broker.engine = engine
    registry.installed(strict=True)  # A broken learner stops the worker now, and not each job.

    def register(name: str, stage: Stage) -> None:
        @broker.app.task(name=task_name(name), shared=False)
        def task(job_id: int) -> None:
            try:
                execute(worker(), stage, job_id)
            except DatabaseError as error:
                _logger.warning("Job %d waits for its lease to run out. %s", job_id, error)

    class Sweeper(bootsteps.StartStopStep):
        requires = ("celery.worker.components:Timer",)

        def start(self, parent: Any) -> None:
            parent.timer.call_repeatedly(_SWEEP_SECONDS, sweep, (broker, engine, lease))
            parent.timer.call_repeatedly(_SWEEP_SECONDS, presence.renew)
            presence.renew()
            if not handled:
                parent.timer.call_repeatedly(_SWEEP_SECONDS, Watcher(engine, broker, configure))

    for name, stage in {**STAGES, **more_stages}.items():
        register(name, stage)
    broker.app.steps["worker"].add(Sweeper)
    # Not through Celery's command line, which would obey APP, BROKER_URL and other variables.
    broker.app.Worker(
        hostname=f"minutebook@{socket.gethostname()}",
        concurrency=processes,
        pool="threads" if handled else "prefork",
        queues=[broker.queue(agent) for agent in handled],
        loglevel="WARNING",
        quiet=True,
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
    ).start()


def sweep(broker: Broker, engine: sa.Engine, lease: timedelta) -> None:
    """Publish again every job whose message or worker seems lost."""
    try:
        with autocommitting(engine) as connection:
            overdue = jobs.sweep(connection, lease)
            wanted = jobs.lines(connection) if overdue else 0
    except DatabaseError as error:
        _logger.info("No sweep. %s", error)
        return
    # Jobs are also overdue when the workers are behind, and more copies would only slow them down.
    if overdue and broker.backlog() <= wanted:
        for stage, job_id in overdue:
            broker.publish(stage, job_id)
