"""Ends a call to the provider when its caller hangs up, so that the record says what happened."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import httpx
from fastapi import Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from minutebook.daemon.client.providers.relay import Relay
from minutebook.events.errors import MinutebookError

R = TypeVar("R")


async def unless_disconnected(receive: Receive, work: Coroutine[Any, Any, R]) -> R:
    """Do some work for a request whose body has been read. Cancel it if the caller goes."""
    working, listening = asyncio.ensure_future(work), asyncio.ensure_future(_disconnect(receive))
    try:
        await asyncio.wait([working, listening], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        listening.cancel()
        await asyncio.wait([working])  # It records how far it got.


class Streamed(Response):
    """Forwards an answer as it arrives. If it breaks off, so does the caller's connection."""

    def __init__(self, answer: Relay, headers: dict[str, str]) -> None:
        self._answer, self.status_code = answer, answer.status
        self.init_headers(answer.headers | headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            with suppress(ClientDisconnect, httpx.HTTPError, MinutebookError):
                await unless_disconnected(receive, self._forward(send))
        finally:
            await self._answer.close()

    async def _forward(self, send: Send) -> None:
        head = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **head})
        while chunk := await self._answer.read():
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
