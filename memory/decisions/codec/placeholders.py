"""Stands in for a part of a value that cannot be restored, and fails when it is used."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from minutebook.memory.decisions.codec.sidecar import Encoded

_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHERS = (
    "repr format bytes bool hash eq ne lt le gt ge call len iter next reversed contains getitem "
    "setitem delitem delattr dir enter exit aenter aexit await aiter anext int float complex "
    "index round neg pos abs invert fspath"
)


@dataclass(slots=True)
class MissingValue:
    """What is known about a part of a value that cannot be restored."""

    encoded: Encoded | None
    """Its recorded form. If that is None, even passing it on counts as a use."""
    fail: Callable[[], NoReturn]
    text: str | None = None
    """Its `str()`, if that is on record."""

    def recorded(self) -> Encoded:
        return self.encoded or self.fail()


class Placeholder:
    def __init__(self, missing: MissingValue) -> None:
        object.__getattribute__(self, "__dict__")["missing"] = missing

    def __getattribute__(self, name: str) -> Any:
        # Printing a traceback looks at every cause, and decides nothing.
        if sys._getframe(1).f_globals.get("__name__") == "traceback":
            return object.__getattribute__(self, name)
        return missing_in(self).fail()

    def __setattr__(self, name: str, value: object) -> None:
        missing_in(self).fail()

    def __str__(self) -> str:
        missing = missing_in(self)
        return missing.fail() if missing.text is None else missing.text


class PlaceholderError(Placeholder, Exception):
    """A placeholder for a `__cause__`, which must be an exception."""

    def __bool__(self) -> bool:
        return True


def is_placeholder(value: object) -> bool:
    """Test for a placeholder without `isinstance`, which would count as a use of it."""
    return issubclass(type(value), Placeholder)


def missing_in(placeholder: object) -> MissingValue:
    missing: MissingValue = object.__getattribute__(placeholder, "__dict__")["missing"]
    return missing


def _use(self: Placeholder, *args: object, **kwargs: object) -> NoReturn:
    missing_in(self).fail()


for _name in (*_OTHERS.split(), *(side + name for name in _BINARY.split() for side in ("", "r"))):
    setattr(Placeholder, f"__{_name}__", _use)
