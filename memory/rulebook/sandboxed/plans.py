"""Plans that a model's code makes: an executable's own `plan(state)`, or a team's strategy.

Such code claims nothing about the world. What it returns is only taken after a simulation.
"""

import json
import traceback
from collections.abc import Callable
from typing import Any

from .arguments import is_offered
from .metering import ExhaustedError, metered
from .model import NO_STATE, WorldModel

LONGEST_PLAN = 1_000
PLAN_LINES = 10_000_000
_MODEL_FILES = "executable.py", "strategy.py"
_FRAMES_SHOWN = 3
_RAN, _RAISED = "It ran", "It raised"


def forecast(
    model: WorldModel, state: Any, offered: list[Any], actions: list[Any]
) -> dict[str, Any]:
    """The simulator's forecast for some actions, and any objection that it has to them."""
    if illegal := [action for action in actions if not is_offered(action, offered)]:
        return refused(f"The world does not offer the action {json.dumps(illegal[0])[:80]}.")
    if not actions:
        return refused("It returns no action.")
    held, met, idle = set(model.guesses(state)), set(), 0
    for taken, action in enumerate(actions[:LONGEST_PLAN], 1):
        after, outcome = model.step(state, action)
        if after is NO_STATE:
            unknown = f"No prediction from action {taken} on."
            return {"actions": actions[:LONGEST_PLAN], "forecast": unknown}
        if outcome in ("won", "lost"):
            told = {"actions": actions[:taken], "forecast": f"It is {outcome} at action {taken}."}
            objection = f"The executable predicts a loss at action {taken}." * (outcome == "lost")
            return told | {"wins": outcome == "won", "objection": objection}
        idle += model.outline(after) == model.outline(state)
        met.update(model.guesses(state := after))
    guesses = f" It meets {', '.join(sorted(met - held))}." if met - held else ""
    told = {"forecast": f"Play goes on. Actions that change nothing: {idle}.{guesses}"}
    return told | {"actions": actions[:LONGEST_PLAN]}


def checked(
    model: WorldModel, state: Any, offered: list[Any], plan: Callable[[], Any]
) -> dict[str, Any]:
    """Run a planner, and forecast what it returns."""
    try:
        actions = json.loads(json.dumps(metered(lambda: _listed(plan()), PLAN_LINES)[0]))
    except ExhaustedError as error:
        return refused(f"{_RAN} {PLAN_LINES:,} lines without returning{_where(error)}.")
    except Exception as error:  # noqa: BLE001 - whatever it raises is the planner's fault.
        return refused(f"{_RAISED} {type(error).__name__}{_where(error)}: {error}"[:300])
    return forecast(model, state, offered, actions)


def refused(objection: str) -> dict[str, Any]:
    return {"actions": [], "objection": objection}


def is_fault(objection: str) -> bool:
    """Whether the planner's code failed, rather than that its plan is of no use."""
    return objection.startswith((_RAN, _RAISED))


def _listed(plan: Any) -> list[Any]:
    if isinstance(plan, str | dict):
        raise TypeError(f"a plan is a list of actions, not a {type(plan).__name__}")
    return list(plan or ())


def _where(error: BaseException) -> str:
    """The last lines of a model's code in an error's traceback, the innermost first."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f"line {f.lineno} in {f.name}" for f in frames if f.filename in _MODEL_FILES]
    return f" at {', called from '.join(lines[::-1][:_FRAMES_SHOWN])}" if lines else ""
