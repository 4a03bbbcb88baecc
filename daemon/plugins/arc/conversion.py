"""The toolkit's frames and actions in our terms. Live games and recordings share them."""

from collections.abc import Sequence
from typing import TypeVar

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Outcome

T = TypeVar("T")

ACTIONS = ("RESET", *(f"ACTION{number}" for number in range(1, 8)))
"""By the toolkit's id."""
RESET, CLICK = ACTIONS[0], ACTIONS[6]
SIDE = 64


def offered(available: Sequence[int]) -> tuple[Json, ...]:
    span = {"from": 0, "to": SIDE - 1}
    names = (ACTIONS[number] for number in sorted(set(available) - {0}))
    return *({"name": n, "x": span, "y": span} if n == CLICK else n for n in names), RESET


def observation(frame: Json, finished: int) -> Json:
    return {"frame": frame, "level": finished + 1}


def result(frames: Sequence[T], state: str, *, advanced: bool) -> tuple[T, Outcome]:
    """The frame in which an action's animation settles, and what that means for the level.

    A level's last action also draws the next level, which no rule could predict. That frame is
    left to open the next episode.
    """
    if state == "WIN":
        return frames[-1], "won"
    if advanced:
        return frames[-2:][0], "won"
    return frames[-1], "lost" if state == "GAME_OVER" else "playing"
