"""How a method of `Agent` is carried out: by the backend, and as a step inside a handler."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar, cast

from minutebook.daemon.client import unrecorded
from minutebook.daemon.client.backend import Backend, Operation
from minutebook.daemon.session import Settings
from minutebook.memory.decisions import loading, recorder
from minutebook.memory.decisions.tapes.live import catch_up_callers

P = ParamSpec("P")
R = TypeVar("R")


class Calling:
    def __init__(self, backend: Backend, name: str, settings: Settings) -> None:
        self._backend, self.name, self._settings = backend, name, settings

    def _call(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the backend. In a rerun's child, the parent makes a read that is on no record."""
        reader = d.sources if (d := unrecorded.rerunning()) else loading.reader.get()
        if reader and (read := reader.read(operation.__name__, self.name, args, kwargs)):
            return cast(R, read)
        return self._as_tool(operation.__name__, partial(self._send, operation), *args, **kwargs)

    def _send(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        catch_up_callers()
        return self._backend.call(operation, self.name, *args, **kwargs)

    def _as_tool(self, name: str, call: Callable[..., R], /, *args: object, **kwargs: object) -> R:
        """Make a call, and record it as a tool if it comes from inside a handler."""
        if d := unrecorded.rerunning():
            return cast(R, unrecorded.result(d, name))
        if (d := recorder.current()) is None or d.tape.untyped:
            return call(*args, **kwargs)
        return cast(R, d.tool(f"{self.name}: {name}", call, *args, **kwargs))
