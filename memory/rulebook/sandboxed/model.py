"""An executable as the policy uses it: nothing that it does raises, or changes a state in hand.

Besides the functions in `executable`, the policy uses these where they exist:

    plan(state) -> [action]                   a way to win, or an experiment; see `plans`
    guesses(state) -> [name]                  the goal guesses that the state satisfies
    actions(state) -> [action]                those worth trying, where arguments are left open
    search_outline(state) -> outline          see `outlines`; also a promise to mutate nothing
    search_experiments(state, action) -> [(context, delay, description)]
        what the step would try. It is an experiment if no earlier step had that context, and is
        put off as if it were `delay` actions further away.
    control_worth(state), control_horizon(state)    see `controller`
    search_aims(state) -> [name]              the guesses, and "won", that may be within reach
    search_distance(state, aim) -> number     about how many actions away an aim is, or None
    search_subgoals(state) -> [name]          the steps towards a win that the state has achieved
    search_risk(state, after) -> delay        for a step that may be hard to undo
    search_peril(state) -> bool               whether a step into this state may lose by chance.
        Only the next step is judged, as what chance does is known by the one after.
"""

import contextlib
import copy
import pickle
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

from . import executable
from .executable import UNKNOWN
from .metering import ExhaustedError, metered
from .outlines import Outline, freeze, outline
from .places import Overlay

Experiment = tuple[Hashable, int, str]
T = TypeVar("T")

NO_STATE: Any = object()
"""Stands for the state when the executable has raised, or there is no executable."""
_NO_OUTLINE: Outline = ("lost", frozenset())
_PARTS_PER_EFFORT, _LINES_PER_EFFORT, _BYTES_PER_PART = 130, 400, 64
_MAX_LINES, _MAX_METERED = 1_000_000, 8


class WorldModel:
    def __init__(self, source: str | None, counters: Overlay | None = None) -> None:
        """`counters` holds a fixed value for each counter of a state; see `counters`."""
        self.is_empty, self.counters = source is None, counters or Overlay()
        self._module = ModuleType("nothing")
        if source is not None:
            with contextlib.suppress(Exception):
                self._module = executable.load(source)
        self.has_outline = hasattr(self._module, "search_outline")
        self.controls = hasattr(self._module, "control_worth")

    def start(self, observation: Any) -> Any:
        return self._try(NO_STATE, lambda seen: self._module.init(seen), observation)

    def predict(self, state: Any, action: Any) -> tuple[Any, dict[str, Any]]:
        unknown = NO_STATE, {"observation": UNKNOWN, "outcome": "playing", "rules": []}
        return self._try(unknown, executable.predict, self._module, state, action)

    def follow(self, state: Any, observation: Any, *, missed: bool) -> Any:
        def follow(state: Any, observation: Any) -> Any:
            return executable.follow(self._module, state, observation, missed=missed)

        followed = self._try(NO_STATE, follow, state, observation)
        return self.start(observation) if followed is NO_STATE else followed

    def step(self, state: Any, action: Any) -> tuple[Any, str]:
        """Return the next state and its outcome. This is the inner loop of every search."""
        try:
            after = self._module.step(state if self.has_outline else _clone(state), action)
            return after, self._module.outcome(after)
        except Exception:  # noqa: BLE001
            return NO_STATE, "playing"

    def outline(self, state: Any) -> Outline:
        if state is NO_STATE:
            return _NO_OUTLINE
        try:
            return self._module.search_outline(state) if self.has_outline else outline(state)
        except Exception:  # noqa: BLE001
            return _NO_OUTLINE

    def situation(self, state: Any) -> Outline:
        """The outline of a state, apart from its counters."""
        if not self.counters or state is NO_STATE:
            return self.outline(state)
        try:
            return outline(self.counters.over(state))
        except Exception:  # noqa: BLE001
            return self.outline(state)

    def effort(self, state: Any, actions: Sequence[Any]) -> int:
        """Estimate the cost of a step from this state, as a multiple of a typical step's.

        It counts the lines that a few steps run, and the size of the state to copy and compare.
        """
        if self.has_outline:
            return 1
        lines = [self._lines(state, action) for action in actions[:_MAX_METERED]] or [0]
        parts = self._try(0, lambda: _parts(freeze(state)))
        return 2 + parts // _PARTS_PER_EFFORT + sum(lines) // len(lines) // _LINES_PER_EFFORT

    def planner(self, state: Any) -> Callable[[], Any] | None:
        """Return a call of the executable's own `plan` on a state, if it has one."""
        plan = getattr(self._module, "plan", None)
        return partial(plan, _clone(state)) if callable(plan) else None

    def render(self, state: Any) -> Any:
        return self._try(UNKNOWN, lambda state: self._module.render(state), state)

    def guesses(self, state: Any) -> list[str]:
        if not hasattr(self._module, "guesses"):
            return []
        return self._try([], lambda: sorted(map(str, self._module.guesses(state))))

    def actions(self, state: Any) -> list[Any]:
        if not hasattr(self._module, "actions"):
            return []
        return self._try([], lambda state: list(self._module.actions(state)), state)

    def call(self, function: str, state: Any) -> Any:
        """Call an optional function that a plug-in knows of. None if it is missing or fails."""
        if not hasattr(self._module, function):
            return None
        return self._try(None, getattr(self._module, function), state)

    def worth(self, state: Any) -> float:
        return self._try(0.0, lambda state: float(self._module.control_worth(state)), state)

    def horizon(self, state: Any) -> int:
        return self._try(1, lambda state: int(self._module.control_horizon(state)), state)

    def aims(self, state: Any) -> list[str]:
        if not hasattr(self._module, "search_aims"):
            return ["won"]
        return self._try([], self._module.search_aims, state)

    def distance(self, state: Any, aim: str) -> float | None:
        if not hasattr(self._module, "search_distance"):
            return None
        distance = self._try(None, self._module.search_distance, state, aim)
        return distance if isinstance(distance, int | float) else None

    def can_guide(self, state: Any, aim: str) -> bool:
        staged = aim == "won" and hasattr(self._module, "search_subgoals")
        return staged or self.distance(state, aim) is not None

    def subgoals(self, state: Any) -> int:
        """How many have been achieved."""
        if not hasattr(self._module, "search_subgoals"):
            return 0
        return self._try(0, lambda state: len(set(self._module.search_subgoals(state))), state)

    def experiments(self, state: Any, action: Any, after: Any) -> Sequence[Experiment]:
        if hasattr(self._module, "search_experiments"):
            return self._try((), self._module.search_experiments, state, action)
        sketch, details = self.situation(state)
        unknown = self._try(True, lambda: UNKNOWN in repr(self._module.render(after)))
        tried = freeze(action)
        return (
            ((sketch, details, tried), 0 if unknown else 30, "in a new state"),
            ((sketch, tried), 0 if unknown else 6, "in a new kind of state"),
        )

    def risk(self, state: Any, after: Any) -> int:
        if not hasattr(self._module, "search_risk"):
            return 0
        return self._try(0, self._module.search_risk, state, after)

    def is_dangerous(self, state: Any) -> bool:
        if not hasattr(self._module, "search_peril"):
            return False
        return self._try(False, self._module.search_peril, state)

    def _lines(self, state: Any, action: Any) -> int:
        """Count the lines that a step runs. A first, uncounted run warms the code's caches."""

        def consider() -> None:
            after, _ = self.step(state, action)
            self.guesses(after)
            self.subgoals(after)
            self.distance(after, "won")

        try:
            consider()
            return metered(consider, _MAX_LINES)[1]
        except ExhaustedError:
            return _MAX_LINES

    def _try(self, fallback: T, function: Callable[..., T], *arguments: Any) -> T:
        if id(NO_STATE) in map(id, arguments):
            return fallback
        try:
            return function(*(arguments if self.has_outline else map(_clone, arguments)))
        except Exception:  # noqa: BLE001
            return fallback


def _parts(frozen: Any) -> int:
    if isinstance(frozen, tuple | frozenset):
        return 1 + sum(map(_parts, frozen))
    return 1 + len(frozen) // _BYTES_PER_PART if isinstance(frozen, str | bytes) else 1


def _clone(value: Any) -> Any:
    if isinstance(value, ModuleType):
        return value
    try:
        return pickle.loads(pickle.dumps(value))  # Many times faster than `deepcopy`.
    except (pickle.PicklingError, AttributeError, TypeError):
        return copy.deepcopy(value)
