"""Takes the server's own key out of a provider's answer, since a refusal may quote it."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from minutebook.events.redaction import REDACTED


@dataclass
class SecretFilter:
    """Takes a secret out of a stream of bytes. It holds back only what could be its beginning."""

    secret: bytes | None
    _held: bytes = b""

    async def next(self, chunks: Iterator[bytes] | AsyncIterator[bytes]) -> bytes:
        """Return the next bytes that may pass, or nothing at the end."""
        while chunk := await _next(chunks):
            if passed := self._add(chunk):
                return passed
        held, self._held = self._held, b""
        return held

    def headers(self, headers: dict[str, str]) -> dict[str, str]:
        """Return the headers that do not hold the secret."""
        secret = self.secret.decode() if self.secret else None
        return {name: value for name, value in headers.items() if not secret or secret not in value}

    def _add(self, chunk: bytes) -> bytes:
        if not self.secret:
            return chunk
        text = (self._held + chunk).replace(self.secret, REDACTED.encode())
        end = _start_of_partial(text, self.secret)
        self._held = text[end:]
        return text[:end]


def _start_of_partial(text: bytes, secret: bytes) -> int:
    """Return where the longest ending of a text starts that is a beginning of the secret."""
    start = max(len(text) - len(secret) + 1, 0)
    while (start := text.find(secret[0], start)) >= 0:
        if secret.startswith(text[start:]):
            return start
        start += 1
    return len(text)


async def _next(chunks: Iterator[bytes] | AsyncIterator[bytes]) -> bytes:
    return await anext(chunks, b"") if isinstance(chunks, AsyncIterator) else next(chunks, b"")
