"""Undoes what a browser does to a text in a textarea.

It sends every line break as CRLF, and a NUL as U+FFFD. Half a character is shown as its escape.
"""

import re
from collections import Counter, defaultdict, deque

_BREAK = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def as_typed(sent: str, shown: str) -> str:
    """Return the sent text, with each line that was left alone exactly as it is in `shown`.

    Other lines end as most of those in `shown` do.
    """
    originals: defaultdict[str, deque[str]] = defaultdict(deque)
    for line in _LINE.findall(shown):
        originals[_as_sent(line)].append(line)
    endings = Counter(_BREAK.findall(shown) or ["\n"])
    ending = max(endings, key=endings.__getitem__)
    return "".join(
        same.popleft() if (same := originals.get(line)) else _BREAK.sub(ending, line)
        for line in _LINE.findall(sent)
    )


def _as_sent(line: str) -> str:
    encodable = line.encode(errors="backslashreplace").decode()
    return _BREAK.sub("\r\n", encodable.replace("\0", "\ufffd"))
