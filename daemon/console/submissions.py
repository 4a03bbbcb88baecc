"""Answers a repeat of a form, such as a double click, with the first one's result.

The API's idempotency keys do not serve here: they refuse a repeat while the first is under way,
and an erasure drops their answers. Like the sign-ins, these results are kept by one server.
"""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from hashlib import sha256
from typing import Any

from fastapi import Request, Response

_REDIRECT_SECONDS = 300
_PAGE_SECONDS = 15
"""A redirect holds little but what the form sent. A page, such as an erasure's receipt, may name
what has been erased, so it is kept no longer than a double click needs."""


class Submissions:
    def __init__(self) -> None:
        self._results: dict[bytes, asyncio.Task[Response]] = {}

    async def once(
        self, request: Request, handle: Callable[[Request], Coroutine[Any, Any, Response]]
    ) -> Response:
        """Handle a form, unless the same rendering of it has been sent with the same values."""
        form = await request.form()
        if "nonce" not in form:
            return await handle(request)
        # The values include the token, so a result goes only to the sign-in that sent the form.
        key = sha256(ascii((request.url, form.multi_items())).encode()).digest()
        if key not in self._results:
            self._results[key] = asyncio.create_task(handle(request))
            self._results[key].add_done_callback(partial(self._expire, key))
        return await asyncio.shield(self._results[key])

    def _expire(self, key: bytes, task: asyncio.Task[Response]) -> None:
        """Forget a refusal at once, so that the form can be tried again, and a result later."""
        if task.cancelled() or task.exception() or task.result().status_code >= 400:
            del self._results[key]
        else:
            kept = _PAGE_SECONDS if task.result().body else _REDIRECT_SECONDS
            task.get_loop().call_later(kept, self._results.pop, key)
