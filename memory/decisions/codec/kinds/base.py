"""What the codec needs to know of a type."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from minutebook.events.limits import MAX_BYTES

MAX_ELEMENTS = MAX_BYTES // 2
"""A value with more elements than this cannot fit in an event."""


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """Takes instances of a class and its subclasses apart, and builds them again.

    States and details may hold any values, which are encoded in turn. Where a function raises,
    the value is opaque, or cannot be restored.
    """

    base: type | str
    """The class, or "module:name" for one that we do not import."""
    state: Callable[[Any], Any]
    """The simpler value that the view shows."""
    shape: type
    """The state's class. Stored data with another is refused."""
    build: Callable[..., Any] | None = None
    """Takes the class, the state, and the details as keywords. By default, `construct` is used."""
    details: Callable[[Any], dict[str, Any]] = lambda _: {}
    """What the state leaves out. Those that are None are not stored."""
    view: Callable[[Any, Any], Any] = lambda _, state: state
    """From the value and its state, what to show instead of the state."""
    covers: tuple[str, ...] | None = ()
    """Attributes that the state and details cover, or None for all. Any others are kept too."""
    family: bool = False
    """Whether `build` works out the subclass by itself."""
    builtin: bool = False
    """Whether it is safe to build from anyone's data."""
    alias: str = ""
    """Its name in sidecars, if that is not the class's."""

    @property
    def name(self) -> str:
        base = self.base
        return self.alias or (base if isinstance(base, str) else base.__name__)


def construct(base: Any, cls: type, *args: Any, **kwargs: Any) -> Any:
    """Make an instance of `cls` with the constructor of `base` alone."""
    if base.__new__ is object.__new__:
        value: Any = object.__new__(cls)
    else:
        value = base.__new__(cls, *args, **kwargs)
    if base.__init__ is not object.__init__:
        base.__init__(value, *args, **kwargs)
    return value
