"""Imports a user's module only to collect its handlers."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from minutebook.events.errors import MinutebookError

if TYPE_CHECKING:
    from minutebook.memory.decisions.handlers import Handler
    from minutebook.memory.decisions.sources import Sources

collected: ContextVar["dict[str, Handler] | None"] = ContextVar("collected", default=None)
"""The handlers that the module being loaded has defined so far, by path."""
reader: ContextVar["Sources | None"] = ContextVar("reader", default=None)
"""The source of memory reads for a module that loads where it has no connection."""
tracks_code: ContextVar[bool] = ContextVar("tracks_code", default=True)
"""Whether a handler notes its code as it is defined. One that is loaded for a rerun stores none."""


class _LoadedHalt(BaseException):
    """Stops a script that was run only for its handlers."""


def is_loading() -> bool:
    """Whether a module is running only so that its handlers can be collected."""
    return collected.get() is not None


def stop_loading() -> None:
    """Stop a script that is being loaded, once it starts to act and not just to define."""
    if is_loading():
        raise _LoadedHalt


def load(name: str, *, track_code: bool = False) -> "dict[str, Handler]":
    """Run a module, as found from the current folder, and return its handlers by path."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    with _collecting(name, track_code) as found:
        spec = importlib.util.find_spec(name)
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(f"No module named {name!r}")
        if not any(path.startswith(f"{name}:") for path in found):  # Its package may import it.
            # `import` would forget a module that is stopped, whose classes a record may name.
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            package, _, own = name.rpartition(".")
            spec.loader.exec_module(module)
            if package:
                setattr(sys.modules[package], own, module)
    return found


@contextmanager
def _collecting(name: str, track_code: bool) -> "Iterator[dict[str, Handler]]":
    found: dict[str, Handler] = {}
    token, tracking = collected.set(found), tracks_code.set(track_code)
    try:
        with suppress(_LoadedHalt), redirect_stdout(sys.stderr):
            yield found
    except (Exception, SystemExit) as error:
        sys.modules.pop(name, None)
        advice = (
            "Run this in the folder that holds it."
            if isinstance(error, ImportError)
            else "Keep what it does outside its handlers in functions, or under "
            "`if __name__ == '__main__':`."
        )
        raise MinutebookError(
            f"Module {name!r} does not load ({type(error).__name__}: {error}). {advice}"
        ) from error
    finally:
        collected.reset(token)
        tracks_code.reset(tracking)
