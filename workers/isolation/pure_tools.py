"""Carries a call of a pure tool from a child to its parent, and the outcome back."""

import gc
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions import codec, loading
from minutebook.memory.decisions.namespaces import namespace_of
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.decisions.steps import is_pure
from minutebook.workers.isolation.confinement import bypasses


@dataclass(frozen=True, slots=True)
class PureCall:
    module: str
    name: str
    """A global of that module. Both are empty if the function is no module's global."""
    address: int
    """Its `id`, which is the same in a fork and its parent."""
    arguments: codec.Encoded


def describe(
    function: Callable[..., Any], args: Sequence[object], kwargs: Mapping[str, object]
) -> PureCall:
    names = (
        (module, name)
        for module in (function.__module__, *reversed(sys.modules.copy()))
        for name, value in namespace_of(sys.modules.get(module)).copy().items()
        if value is function
    )
    encoded = codec.encode([list(args), dict(kwargs)])
    return PureCall(*next(names, ("", "")), id(function), encoded)


def outcome_of(call: Callable[[], object], *, ours: tuple[type[Exception], ...] = ()) -> Json:
    """Make a call for the child. What it raises is the handler's to deal with, unless `ours`."""
    try:
        return [False, codec.encode(call())]
    except ours:
        raise
    except Exception as error:  # noqa: BLE001 - the child raises it.
        return [True, codec.encode(error)]


def result_of(outcome: Json) -> Any:
    """Return what the parent's call returned, or raise what it raised."""
    raised, encoded = outcome
    try:
        value = codec.decode(codec.Encoded(**encoded), trust="import")
    except codec.RestoreError:
        bypasses.block("call a pure tool whose result cannot be carried into the rerun")
    if raised:
        raise value
    return value


class PureTools:
    """Runs pure tools in the parent. It checks for itself that each is marked pure."""

    def __init__(self, *, forked: bool, recorded: bool) -> None:
        self._forked, self._recorded = forked, recorded
        self._by_address: dict[int, object] | None = None

    def answer(self, call: PureCall, sources: Sources, *, may_import: bool) -> Json:
        """Make a child's call, and return its outcome. None if this process cannot make it."""
        if self._recorded and not may_import:  # What it has is today's code.
            return None
        if may_import and call.module and call.module not in sys.modules:
            with suppress(MinutebookError):
                loading.load(call.module)
        function: Any = namespace_of(sys.modules.get(call.module)).get(call.name)
        if self._forked and function is None:
            function = self._inherited().get(call.address)
        if not is_pure(function):
            return None
        try:
            args, kwargs = codec.decode(call.arguments, trust="loaded")
        except codec.RestoreError:
            return None
        return outcome_of(partial(sources.pure, function, args, kwargs))

    def _inherited(self) -> dict[int, object]:
        if self._by_address is None:
            functions = (found for found in gc.get_objects() if type(found) is FunctionType)
            self._by_address = {id(found): found for found in functions if is_pure(found)}
        return self._by_address
