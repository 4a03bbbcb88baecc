"""What a plug-in in the group `minutebook.policies` provides: a class that fits `PolicyPlugin`.

The package of that class is copied into the sandbox, and stored with each run. Its modules may
import only each other, relatively, and the standard library.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Protocol

from .model import WorldModel


@dataclass
class CurrentEpisode:
    start: Any
    actions: list[Any]
    seed: int
    learning: bool
    steps: list[tuple[Any, Any, str]] = field(default_factory=list)
    """Each is an action, the observation that followed, and the outcome."""


class Player(Protocol):
    """Decides with one executable, for the rest of one episode."""

    def decide(self, budget: int) -> dict[str, Any]:
        """Return the `action`, `mode`, `reason`, the rest of the `plan`, and the `prediction`."""
        ...

    def predict(self, action: Any) -> dict[str, Any]: ...

    def observe(self, action: Any, observation: Any, outcome: str) -> bool:
        """Take in a real step. Return False to have another player chosen for the next."""
        ...


class PolicyPlugin(Protocol):
    def remember(self, episodes: list[Any]) -> None:
        """Take in finished episodes, as `Policy.remember` does."""
        ...

    def player(self, model: WorldModel, episode: CurrentEpisode) -> Player | None:
        """A player for the rest of the episode, or None to leave it to the built-in planner."""
        ...

    def arguments(self, names: Collection[str], observation: Any) -> list[dict[str, int]] | None:
        """The values worth trying for an action's open arguments. None for no opinion."""
        ...


INSTALLED: list[Callable[[], PolicyPlugin]] = []
"""In the sandbox, `programs.policy` adds the lines that fill this to the end of this module."""
