"""Handlers: users' decision functions, found again by the path recorded with each decision."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions import built_in, codec
from minutebook.memory.decisions.code import SnapshotTracker
from minutebook.memory.decisions.code.declared import StrPath
from minutebook.memory.decisions.decision import DecisionRecord, Ending, Feedback
from minutebook.memory.decisions.loading import collected, tracks_code
from minutebook.memory.decisions.loading import is_loading as is_loading
from minutebook.memory.decisions.loading import stop_loading as stop_loading
from minutebook.memory.decisions.namespaces import import_name
from minutebook.memory.decisions.predictions import Simulated
from minutebook.memory.decisions.tapes.base import Tape
from minutebook.memory.decisions.values import from_annotation, plain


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
    simulated: Sequence[Simulated] = ()
    """The calls that the rulebook answered. Each has `name`, `request`, `result` and `fails`."""


Scorer: TypeAlias = Callable[[Case], float | None]


Files: TypeAlias = StrPath | Iterable[StrPath]


class Handler:
    def __init__(self, agent: str, function: Callable[..., Any], files: Files = ()) -> None:
        self.agent, self.function = agent, function
        self.scorer: Scorer | None = None
        module = import_name(inspect.unwrap(function).__globals__)
        self.path: str = getattr(function, "built_in_id", f"{module}:{function.__qualname__}")
        self.is_built_in = built_in.id_of(self.path) is not None
        async_generator = inspect.isasyncgenfunction(function)
        self.is_async = async_generator or inspect.iscoroutinefunction(function)
        self.is_generator = async_generator or inspect.isgeneratorfunction(function)
        self.signature = inspect.signature(function)
        self._files = files
        if tracks_code.get():
            _ = self.tracker

    @cached_property
    def tracker(self) -> SnapshotTracker:
        return SnapshotTracker(self.function, self._files)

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
        if record.input_types is not None and not self.is_built_in:
            stored = codec.Encoded(record.input, record.input_types)
            given = codec.decode(stored, trust=tape.trust, on_use=tape.on_restore_error)
            return given["args"], given["kwargs"]
        copy, function = plain(record.input, "The handler's input"), self.function
        names = iter(list(self.signature.parameters)[1:])
        args = [from_annotation(value, function, next(names, "")) for value in copy["args"]]
        kwargs = {
            name: from_annotation(value, function, name) for name, value in copy["kwargs"].items()
        }
        return args, kwargs

    def ending(self, recorded: Ending) -> Ending:
        """A recorded ending. A built-in's result loses its types, whose classes may have moved."""
        if self.is_built_in and not recorded.failed:
            return replace(recorded, types=None)
        return recorded


defined: dict[str, Handler] = {}
"""By path: the handlers of this process, each as it was last defined."""


def define(handler: Handler) -> None:
    """Register it with this process, or with the `load` that is running its module."""
    found = collected.get()
    (defined if found is None else found)[handler.path] = handler
