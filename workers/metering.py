"""The model that a job calls. Every attempt is recorded, and must fit in the budget."""

import math
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import islice

from pydantic import BaseModel, field_validator

from minutebook.events.errors import ErasedError, MinutebookError
from minutebook.events.log import Log
from minutebook.events.types.learning import ModelCalled
from minutebook.memory.model import ModelError, Reply, Request
from minutebook.projections.spending import start_of_day
from minutebook.workers import budget, genai
from minutebook.workers.budget import Estimate, Limit, Reservation
from minutebook.workers.models import open_model, rates_of, retrying
from minutebook.workers.models.estimates import count_tokens, prompt_tokens
from minutebook.workers.work import Work

_RECENT_CALLS = 16
_SHORTEST_REPLY = 16


class ModelConfig(BaseModel, frozen=True):
    """Which model a job calls, and its caps. They are also the daily limits where none is set."""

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
        """Replace infinity with the largest float, since a job's payload is JSONB."""
        if math.isnan(dollars):
            raise MinutebookError("The spending cap is not a number. Give --max-cost in dollars.")
        return min(dollars, sys.float_info.max)


@dataclass
class MeteredModel:
    """The `Model` that a job's proposer or judge calls. It raises `BudgetError` at a limit."""

    work: Work
    config: ModelConfig
    sources: Collection[int]
    """Events whose text any request may hold, besides those that it names."""
    calls: list[int] = field(default_factory=list)
    """Positions of the calls made."""

    def complete(self, request: Request) -> Reply:
        return retrying.complete(self._attempt, request, self.config.attempts)

    def _attempt(self, request: Request) -> Reply:
        work, config = self.work, self.config
        model = genai.TracedModel(open_model(config.name, timeout=config.timeout), config.name)
        estimate = self._estimate(request)
        cap = Limit(config.max_cost, config.max_tokens, config.since)
        reservation = budget.reserve(work, cap, estimate, config.timeout)
        if bounded := reservation.reply_tokens < estimate.rates.longest_reply:
            options = {**request.options, _length_option(request): reservation.reply_tokens}
            request = replace(request, options=options)
        started = time.monotonic()
        try:
            reply = _with_usage(model.complete(request), estimate)
        except ModelError as error:
            self._record(request, error, time.monotonic() - started, reservation)
            raise
        self._record(request, reply, time.monotonic() - started, reservation)
        if bounded and reply.finish == "length":  # The budget cut it off, so it is no bad reply.
            longer = estimate._replace(reply_tokens=reservation.reply_tokens + 1)
            with work.reading() as memory:
                raise budget.refuse(memory.log, reservation.limit, longer)
        return reply

    def _estimate(self, request: Request) -> Estimate:
        """Estimate a call from its text, corrected by what the latest similar call used."""
        name = self.config.name
        prompt = prompt_tokens(message.as_json() for message in request.messages)
        reply, rates = _SHORTEST_REPLY, rates_of(name)
        with self.work.reading() as memory:
            similar = _similar_call(memory.log, name, request.purpose)
        if similar:
            correction = similar.input_tokens / prompt_tokens(similar.messages)
            prompt = math.ceil(prompt * max(correction, 1))
            reply = max(reply, similar.output_tokens)
            if similar.cost and not rates.input_price:  # Its provider reports a price.
                price = similar.cost / (similar.input_tokens + similar.output_tokens)
                rates = rates._replace(input_price=price, output_price=price)
        if asked := request.options.get(_length_option(request)):
            rates = rates._replace(longest_reply=asked)
        prompt += count_tokens([request.options.get(key) for key in ("tools", "response_format")])
        return Estimate(prompt, min(reply, rates.longest_reply), rates)

    def _record(
        self, request: Request, result: Reply | ModelError, seconds: float, reservation: Reservation
    ) -> None:
        reply = result if isinstance(result, Reply) else Reply("")
        figures = ModelCalled(
            purpose=request.purpose,
            finish=result.finish if isinstance(result, Reply) else "error",
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cost=reply.cost,
            seconds=round(seconds, 3),
            model=self.config.name,
        )
        thought = f"<think>{reply.reasoning}</think>" if reply.reasoning else ""
        texts = {
            "messages": tuple(message.as_json() for message in request.messages),
            "reply": thought + reply.text,
            "error": "" if result is reply else str(result),
            "sources": tuple(sorted({*request.sources, *self.sources})),
        }
        try:
            self.calls.append(self._append(figures.model_copy(update=texts), reservation))
        except ErasedError:
            self._append(figures, reservation)  # It was paid for, though its text must go.
            raise

    def _append(self, call: ModelCalled, reservation: Reservation) -> int:
        with self.work.writing() as tx:
            position = tx.append(call, cause=self.work.job.cause).position
            budget.release(tx, reservation)
        return position


def _similar_call(log: Log, model: str, purpose: str) -> ModelCalled | None:
    """Return the day's latest answered call of this purpose, if it went to the same model."""
    recent = log.scan(ModelCalled, first=start_of_day(log), backwards=True, facts_only=True)
    for record in islice(recent, _RECENT_CALLS):
        if record.event.purpose == purpose and record.event.input_tokens:
            call = log.get(record.position, ModelCalled).event
            return call if call.model == model and call.messages else None
    return None


def _length_option(request: Request) -> str:
    return "max_completion_tokens" if "max_completion_tokens" in request.options else "max_tokens"


def _with_usage(reply: Reply, estimate: Estimate) -> Reply:
    """Fill in the tokens that a provider did not report, and their cost."""
    if reply.input_tokens and reply.output_tokens:
        return reply
    read = reply.input_tokens or estimate.prompt_tokens
    written = reply.output_tokens or count_tokens([reply.reasoning, reply.text, reply.tool_calls])
    cost = estimate.rates.cost(read, written) or reply.cost
    return replace(reply, input_tokens=read, output_tokens=written, cost=cost)
