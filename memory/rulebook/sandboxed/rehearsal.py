"""Tries a team's ideas in the executable, where they cost no action.

The team's policy imports these functions. A worker calls those whose arguments are JSON.
"""

import copy
import json
from typing import Any

from . import executable, plans
from .model import NO_STATE
from .tracking import Tracker

_SCENE = 600


def forecast(tracker: Tracker, offered: list[Any], actions: list[Any]) -> dict[str, Any]:
    return plans.forecast(tracker.model, tracker.state, offered, actions)


def follow(tracker: Tracker, offered: list[Any], strategy: str) -> dict[str, Any]:
    """Run a strategy's `plan(state)` beside the executable, and forecast what it returns."""
    if (source := tracker.source) is None or tracker.state is NO_STATE:
        return plans.refused("There is no executable that can read this state.")
    state = copy.deepcopy(tracker.state)

    def run() -> Any:
        names = dict(vars(executable.load(source)))
        exec(compile(strategy, "strategy.py", "exec"), names)
        return names["plan"](state)

    return plans.checked(tracker.model, tracker.state, offered, run)


def scene(source: str | None, observation: Any) -> str:
    """Return the `repr` of the executable's `parse(observation)`, or "" if that fails."""
    try:
        text = repr(executable.load(source or "").parse(copy.deepcopy(observation)))
    except Exception:  # noqa: BLE001
        return ""
    return text if len(text) <= _SCENE else f"{text[:_SCENE]}…"


def misread(source: str, observations: list[Any]) -> list[int]:
    """The indices of the observations that the observer cannot parse and then draw again."""

    def survives(observation: Any) -> bool:
        try:
            module = executable.load(source)
            drawn = module.draw(module.parse(copy.deepcopy(observation)))
            return bool(json.loads(json.dumps(drawn)) == observation)
        except Exception:  # noqa: BLE001
            return False

    return [index for index, seen in enumerate(observations) if not survives(seen)]


def rehearse(source: str | None, episode: dict[str, Any], idea: str | list[Any]) -> dict[str, Any]:
    """Forecast a strategy's code, or a list of actions, from where an episode stands."""
    tracker = Tracker(source, episode["start"], episode["steps"])
    if isinstance(idea, str):
        return follow(tracker, episode["offered"], idea)
    return forecast(tracker, episode["offered"], idea)
