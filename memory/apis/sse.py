"""Server-sent events, the form in which providers stream an answer."""

import re

_END = re.compile(r"\r\n\r\n|\n\n|\r\r")
_END_IN_BYTES = re.compile(_END.pattern.encode())
_OVERLAP = 3
"""How many bytes of an event's end may have come in earlier chunks."""
_DATA = re.compile(r"(?:^|(?<=[\r\n]))data: ?([^\r\n]*)")


class EventBuffer:
    """Holds a stream's bytes until they make up whole events."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def add(self, chunk: bytes) -> bytes:
        """Return the events that this chunk completes, if any."""
        start = max(len(self.rest) - _OVERLAP, 0)
        self.rest += chunk
        end = max((found.end() for found in _END_IN_BYTES.finditer(self.rest, start)), default=0)
        whole = bytes(self.rest[:end])
        del self.rest[:end]
        return whole


def event_data(text: str) -> list[str]:
    """Return the data of each event."""
    return ["\n".join(_DATA.findall(event)) for event in _END.split(text) if event]
