"""What every run over a file of tasks or problems watches: spending, refusals and failed jobs."""

import logging
from collections.abc import Callable
from typing import TypeVar

from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.events.types.housekeeping import JobFailed
from minutebook.memory.model import ModelError
from minutebook.projections.spending import Usage, usage_since
from minutebook.workers import indexing
from minutebook.workers.metering import BudgetError, ModelConfig

R = TypeVar("R")

_MOST_REFUSALS = 3
"""So many in a row stop the run."""

_logger = logging.getLogger(__name__)


class Monitor:
    """The run's own model calls and the workers' share the caps in `model`."""

    def __init__(self, session: Session, agent: Agent, model: ModelConfig) -> None:
        self.warnings: list[str] = []
        self.own_usage = Usage()
        """What the run's decisions have used. The run adds to it."""
        self._session, self._agent, self._model = session, agent, model
        self._next_position, self._refusals = model.since, 0

    def warn(self, warning: str) -> None:
        """Log a warning and keep it for the report, unless it has been given before."""
        if (warning := redact(warning)) not in self.warnings:
            self.warnings.append(warning)
            _logger.warning("%s", warning)

    def spent(self) -> Usage:
        """What the run's decisions and the workers have used."""
        with self._session.store.reading(self._agent) as memory:
            return self.own_usage + usage_since(memory.log, self._model.since)

    def model_for_workers(self) -> ModelConfig:
        """The run's model, with its caps lowered by what the run's decisions have used."""
        tokens = self._model.max_tokens - self.own_usage.tokens
        cost = self._model.max_cost - self.own_usage.known_cost
        return self._model.model_copy(update={"max_tokens": tokens, "max_cost": cost})

    def decide(self, line: int, decide: Callable[[], R]) -> R | None:
        """Make one line's decision, if the caps allow. Return None if the model refuses it."""
        spent, caps = self.spent(), self._model
        if spent.tokens >= caps.max_tokens or spent.known_cost >= caps.max_cost:
            raise BudgetError(
                f"The cap of {caps.max_tokens:,} tokens or ${caps.max_cost:g} is reached. "
                "Run it again to go on, or raise --max-tokens and --max-cost."
            )
        try:
            decision = decide()
        except ModelError as error:
            self._refusals += 1
            if not error.bad_request or self._refusals >= _MOST_REFUSALS:
                raise MinutebookError(
                    f"The model failed on line {line}: {error}. Run it again to go on."
                ) from error
            self.warn(f"Line {line} is left out: {error}.")
            return None
        self._refusals = 0
        return decision

    def check_jobs(self) -> None:
        """Warn of each learning job that has newly failed. Raise if the credit has run out."""
        with self._session.store.reading(self._agent) as memory:
            for record in memory.log.scan(JobFailed, first=self._next_position):
                self._next_position, failure = record.position + 1, record.event
                if failure.fault == "credit":
                    raise MinutebookError(failure.error)
                if failure.stage != indexing.INDEX:
                    self.warn(f"The job {failure.stage} failed: {failure.error}")
