"""Environments: the worlds that an agent acts in, opened by a spec such as `gym:Taxi-v4`.

`gym:ID` and `gym:MODULE:ID` take a Gymnasium environment with discrete actions. `MultiDiscrete`
actions are numbered in order, the last part fastest. `outcomes` decides which endings are wins.

`py:MODULE:FACTORY` imports the module, from the current folder if need be, and calls the factory
with no arguments. The result has these members. Those after `step` may be attributes or methods.

    reset(seed)     Starts an episode and returns its state. A live system just reads its state.
    step(action)    Acts, and returns `state`, `(state, outcome)`, `(state, reward, done)` or
                    Gymnasium's five values. An outcome is "playing", "won" or "lost".
    actions         The choices, read after each reset. Each is a name, a number, or an object
                    with `name` and arguments.
    horizon         Optional. The most decisions in an episode, 100 by default.
    ignore, tolerances, needs_approval
                    Optional. Declarations, which are added to the agent's when a run starts.
                    Name an inner field as `meta.id`. `*` stands for any one key, and a list's
                    items go by the list's name. Of several tolerances, the one with the most keys
                    applies, and among those the one with the fewest `*`.
    watch()         Optional, for `--shadow`. Waits for someone else's action, and returns
                    `(action, state)`, `(action, state, outcome)`, or None to end the episode.
                    The rulebook learns from it. Without `watch`, an episode is one decision.
    close()         Optional. Called when the run ends.

A state may hold dataclasses, pydantic models, decimals, dates and sets. It is copied as JSON, so
the world may change it in place. What the world prints goes to stderr, and what it raises ends the
run with status 2.

An action that needs approval is taken if the run has `--allow ACTION`, or a person at the terminal
agrees. Otherwise it is withheld, and if it was part of a plan to win, the episode ends.
"""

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
