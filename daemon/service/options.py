"""Turns a user's choices of model and gate into the configuration that workers learn under."""

from dataclasses import dataclass

from minutebook.daemon.session import Settings
from minutebook.events.errors import MinutebookError
from minutebook.memory.rulebook.checking.contest import GatePolicy
from minutebook.memory.rulebook.population import LARGEST
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.metering import ModelConfig
from minutebook.workers.models import check_model

NO_MODEL = "none"

_INDUCER_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class LearningOptions:
    """A user's choices for learning. A field that is None takes its value from the settings."""

    model: str | None = None
    gate: GatePolicy = "exact"
    candidates: int = 1
    rounds: int = 3
    max_cost: float | None = None
    max_tokens: int | None = None
    population: int = 1
    team: bool = False

    def model_name(self, settings: Settings) -> str:
        """Return the model to use. Raise if it is unknown, or its API key is missing."""
        name = settings.model if self.model is None else self.model
        return NO_MODEL if name == NO_MODEL else check_model(name)

    def config(self, settings: Settings, since: int) -> LearningConfig:
        """Return the workers' configuration. Spending counts from position `since`."""
        if not 1 <= self.population <= LARGEST:
            raise MinutebookError(f"A population has 1 to {LARGEST} rulebooks. Choose within that.")
        name = self.model_name(settings)
        model = ModelConfig(
            name=name,
            timeout=settings.model_timeout,
            attempts=settings.model_attempts,
            max_cost=settings.max_cost if self.max_cost is None else self.max_cost,
            max_tokens=settings.max_tokens if self.max_tokens is None else self.max_tokens,
            since=since,
        )
        return LearningConfig(
            model=None if name == NO_MODEL else model,
            gate=self.gate,
            candidates=self.candidates,
            rounds=_INDUCER_ROUNDS if name == NO_MODEL else self.rounds,
            embedder=settings.embedder,
            embedder_timeout=settings.model_timeout,
            population=self.population,
            team=self.team,
        )
