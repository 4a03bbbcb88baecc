"""Evidence: what the agent saw and did, as proposers and gates read it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.leniency import Leniency

Outcome = Literal["playing", "won", "lost"]

BATCH = 10_000
"""About how many transitions a lesson reads at a time."""


def is_action(value: Json) -> bool:
    """An action is a name, a number, or an object with a `name` and arguments."""
    name = action_name(value)
    return type(name) in (str, int, float) and name != ""


def action_name(action: Json) -> Json:
    return action["name"] if isinstance(action, dict) and "name" in action else action


@dataclass(frozen=True, slots=True)
class Transition:
    position: int
    """The log position of the event that recorded `after`."""
    before: Json
    action: Json
    after: Json
    outcome: Outcome
    reward: float = 0.0


@dataclass(frozen=True, slots=True)
class Episode:
    """An unbroken run of transitions: each one starts where the last one ended."""

    position: int
    """The log position of the event that recorded `start`."""
    start: Json
    transitions: tuple[Transition, ...]

    @property
    def won(self) -> bool:
        return bool(self.transitions) and self.transitions[-1].outcome == "won"

    @property
    def is_over(self) -> bool:
        return bool(self.transitions) and self.transitions[-1].outcome != "playing"

    @property
    def present(self) -> Json:
        """The latest observation."""
        return self.transitions[-1].after if self.transitions else self.start

    def as_json(self) -> dict[str, Json]:
        """Return it as sandboxed code takes it: a start, and `[action, after, outcome]` steps."""
        steps = [[t.action, t.after, t.outcome] for t in self.transitions]
        return {"start": self.start, "steps": steps}


@dataclass(frozen=True, slots=True)
class Evidence:
    actions: tuple[Json, ...]
    """Every action that the world offers, tried or not."""
    episodes: tuple[Episode, ...]
    leniency: Leniency = field(default_factory=Leniency)
    logged: bool = False
    """Whether any of it came from a file, and not from the agent's own play."""
    of_tools: bool = False
    """Whether it is of tool calls, in the form that the package `tools` gives."""
    outdated: frozenset[int] = frozenset()
    """Positions of calls made before their tool changed. They supply records, and test no rule."""

    def transitions(self) -> Iterator[Transition]:
        for episode in self.episodes:
            yield from episode.transitions
