"""What the agent loop needs of a world."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.types.acting import WorldDeclared
from minutebook.memory.rulebook.evidence import Outcome


@dataclass(frozen=True, slots=True)
class Step:
    observation: Json
    reward: float
    outcome: Outcome
    over: bool
    """The episode has ended. If the outcome is still "playing", it was cut short."""


@dataclass(frozen=True, slots=True)
class Play:
    """One pass through a game, from its first level."""

    levels: int
    """How many it finished."""
    rhae: float
    """Relative human action efficiency: ARC's score, which compares actions with a human's."""
    actions: tuple[int, ...]
    """For each level."""
    human_actions: tuple[int | None, ...]
    """For each level. None where the game has no human count."""


@dataclass(frozen=True, slots=True)
class Scorecard:
    """A benchmark's own scores for a run. `levels` and `rhae` are the best of its plays."""

    levels: int
    rhae: float
    plays: tuple[Play, ...] = ()


class Environment(Protocol):
    @property
    def actions(self) -> tuple[Json, ...]:
        """Valid after `reset`, and for that episode."""
        ...

    @property
    def horizon(self) -> int | None:
        """The world's own limit on actions per episode, if it has one. Valid after `reset`."""
        ...

    @property
    def declared(self) -> WorldDeclared:
        """Its ignored fields, tolerances, and actions that need approval."""
        return WorldDeclared()

    @property
    def bulky(self) -> bool:
        """Whether observations are so large that the inducer should run only occasionally."""
        return False

    @property
    def reset_cost(self) -> int:
        """How many actions the world will charge for the next reset."""
        return 0

    @property
    def finished(self) -> bool:
        """The last level of a game has been won, so the next reset would start it again."""
        return False

    def reset(self, seed: int) -> Json:
        """Start an episode, and return its first observation."""
        ...

    def step(self, action: Json) -> Step: ...

    def watch(self) -> tuple[Json, Step] | None:
        """The next action that someone else takes, and what follows. None if none will."""
        return None

    def score(self) -> Scorecard | None:
        """Return the benchmark's scores, if it keeps any. Called once play is over."""
        return None

    def close(self) -> None: ...


Opener = Callable[[str, Path | None], Environment]
"""A plug-in in the group `minutebook.environments`, named for the scheme that it opens.

It is given what follows `SCHEME:`, and the operator's folder of games if one is set.
"""


@contextlib.contextmanager
def reporting_errors(
    what: str, advice: str = "Fix the environment, and run again."
) -> Iterator[None]:
    """Turn whatever an environment's code raises into one line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        if not cause or isinstance(error, LookupError | SystemExit):
            cause = f"{type(error).__name__} {cause}".rstrip()
        raise MinutebookError(f"{what}: {cause}. {advice}") from error
