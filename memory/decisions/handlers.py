"""Handlers: users' decision functions, found again by the path recorded with each decision."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.code import Tracker
from minutebook.memory.decisions.code.declared import StrPath
from minutebook.memory.decisions.decision import DecisionRecord, Feedback
from minutebook.memory.decisions.loading import collected
from minutebook.memory.decisions.loading import is_loading as is_loading
from minutebook.memory.decisions.loading import stop_loading as stop_loading
from minutebook.memory.decisions.namespaces import import_name
from minutebook.memory.decisions.tapes.base import Tape
from minutebook.memory.decisions.values import plain, revived

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Case:
    """What a scorer judges: one outcome of a past decision, beside the feedback on the original."""

    input: Json
    """The handler's argument; or with several, a dict of `args` and `kwargs`."""
    result: Json
    effects: list[dict[str, Json]]
    """Each has the `name` and `request` of an effect that would have been made."""
    feedback: Feedback
    original: Json
    """The result that the feedback was about."""


Scorer: TypeAlias = Callable[[Case], float | None]


Files: TypeAlias = StrPath | Iterable[StrPath]


class Handler:
    def __init__(self, agent: str, function: Callable[..., Any], files: Files = ()) -> None:
        self.agent, self.function = agent, function
        self.scorer: Scorer | None = None
        self.path = f"{import_name(inspect.unwrap(function).__globals__)}:{function.__qualname__}"
        self._files = files
        if not is_loading():  # One that is loaded for a rerun stores no code.
            _ = self.tracker

    @cached_property
    def tracker(self) -> Tracker:
        return Tracker(self.function, self._files)

    @cached_property
    def is_async(self) -> bool:
        function = self.function
        return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)

    @cached_property
    def is_generator(self) -> bool:
        function = self.function
        return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def input_of(self, args: Sequence[object], kwargs: Mapping[str, object]) -> codec.Encoded:
        """Refuse an input that could be neither replayed nor matched to its key."""
        self.signature.bind(None, *args, **kwargs)
        given = codec.encode({"args": list(args), "kwargs": dict(kwargs)})
        if cause := codec.unrestorable(given.types):
            raise MinutebookError(
                f"The handler's input cannot be recorded: it holds {cause}. "
                "Pass data, and reach connections and clients from inside a tool."
            )
        return given

    def arguments(self, record: DecisionRecord, tape: Tape) -> tuple[list[Any], dict[str, Any]]:
        """A copy of a recorded input. Without its types, annotations decide."""
        if record.input_types is not None:
            stored = codec.Encoded(record.input, record.input_types)
            given = codec.decode(stored, trust=tape.trust, on_use=tape.unrestored)
            return given["args"], given["kwargs"]
        copy, function = plain(record.input, "The handler's input"), self.function
        names = iter(list(self.signature.parameters)[1:])
        args = [revived(value, function, next(names, "")) for value in copy["args"]]
        kwargs = {name: revived(value, function, name) for name, value in copy["kwargs"].items()}
        return args, kwargs


def simplified(recorded: Json) -> Json:
    """A recorded input, as people and scorers see it."""
    match recorded:
        case {"args": [only], "kwargs": dict(keywords)} if not keywords:
            return only
    return recorded


defined: dict[str, Handler] = {}
"""By path: the handlers of this process, each as it was last defined."""

BUILT_IN = frozenset(
    {"minutebook.memory.schemas.solver:solve", "minutebook.memory.skills.acting:perform"}
)
"""Our own handlers. The result of each has an `answer`, beside an account of how it came by it.

Old decisions name these paths, and their stored source imports our modules by name. So neither
these two modules nor the names that they import may move.
"""


def define(handler: Handler) -> None:
    """Register it with this process, or with the `load` that is running its module."""
    found = collected.get()
    (defined if found is None else found)[handler.path] = handler


def built_in(function: F) -> F:
    """Mark a handler of Minutebook's own. Like a user's, it is found again by its module."""
    define(Handler("", function))
    return function
