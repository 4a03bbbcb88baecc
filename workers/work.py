"""What a stage is handed: its job, and the means to read, to call a model and to finish."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, TypeAlias

from pydantic import BaseModel

from minutebook.events.agents import Agent
from minutebook.memory.sandbox import Sandbox
from minutebook.projections.memory import Memory
from minutebook.projections.store import Store, Transaction
from minutebook.workers import jobs
from minutebook.workers.handlers import HandlerHost
from minutebook.workers.jobs import Job, Publisher

if TYPE_CHECKING:
    from minutebook.workers.learning.lessons import LearningConfig

ACTOR = "worker"


@dataclass(frozen=True)
class Worker:
    """What one worker process keeps from job to job."""

    store: Store
    publisher: Publisher
    sandbox: Sandbox
    lease: timedelta
    job_context: Callable[[Agent], AbstractContextManager[object]] = lambda _: nullcontext()
    """Entered around each of an agent's jobs."""
    host: HandlerHost | None = None
    built_in_host: "Callable[[LearningConfig], HandlerHost] | None" = None
    """Makes a host with no handlers, which searches and calls models as a lesson does."""


@dataclass(frozen=True)
class Work:
    """One leased job, in one worker."""

    worker: Worker
    agent: Agent
    job: Job

    def reading(self) -> AbstractContextManager[Memory]:
        return self.worker.store.reading(self.agent)

    def writing(self) -> AbstractContextManager[Transaction]:
        """Open a transaction for what must be recorded whether or not the job finishes."""
        return self.worker.store.writing(self.agent, ACTOR)

    @contextmanager
    def finishing(self) -> Iterator[Transaction]:
        """Append the job's result and close it, in one transaction, if its lease still holds."""
        with self.writing() as tx:
            jobs.close(tx, self.job)
            yield tx
            jobs.release_held(tx, self.worker.publisher, self.job.lane)

    def then(self, tx: Transaction, stage: str, cause: int, payload: BaseModel) -> None:
        """Add the next job of this chain. `tx` is the one that `finishing` yields."""
        jobs.follow(tx, self.worker.publisher, self.job.lane, stage, cause, payload)


Stage: TypeAlias = Callable[[Work], None]
