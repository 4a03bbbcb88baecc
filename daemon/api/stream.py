"""An agent's events as they happen, as server-sent events. Each one's id is its position."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from itertools import islice
from typing import Annotated, Any

from fastapi import Header, Query
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from minutebook.daemon.api import wire
from minutebook.daemon.api.access import Authenticator, Caller
from minutebook.daemon.api.errors import RateLimitedError
from minutebook.daemon.api.guard import CurrentCaller
from minutebook.daemon.api.models import LARGEST
from minutebook.daemon.service.history import timeline
from minutebook.events.errors import MinutebookError

MAX_STREAMS = 64
"""Open at once, for one key."""

_BATCH = 200
_POLL_SECONDS = 0.25
_HEARTBEAT_SECONDS = 15.0


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


class Streams:
    def __init__(self, auth: Authenticator) -> None:
        self._auth = auth
        self._open: Counter[str] = Counter()
        self.closing = False
        """Set it to end them all, so that the server can stop."""

    def follow(
        self,
        caller: CurrentCaller,
        agent: str,
        of: Annotated[str | None, Query(alias="type")] = None,
        after: Annotated[int | None, Query(ge=0, le=LARGEST)] = None,
        last_event_id: Annotated[int | None, Header(ge=0, le=LARGEST)] = None,
    ) -> EventStream:
        """Events after `Last-Event-ID`, or else after `after`, or else from now on."""
        if self._open[caller.key.name] >= MAX_STREAMS:
            raise RateLimitedError(f"This key has {MAX_STREAMS} streams open. Close one.")
        with caller.session.reading(agent) as memory:
            size = memory.log.size()
        start = next(position for position in (last_event_id, after, size) if position is not None)
        self._read(caller, agent, of, size)  # A bad type is refused while a status can be sent.
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return EventStream(self._frames(caller, agent, of, start), headers=headers)

    async def _frames(
        self, caller: Caller, agent: str, of: str | None, after: int
    ) -> AsyncIterator[bytes]:
        self._open[caller.key.name] += 1
        try:
            yield b"retry: 1000\nid: %d\n\n" % after  # Even a quiet stream can then be resumed.
            spoke = time.monotonic()
            with suppress(MinutebookError):  # The client comes back, and is told the cause then.
                while not self.closing:
                    events = await run_in_threadpool(self._read, caller, agent, of, after)
                    if events or time.monotonic() > spoke + _HEARTBEAT_SECONDS:
                        yield b"".join(map(_frame, events)) or b":\n\n"
                        spoke, after = time.monotonic(), events[-1].position if events else after
                    if len(events) < _BATCH:
                        await asyncio.sleep(_POLL_SECONDS)
        finally:
            self._open[caller.key.name] -= 1

    def _read(
        self, caller: Caller, agent: str, of: str | None, after: int
    ) -> list[timeline.EventView]:
        session = self._auth.identify(caller.secret).session  # Revoking a key ends its streams.
        events: Any = timeline.log(session, agent, of, after)
        with closing(events):
            return list(islice(events, _BATCH))


def _frame(event: timeline.EventView) -> bytes:
    return b"id: %d\ndata: %s\n\n" % (event.position, wire.standard(wire.dumps(event)))
