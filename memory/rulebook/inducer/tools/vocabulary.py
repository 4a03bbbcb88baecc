"""Separates general words, which a rule may contain, from ids and customers' personal values."""

import re
from collections.abc import Iterable

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.observations import leaves

_ID = re.compile(
    r"(^|[_\W])(?i:u?u?ids?|numbers?|no|skus?|ref|reference|zip|phone)$|[a-z](Id|ID)s?$"
)
_PERSONAL = re.compile(
    r"name|address|mail|phone|dob|birth|street|(?<!a)city|zip|postal|postcode|country|"
    r"^(user|customer|client|owner|recipient)$",
    re.I,
)
_CODE = re.compile(r"@|^\d{3,}$|[A-Za-z][_#-]?\d|#\d|\d[-/:]\d|\d{3}[A-Za-z]|\d{3,}(?!00)\d\d\b")
"""An address, an id, a date, or a long number that is not round."""
_LONGEST_NAME = 4


def is_id(key: str) -> bool:
    return bool(_ID.search(key))


def is_code(value: Json) -> bool:
    return isinstance(value, str) and bool(_CODE.search(value))


def is_key(key: str) -> bool:
    """Whether a key of an object names a field, and is not an id that a record is filed under."""
    return not key.isdigit() and sum(map(str.isdigit, key)) < 2 and not {*key} & {*"@ "}


def is_personal(key: str) -> bool:
    return is_id(key) or bool(_PERSONAL.search(key))


def _is_private(path: list[str]) -> bool:
    return any(map(is_personal, path[-1:])) or any(re.search("(?i)name|address", k) for k in path)


class Vocabulary:
    def __init__(self, values: Iterable[Json]) -> None:
        """`values` are the arguments and results of the calls."""
        self._private = {
            " ".join(re.findall(r"\w+", leaf))
            for value in values
            for path, leaf in leaves(value)
            if isinstance(leaf, str) and len(leaf) > 1 and not leaf.isdigit()
            if _is_private([key for key in path if isinstance(key, str) and is_key(key)])
        }

    def allows(self, text: str) -> bool:
        """Whether a text has no id, date or personal value in it."""
        words = re.findall(r"\w+", text)
        runs = (words[i : i + n + 1] for i in range(len(words)) for n in range(_LONGEST_NAME))
        return not is_code(text) and not any(" ".join(run) in self._private for run in runs)
