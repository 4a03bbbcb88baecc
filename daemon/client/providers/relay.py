"""Hands a provider's answer to its caller as it arrives, and records it before its end is seen."""

import asyncio
import inspect
import re
from collections import deque
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any, Protocol, TypeVar

from minutebook.daemon.client.providers.exchange import HUNG_UP, Exchange
from minutebook.daemon.client.providers.secrets import SecretFilter
from minutebook.memory.apis.answers import Answer, body_of
from minutebook.memory.decisions.waiters import AsyncWaiter
from minutebook.memory.model import Reply
from minutebook.workers.models.upstream import passed_headers

T = TypeVar("T")


class Relay(Protocol):
    status: int
    headers: dict[str, str]

    async def read(self) -> bytes:
        """Return the body's next piece, or nothing at its end."""
        ...

    async def close(self) -> None: ...


async def start(
    exchange: Exchange, send: Callable[[], Any], httpx: ModuleType, secret: bytes | None = None
) -> Relay:
    """Answer from the record, or else with `send`, which gives a streamed response of `httpx`.

    `secret` is taken out of the answer.
    """
    if known := await exchange.known_reply():
        replayed = _Replayed(exchange, known, httpx)
        if not replayed.status:  # It never had an answer.
            await replayed.read()
        return replayed
    try:
        response = await _awaited(send())
    except Exception as error:
        await exchange.end(_broken(Answer(exchange.call.codec), error))
        raise
    except BaseException:
        await exchange.abandon()
        raise
    live = _Live(exchange, response, secret)
    await live.read_unless_streamed()
    return live


class _Live:
    def __init__(self, exchange: Exchange, response: Any, secret: bytes | None) -> None:
        self._exchange, self._response, self._filter = exchange, response, SecretFilter(secret)
        self._is_async = isinstance(exchange.waiter, AsyncWaiter)
        self._chunks = response.aiter_bytes() if self._is_async else response.iter_bytes()
        self.status = response.status_code
        self.headers = self._filter.headers(passed_headers(response.headers))
        self._answer = Answer(exchange.call.codec, self.status, self.headers)
        self._whole: list[bytes] | None = None

    async def read_unless_streamed(self) -> None:
        """Nobody sees any of a plain answer until it is on record."""
        if not self._answer.is_stream:
            chunks = []
            while chunk := await self.read():
                chunks.append(chunk)
            self._whole = [b"".join(chunks)]

    async def read(self) -> bytes:
        if self._whole is not None:
            return self._whole.pop() if self._whole else b""
        try:
            chunk = await self._filter.next(self._chunks)
        except Exception as error:
            await self._finish(_broken(self._answer, error))
            raise
        except BaseException:
            await self.close()
            raise
        self._answer.add(chunk)
        if not chunk:
            await self._finish(self._answer.reply())
        elif self._answer.has_last_event and not self._exchange.ended:  # SDKs read no further.
            await self._exchange.end(self._answer.reply())
        return chunk

    async def close(self) -> None:
        await self._finish(None if self._exchange.ended else self._answer.reply(HUNG_UP))

    async def _finish(self, reply: Reply | None) -> None:
        async def finish() -> None:
            await _awaited(self._response.aclose() if self._is_async else self._response.close())
            await self._exchange.end(reply)

        await (asyncio.shield(finish()) if self._is_async else finish())


class _Replayed:
    def __init__(self, exchange: Exchange, reply: Reply, httpx: ModuleType) -> None:
        self._exchange, self._http, self._httpx = exchange, reply.http, httpx
        self.status, self.headers = self._http["status"], self._http["headers"]
        self._unread = deque(filter(None, re.split(rb"(?<=\n\n)", body_of(reply))))

    async def read(self) -> bytes:
        """Give the body an event at a time, and then end as the live answer did."""
        if self._unread:
            event = self._unread.popleft()
            if not (self._unread or "error" in self._http):
                await self.close()
            return event
        if self._http.get("failure") == HUNG_UP and isinstance(self._exchange.waiter, AsyncWaiter):
            await asyncio.sleep(self._exchange.recorder.tape.timeout)  # For it to hang up again.
        await self.close()
        if "error" in self._http:
            named = getattr(self._httpx, str(self._http["error"]), None)
            known = isinstance(named, type) and issubclass(named, self._httpx.TransportError)
            raise (named if known and named else self._httpx.ReadError)(self._http["failure"])
        return b""

    async def close(self) -> None:
        await self._exchange.end()


def _broken(answer: Answer, error: Exception) -> Reply:
    kind = type(error).__name__
    return answer.reply(f"the connection to the provider failed with {kind}", kind)


async def _awaited(value: T | Awaitable[T]) -> T:
    return await value if inspect.isawaitable(value) else value
