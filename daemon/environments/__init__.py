"""Environments: the worlds that an agent acts in, opened by a spec such as `gym:Taxi-v4`."""

from pathlib import Path

from minutebook.daemon.environments.base import Environment, Opener, Step
from minutebook.events.errors import MinutebookError
from minutebook.events.extras import require
from minutebook.memory import plugins

__all__ = ["DEMO", "Environment", "Step", "open_environment"]

DEMO = "gym:MiniGrid-DoorKey-8x8-v0"


def open_environment(spec: str, games: Path | None = None) -> Environment:
    """Open `SCHEME:NAME`. Any scheme but `gym` and `py` is a plug-in's, and is given `games`."""
    scheme, _, name = spec.partition(":")
    if scheme == "gym" and name:
        require("gymnasium", extra="games", purpose=spec)
        from minutebook.daemon.environments.gym import open_gym  # Slow to import.

        return open_gym(name)
    if scheme == "py" and ":" in name:
        from minutebook.daemon.environments.python import open_python

        return open_python(name)
    schemes = plugins.names("environments")
    if scheme in schemes and name:
        opener: Opener = plugins.load("environments", scheme)
        return opener(name, games)
    forms = ", ".join(["gym:ID", "gym:MODULE:ID", *(f"{known}:NAME" for known in schemes)])
    needs_plugin = name and scheme != "py"
    advice = f" `{scheme}:` would need a plug-in. {plugins.INSTALL}" if needs_plugin else ""
    raise MinutebookError(
        f"Unknown environment {spec!r}. Write {forms} or py:MODULE:FACTORY.{advice}"
    )
