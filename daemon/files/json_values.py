"""Streams the values of a JSON array, or of JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from minutebook.events import limits
from minutebook.events.encoding import Json

_GAP = re.compile(r"[\s,]*")
_MIN_READ = 1 << 16


class Parsed(NamedTuple):
    line: int
    value: Json = None
    fault: str | None = None
    """Why there is no value."""
    fatal: bool = False
    """Whether parsing must stop, because the start of the next value is unknown."""


def json_values(lines: Iterator[str]) -> Iterator[Parsed]:
    text = _Cursor(lines)
    if in_array := text.peek() == "[":
        text.advance(text.at + 1)
    while text.peek() not in (("", "]") if in_array else ("",)):
        yield (parsed := text.parse(one_line=not in_array))
        if parsed.fatal:
            return
    if in_array:
        closed = text.peek() == "]"
        text.advance(text.at + closed)
        if not closed or text.peek():
            cause = "text follows the array" if closed else "the array is cut short"
            fault = f"{cause}. Write one array, or one object on each line."
            yield Parsed(text.line, fault=fault, fatal=True)


def without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(fields := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{name!r} appears twice. Remove or rename one.")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats)


class _Cursor:
    """A position in a streamed text. Only the text near it is kept in memory."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._text = lines, ""
        self.at, self.line = 0, 1

    def advance(self, to: int) -> None:
        self.line += self._text.count("\n", self.at, to)
        self.at = to

    def peek(self) -> str:
        """Pass spaces and commas, and return the next character, if there is one."""
        while gap := _GAP.match(self._text, self.at):
            self.advance(gap.end())
            if self.at < len(self._text) or not self._read_more():
                break
        return self._text[self.at : self.at + 1]

    def parse(self, *, one_line: bool) -> Parsed:
        """With `one_line`, a bad value is taken to end with its line, unless it is indented."""
        one_line = one_line and not self._text.startswith("{\n", self.at)
        line = self.line
        try:
            return Parsed(line, self._value())
        except json.JSONDecodeError as error:
            further = self._text.count("\n", self.at, error.pos)
            if further and one_line:
                fault = "this is not JSON (it ends too soon). Correct it."
            else:
                line += further
                fault = f"this is not JSON ({error.msg.lower()}, column {error.colno}). Correct it."
        except RecursionError:
            fault = f"the row is nested over {limits.DEEPEST} deep."
        except ValueError as error:
            fault = str(error)
        while one_line and self.at < len(self._text):
            end = self._text.find("\n", self.at)
            self.advance(len(self._text) if end < 0 else end)
            if end >= 0 or not self._read_more():
                break
        return Parsed(line, fault=fault, fatal=not one_line)

    def _value(self) -> Json:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self.at)
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) and self._text.find("\n", error.pos) >= 0:
                    raise  # The line at fault is whole, so more text would not help.
                if len(self._text) - self.at >= limits.MAX_BYTES:
                    size = limits.MAX_BYTES >> 20
                    raise ValueError(f"the row is over {size} MB, or is not JSON.") from None
                if not self._read_more():
                    raise
            else:
                self.advance(end)
                return value

    def _read_more(self) -> bool:
        """At least double what is held, so that a long value is parsed only a few times."""
        pieces = [self._text[self.at :]]
        wanted = max(len(pieces[0]), _MIN_READ)
        while wanted > 0 and (piece := next(self._lines, None)) is not None:
            pieces.append(piece)
            wanted -= len(piece)
        if len(pieces) > 1:
            self._text, self.at = "".join(pieces), 0
        return len(pieces) > 1
