"""A user's own world, written in plain Python. The package's docstring gives the contract."""

import contextlib
import dataclasses
import inspect
import json
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from minutebook.daemon.environments.base import Environment, Step, reporting_errors
from minutebook.daemon.environments.outcomes import OutcomeReader
from minutebook.events import limits
from minutebook.events.encoding import Json
from minutebook.events.types.acting import WorldDeclared
from minutebook.memory.rulebook.evidence import is_action
from minutebook.projections.rulebook import declarations

HORIZON = 100
"""Actions in an episode, where the world does not say. Many real ones never end."""


class PythonEnvironment(Environment):
    def __init__(self, name: str, world: Any) -> None:
        self._name, self._world = name, world
        self._actions: tuple[Json, ...] = ()
        self._horizon = HORIZON
        self._outcomes = OutcomeReader()
        for method in ("reset", "step"):
            if not callable(getattr(world, method, None)):
                raise TypeError(f"what it returns has no `{method}` method")
        self._declared = declarations.checked(
            self._names("ignore"), self._get("tolerances", {}), self._names("needs_approval")
        )

    @property
    def actions(self) -> tuple[Json, ...]:
        return self._actions

    @property
    def horizon(self) -> int:
        return self._horizon

    @property
    def declared(self) -> WorldDeclared:
        return self._declared

    def reset(self, seed: int) -> Json:
        with self._calling("failed to reset"):
            reset = self._world.reset
            state = reset(seed=seed) if "seed" in inspect.signature(reset).parameters else reset()
            match state:
                case tuple((first, Mapping())):  # With Gymnasium's `info`.
                    state = first
            self._actions = tuple(map(_action, self._get("actions", ())))
            if not self._actions:
                raise ValueError("it has no `actions`")
            self._horizon = self._get("horizon", HORIZON)
            if not isinstance(self._horizon, int) or self._horizon < 1:
                raise ValueError(f"`horizon` is {self._horizon!r}, and not a count from 1 up")
            return _state(state)

    def step(self, action: Json) -> Step:
        with self._calling(f"failed on action {json.dumps(action)}"):
            return _step(self._world.step(_plain(action)), self._outcomes)

    def watch(self) -> tuple[Json, Step] | None:
        with self._calling("failed to watch"):
            match self._get("watch", None):
                case None:
                    return None
                case tuple((action, *result)) if result:
                    step = _step(tuple(result) if result[1:] else result[0], self._outcomes)
                    return _action(action), step
            raise TypeError("it must return (action, state), (action, state, outcome) or None")

    def close(self) -> None:
        with self._calling("failed to close"):
            self._get("close", None)

    def _get(self, name: str, default: Any) -> Any:
        """An attribute, or what the method of that name returns."""
        found = getattr(self._world, name, None)
        found = found() if callable(found) else found
        return default if found is None else found

    def _names(self, attribute: str) -> list[str]:
        found = self._get(attribute, ())
        return [found] if isinstance(found, str) else list(found)

    @contextlib.contextmanager
    def _calling(self, what: str) -> Iterator[None]:
        with contextlib.redirect_stdout(sys.stderr), reporting_errors(f"{self._name} {what}"):
            yield


def open_python(name: str) -> Environment:
    """Call `MODULE:FACTORY`. The module may be in the current folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    advice = "Check the module, and the function or class that makes the world."
    with contextlib.redirect_stdout(sys.stderr), reporting_errors(f"Cannot open {name}", advice):
        world = pkgutil.resolve_name(name)()
        if hasattr(world, "action_space") and not hasattr(world, "actions"):
            from minutebook.daemon.environments.gym import adapt  # Slow to import.

            return adapt(name, world)
        return PythonEnvironment(name, world)


def _step(result: Any, outcomes: OutcomeReader) -> Step:
    """Convert any of the forms that a world's `step` may return."""
    match result:
        case tuple((state, None)):
            return _step(state, outcomes)
        case tuple((state, "playing" | "won" | "lost" as outcome)):
            return Step(_state(state), float(outcome == "won"), outcome, outcome != "playing")
        case tuple((_, str(said))):
            raise ValueError(f"the outcome is {said[:40]!r}, and not playing, won or lost")
        case tuple((state, reward, ended)):
            return outcomes.step(_state(state), float(reward), ended, False, {})
        case tuple((state, reward, ended, Mapping() as info)):
            return outcomes.step(_state(state), float(reward), ended, False, info)
        case tuple((state, reward, ended, cut, Mapping() as info)):
            return outcomes.step(_state(state), float(reward), ended, cut, info)
        case tuple():
            raise TypeError("it must return state, (state, outcome) or (state, reward, done)")
    return Step(_state(result), 0.0, "playing", over=False)


def _state(value: Any) -> Json:
    if value is None:
        raise TypeError("it returned no state")
    state = _plain(value)
    limits.check_value(state, "the state")
    return state


def _action(value: Any) -> Json:
    if not is_action(action := _plain(value)):
        raise TypeError(f"{value!r:.60} is not a name, a number or an object with `name`")
    return action


def _plain(value: Any) -> Json:
    """A copy, so that a world may go on changing its state in place."""
    return json.loads(json.dumps(value, default=_simpler))


def _simpler(value: Any) -> Any:
    """Convert a value that `json.dumps` cannot encode."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, BaseModel | Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, set | frozenset):
        return sorted(value)
    return value.tolist() if hasattr(value, "tolist") else to_jsonable_python(value)
