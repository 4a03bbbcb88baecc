"""Watches a run over a file of tasks or problems for spending, refusals and failed jobs."""

import logging
from collections.abc import Callable
from typing import TypeVar

from minutebook.daemon import waiting
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.events.types.housekeeping import JobFailed
from minutebook.memory.model import ModelError
from minutebook.projections.spending import Usage, usage_since
from minutebook.workers import indexing
from minutebook.workers.budget import BudgetError
from minutebook.workers.learning.lessons import LearningConfig

R = TypeVar("R")

_MAX_REFUSALS = 3
"""So many in a row stop the run."""

_logger = logging.getLogger(__name__)


def required_model(session: Session, learning: LearningOptions) -> str:
    if (name := learning.model_name(session.facilities.settings)) == NO_MODEL:
        raise MinutebookError("This run needs a model. Pass --model, or set MINUTEBOOK_MODEL.")
    return name


class Monitor:
    """Creates the agent if need be. The run and its workers share one spending cap."""

    def __init__(
        self, session: Session, name: str, learning: LearningOptions, *, learns: bool
    ) -> None:
        required_model(session, learning)
        self.agent = session.store.find_or_create(name, session.actor)
        self.warnings: list[str] = []
        self.own_usage = Usage()
        """What the run's decisions have used. The run adds to it."""
        with session.reading(name) as memory:
            self._next_position, restraints = memory.log.size() + 1, memory.restraints()
        self._session, self._refusals = session, 0
        self._config = learning.config(session.facilities.settings, self._next_position)
        assert self._config.model is not None
        self.model = self._config.model
        if learns and (restraints.learning_stopped or restraints.paused_keys):
            self.warn(f"Learning is paused, in whole or part. See `minutebook resume {name}`.")

    def warn(self, warning: str) -> None:
        """Log a warning and keep it for the report, unless it has been given before."""
        if (warning := redact(warning)) not in self.warnings:
            self.warnings.append(warning)
            _logger.warning("%s", warning)

    def spent(self) -> Usage:
        """Return what the run's decisions and the workers have used."""
        with self._session.store.reading(self.agent) as memory:
            return self.own_usage + usage_since(memory.log, self.model.since)

    def config(self) -> LearningConfig:
        """Return the workers' config, with its caps lowered by what the run's decisions used."""
        tokens = self.model.max_tokens - self.own_usage.tokens
        cost = self.model.max_cost - self.own_usage.known_cost
        model = self.model.model_copy(update={"max_tokens": tokens, "max_cost": cost})
        return self._config.model_copy(update={"model": model})

    def decide(self, line: int, decide: Callable[[], R]) -> R | None:
        """Make one line's decision, if the caps allow. Return None if the model refuses it."""
        self._check_jobs()
        spent, caps = self.spent(), self.model
        if spent.tokens >= caps.max_tokens or spent.known_cost >= caps.max_cost:
            raise BudgetError(
                f"The cap of {caps.max_tokens:,} tokens or ${caps.max_cost:g} is reached. "
                "Run it again to go on, or raise --max-tokens and --max-cost."
            )
        try:
            decision = decide()
        except ModelError as error:
            self._refusals += 1
            if not error.bad_request or self._refusals >= _MAX_REFUSALS:
                raise MinutebookError(
                    f"The model failed on line {line}: {error}. Run it again to go on."
                ) from error
            self.warn(f"Line {line} is left out: {error}.")
            return None
        self._refusals = 0
        return decision

    def wait(self, lane: str) -> None:
        """Wait for a lane's jobs, which may also be those of a run that was cut off."""
        waiting.until_idle(self._session, self.agent, lane)
        self._check_jobs()

    def _check_jobs(self) -> None:
        """Warn of each learning job that has newly failed. Raise if the credit has run out."""
        with self._session.store.reading(self.agent) as memory:
            for record in memory.log.scan(JobFailed, first=self._next_position):
                self._next_position, failure = record.position + 1, record.event
                if failure.fault == "credit":
                    raise MinutebookError(failure.error)
                if failure.stage != indexing.INDEX:
                    self.warn(f"The job {failure.stage} failed: {failure.error}")
