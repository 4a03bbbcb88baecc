"""Loads an executable, and keeps its state in step with what is observed.

An executable is one Python module:

    init(observation) -> state
    step(state, action) -> state        a new state; the old one is left as it was
    render(state) -> observation        any part of it, or all, may be UNKNOWN
    outcome(state) -> "playing", "won" or "lost"

It may also define:

    sync(state, observation) -> state   called after every step with what was really observed
    explain(state, action) -> [name]    the rules that decide this step
"""

import sys
import zlib
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any

UNKNOWN = "<unknown>"
REQUIRED = ("init", "step", "render", "outcome")

_MAX_LOADED = 32
_loaded: dict[str, ModuleType] = {}


def load(source: str) -> ModuleType:
    """Load an executable, with a cache. Each gets its own module name, which pickle needs."""
    if source not in _loaded:
        if len(_loaded) == _MAX_LOADED:
            sys.modules.pop(_loaded.pop(next(iter(_loaded))).__name__, None)
        _loaded[source] = load_uncached(source)
    return _loaded[source]


@lru_cache(maxsize=2)
def _code(source: str) -> CodeType:
    return compile(source, "executable.py", "exec")


def load_uncached(source: str) -> ModuleType:
    """Load an executable into a new module, so that no earlier use shows in its globals."""
    module = ModuleType(f"executable_{zlib.crc32(ascii(source).encode()):08x}")
    sys.modules[module.__name__] = module
    exec(_code(source), vars(module))
    missing = [name for name in REQUIRED if not callable(getattr(module, name, None))]
    if missing:
        raise TypeError(f"the executable does not define {', '.join(missing)}")
    return module


def predict(module: ModuleType, state: Any, action: Any) -> tuple[Any, dict[str, Any]]:
    """Return the next state, and the prediction that it amounts to."""
    rules = list(module.explain(state, action)) if hasattr(module, "explain") else []
    state = module.step(state, action)
    return state, {
        "observation": module.render(state),
        "outcome": module.outcome(state),
        "rules": rules,
    }


def follow(module: ModuleType, state: Any, observation: Any, *, missed: bool) -> Any:
    """Return the state to go on from, given the predicted one and what was really observed."""
    if hasattr(module, "sync"):
        return module.sync(state, observation)
    return module.init(observation) if missed else state
