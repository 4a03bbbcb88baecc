"""Minutebook: memory for agents that keep learning, with replay and rollback.

The names in `__all__` and in `learners` are public. Every other submodule is private.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # Importing `typing` for this would take as long as Python takes to start.

if TYPE_CHECKING:
    from minutebook.daemon.client.agent import Agent
    from minutebook.daemon.client.connection import Client, connect
    from minutebook.daemon.client.deciding import Decision
    from minutebook.events.errors import (
        CheckFailedError,
        ConflictError,
        ErasedError,
        MinutebookError,
        NotFoundError,
        OutcomeUnknownError,
    )
    from minutebook.memory.decisions.handlers import Case
    from minutebook.memory.decisions.marking import effect, tool
    from minutebook.memory.decisions.predictions import Prediction
    from minutebook.memory.decisions.recorder import AsyncRecorder, Recorder
    from minutebook.memory.decisions.reruns import Rerun
    from minutebook.memory.decisions.sources import Hit
    from minutebook.memory.decisions.steps import idempotent, pure
    from minutebook.memory.model import ModelError, Reply

__all__ = [
    "Agent",
    "AsyncRecorder",
    "Case",
    "CheckFailedError",
    "Client",
    "ConflictError",
    "Decision",
    "ErasedError",
    "Hit",
    "MinutebookError",
    "ModelError",
    "NotFoundError",
    "OutcomeUnknownError",
    "Prediction",
    "Recorder",
    "Reply",
    "Rerun",
    "__version__",
    "connect",
    "effect",
    "idempotent",
    "pure",
    "tool",
]

_HOMES = (
    "events.errors",
    "memory.model",
    "memory.decisions.handlers",
    "memory.decisions.predictions",
    "memory.decisions.recorder",
    "memory.decisions.marking",
    "memory.decisions.sources",
    "memory.decisions.steps",
    "memory.decisions.reruns",
    "daemon.client.deciding",
    "daemon.client.connection",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The client loads on first use, so that `import minutebook` costs nothing."""
        from importlib import import_module

        homes = (import_module(f"minutebook.{home}") for home in _HOMES if name in __all__)
        for home in homes:
            if hasattr(home, name):
                return getattr(home, name)
        raise AttributeError(f"module 'minutebook' has no attribute {name!r}")
