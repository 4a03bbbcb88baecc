"""Puts one call to a provider on record: as a decision of its own, or as steps of a handler's.

It is written once, as coroutines that wait through a `Waiter`, for blocking and async callers.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from minutebook.daemon.client.attempt import Attempt, Labels
from minutebook.daemon.client.backend import Local
from minutebook.daemon.client.binding import BoundHandler
from minutebook.daemon.service.search import queries
from minutebook.events.encoding import as_text
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.memory.apis.answers import Answer
from minutebook.memory.apis.base import Body
from minutebook.memory.conversations import responding
from minutebook.memory.conversations.responding import ApiCall
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.tapes.live import LiveTape
from minutebook.memory.decisions.tapes.step import CallResult, PendingCall, Step
from minutebook.memory.decisions.waiters import AsyncWaiter, BlockingWaiter, Waiter, run_now
from minutebook.memory.model import ModelError, Reply

HUNG_UP = "the caller hung up, or the server stopped, before the answer was whole"


@dataclass
class Exchange:
    call: ApiCall
    body: Body
    """The request to send: the caller's own, or a copy with notes."""
    recorder: Recorder
    waiter: Waiter
    pending: PendingCall
    attempt: Attempt[Any] | None = None
    """The decision, if it is one of its own."""
    credentials: Collection[str] = ()
    """What the request is sent with, to hide on record if the answer quotes it."""
    embedder: str | None = None
    """That of its recall, if this process made the search and found something."""
    ended: bool = False

    @classmethod
    async def decision(
        cls, binding: BoundHandler, call: ApiCall, labels: Labels, waiter: Waiter
    ) -> Self:
        """Open a decision, with its request, before anything is sent."""
        opened = waiter.write(partial(cls._open, binding, call, labels, waiter))
        if not isinstance(waiter, AsyncWaiter):
            return await opened
        opening = asyncio.ensure_future(opened)

        async def abandon() -> None:
            with suppress(MinutebookError):
                await (await opening).abandon()

        try:
            return await asyncio.shield(opening)
        except asyncio.CancelledError:
            await asyncio.shield(abandon())
            raise

    @classmethod
    def _open(cls, binding: BoundHandler, call: ApiCall, labels: Labels, waiter: Waiter) -> Self:
        """Do all that comes before the request is sent. It blocks, and so needs only one thread."""
        with queries.expecting(binding.last_embedder, redact(responding.query_of(call))):
            given = codec.Encoded({"args": [call.as_json()], "kwargs": {}}, codec.PLAIN)
            if labels.conversation is None:
                labels = replace(labels, follows=call.followed(labels.subject))
            attempt: Attempt[Any] = Attempt(binding, given, labels)
            try:
                exchange = run_now(cls.step(attempt.recorder, call, BlockingWaiter()))
            except Exception as error:
                attempt.fail(error)
                raise
        if isinstance(binding.backend, Local) and exchange.body is not call.request:
            exchange.embedder = binding.settings.embedder
        binding.last_embedder = exchange.embedder
        return replace(exchange, waiter=waiter, attempt=attempt)

    @classmethod
    async def step(cls, d: Recorder, call: ApiCall, waiter: Waiter) -> Self:
        """Recall, and begin the model's step, as `responding.respond` does in a rerun."""
        hits = []
        if search := responding.recall_step(d, call):
            hits = (await d.tape.finish(d.tape.begin(search), waiter)).get(search)
        body = responding.with_hits(call, hits)
        pending = d.tape.begin(responding.model_step(d.sources, call, body))
        return cls(call, body, d, waiter, pending)

    @property
    def decision_id(self) -> str:
        return self.recorder.record.id if self.recorder.record else ""

    async def known_reply(self) -> Reply | None:
        """Return the reply that a rerun or a retry is to get. None means that it must be sent."""
        step: Step[Reply] = self.pending.step
        recorded = self.pending.recorded
        if recorded and recorded.status == "returned" and not recorded.cancelled:
            return step.restore(recorded.reply)
        if isinstance(self.recorder.tape, LiveTape):
            return None
        self.ended = True
        return (await self.recorder.tape.finish(self.pending, self.waiter)).get(step)

    async def end(self, reply: Reply | None = None) -> None:
        """Record the reply that was sent for, or pass the point at which a known one ended."""
        if not self.ended and not self.recorder.tape.closed:
            self.ended = True
            ending = self._end(reply)
            # A caller that has been cancelled must still leave a truthful record.
            await (asyncio.shield(ending) if isinstance(self.waiter, AsyncWaiter) else ending)

    async def abandon(self) -> None:
        """End a call that was cancelled before any answer. A handler's rerun cancels it again."""
        if self.attempt:
            return await self.end(Answer(self.call.codec).reply(HUNG_UP))
        self.ended = True
        return self.recorder.tape.cancel(self.pending)

    async def _end(self, reply: Reply | None) -> None:
        if self.attempt and reply:
            await self.waiter.write(partial(self._close, self.attempt, reply))
        else:
            await self._end_step(reply, self.waiter)

    async def _end_step(self, reply: Reply | None, waiter: Waiter) -> None:
        tape = self.recorder.tape
        if reply:
            self.pending.outcome = CallResult(reply)
            tape.secrets = tape.secrets | self._secrets_in(reply)
        await tape.finish(self.pending, waiter)

    def _secrets_in(self, reply: Reply) -> set[str]:
        """Return what to hide of an answer that redaction would not find by itself.

        A stream may split a secret between its events. So if its text has one, its whole body goes.
        """
        body, said = reply.http["body"], [reply.text, reply.tool_calls]
        found = {key for key in self.credentials if key in body + as_text(reply.http["headers"])}
        if self.pending.step.relayed and redact(said, self.recorder.tape.secrets) != said:
            found.add(body)
        return found

    def _close(self, attempt: Attempt[Any], reply: Reply) -> None:
        """End the model's step, and then the decision. It blocks."""
        run_now(self._end_step(reply, BlockingWaiter()))
        try:
            result = responding.outcome(reply)
        except ModelError as error:
            return attempt.fail(error)
        attempt.histories = self.call.histories(reply, attempt.labels.subject)
        attempt.finish(result)
        if self.embedder and not reply.tool_calls:
            queries.prepare(self.embedder, responding.next_context(self.call, reply))
        return None
