"""A job's model: every try is an event, and spending is capped."""

import math
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from pydantic import BaseModel, field_validator

from minutebook.events.errors import ErasedError, MinutebookError
from minutebook.events.types.learning import ModelCalled
from minutebook.memory.model import Model, ModelError, Reply, Request
from minutebook.projections.spending import spent_since
from minutebook.workers import genai
from minutebook.workers.models import Retrying, open_model
from minutebook.workers.work import Work


class BudgetError(MinutebookError):
    """The spending cap is reached."""


class ModelConfig(BaseModel, frozen=True):
    name: str
    timeout: float
    attempts: int
    max_cost: float
    max_tokens: int
    since: int
    """The position from which calls count against the caps."""

    @field_validator("max_cost")
    @classmethod
    def _finite(cls, dollars: float) -> float:
        """A job's payload is JSONB, which has no infinity."""
        if math.isnan(dollars):
            raise MinutebookError("The spending cap is not a number. Give --max-cost in dollars.")
        return min(dollars, sys.float_info.max)


@dataclass
class MeteredModel:
    """The `Model` that a job's proposer or judge calls. A call under way may overshoot a cap."""

    work: Work
    terms: ModelConfig
    sources: Collection[int]
    """Events whose text any request may hold, besides those that it names."""
    calls: list[int] = field(default_factory=list)
    """Positions of the calls made."""

    def complete(self, request: Request) -> Reply:
        return Retrying(_Once(self), self.terms.attempts).complete(request)


@dataclass(frozen=True)
class _Once(Model):
    meter: MeteredModel

    def complete(self, request: Request) -> Reply:
        terms = self.meter.terms
        self._check_budget()
        model = genai.Observed(open_model(terms.name, timeout=terms.timeout), terms.name)
        started = time.monotonic()
        try:
            reply = model.complete(request)
        except ModelError as error:
            self._record(request, error, time.monotonic() - started)
            raise
        self._record(request, reply, time.monotonic() - started)
        return reply

    def _check_budget(self) -> None:
        terms = self.meter.terms
        with self.meter.work.reading() as memory:
            spent = spent_since(memory.log, terms.since)
        if spent.cost >= terms.max_cost:
            raise BudgetError(
                f"The spending cap of ${terms.max_cost:g} is reached. Raise it with --max-cost."
            )
        if spent.input_tokens + spent.output_tokens >= terms.max_tokens:
            raise BudgetError(
                f"The cap of {terms.max_tokens} tokens is reached. Raise it with --max-tokens."
            )

    def _record(self, request: Request, result: Reply | ModelError, seconds: float) -> None:
        meter = self.meter
        reply = result if isinstance(result, Reply) else Reply("")
        figures = ModelCalled(
            purpose=request.purpose,
            finish=result.finish if isinstance(result, Reply) else "error",
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cost=reply.cost,
            seconds=round(seconds, 3),
            model=meter.terms.name,
        )
        thought = f"<think>{reply.reasoning}</think>" if reply.reasoning else ""
        texts = {
            "messages": tuple(message.as_json() for message in request.messages),
            "reply": thought + reply.text,
            "error": "" if result is reply else str(result),
            "sources": tuple(sorted({*request.sources, *meter.sources})),
        }
        cause = meter.work.job.cause
        try:
            with meter.work.writing() as tx:
                meter.calls.append(
                    tx.append(figures.model_copy(update=texts), cause=cause).position
                )
        except ErasedError:
            with meter.work.writing() as tx:
                tx.append(figures, cause=cause)  # It was paid for, though its text must go.
            raise
