"""Runs one job: takes its lease, keeps it alive, and sees that the job ends in an event."""

import logging
import traceback
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from opentelemetry import propagate
from opentelemetry.trace import SpanKind, StatusCode, get_current_span

from minutebook.events import agents
from minutebook.events.errors import DatabaseError, ErasedError, MinutebookError
from minutebook.events.redaction import redact
from minutebook.events.storage.statements import autocommitting
from minutebook.events.types import Event
from minutebook.events.types.housekeeping import Fault, JobFailed
from minutebook.memory.model import ModelError
from minutebook.workers import jobs, periodic
from minutebook.workers.budget import BudgetError
from minutebook.workers.handlers import split_stage
from minutebook.workers.jobs import LeaseLostError
from minutebook.workers.spans import traced
from minutebook.workers.work import Stage, Work, Worker

MAX_ATTEMPTS = 4

_logger = logging.getLogger(__name__)


def execute(worker: Worker, stage: Stage, job_id: int) -> None:
    """Run a job, unless it is done or leased. Repeated and concurrent calls are safe."""
    with autocommitting(worker.store.engine) as connection:
        job = jobs.lease(connection, job_id, worker.lease)
        if job is None:
            return
        work = Work(worker, agents.by_id(connection, job.agent), job)
        behind = jobs.first_in_line(connection, job)
    name, _ = split_stage(job.stage)
    attributes = {"minutebook.agent": work.agent.name, "minutebook.job": str(job.id)}
    with (
        periodic.every(worker.lease.total_seconds() / 3, partial(_renew, work, worker.lease)),
        worker.job_context(work.agent),
        traced(name, attributes, kind=SpanKind.CONSUMER, parent=propagate.extract(job.trace)),
        suppress(LeaseLostError),
    ):
        if behind:
            worker.publisher.publish(*behind)
        if _attempt(work, stage):
            return
    _renew(work, timedelta(0))  # The sweeper hands it out again.


def _attempt(work: Work, stage: Stage) -> bool:
    """Run the stage. Return False if the job should be tried again."""
    if work.job.attempts > MAX_ATTEMPTS:
        _fail(work, "other", "Every worker that took this job died or lost its database.")
        return True
    try:
        stage(work)
    except (LeaseLostError, DatabaseError):
        raise
    except (ModelError, MinutebookError) as error:
        _fail(work, _fault(error), str(error))
    except Exception as error:  # noqa: BLE001 - a job must end in an event, whatever it raises.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        cause = redact(f"{type(error).__name__}: {error} ({place})")
        _logger.error("Job %d (%s) failed: %s", work.job.id, work.job.stage, cause)
        if work.job.attempts < MAX_ATTEMPTS:
            return False
        _fail(work, "other", cause)
    return True


def _fault(error: Exception) -> Fault:
    match error:
        case BudgetError():
            return "budget"
        case ModelError(busy=True):
            return "busy"
        case ModelError(no_credit=True):
            return "credit"
        case ModelError():
            return "request" if error.bad_request else "model"
        case ErasedError():
            return "erased"
    return "other"


def _fail(work: Work, fault: Fault, error: str) -> None:
    job = work.job
    get_current_span().set_status(StatusCode.ERROR, fault)
    with work.finishing() as tx:
        erased = tx.log.get(job.cause, Event).erased
        failure = JobFailed(
            stage=split_stage(job.stage)[0],
            attempts=min(job.attempts, MAX_ATTEMPTS),
            fault=fault,
            error=error,
            sources=() if erased else (job.cause,),
        )
        tx.append(failure, cause=job.cause)


def _renew(work: Work, lease: timedelta) -> None:
    with autocommitting(work.worker.store.engine) as connection:
        jobs.renew(connection, work.job, lease)
