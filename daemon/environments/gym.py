"""Gymnasium environments with discrete actions and integer, grid or nested observations."""

import contextlib
import io
import math
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium import spaces

from minutebook.daemon.environments.base import Environment, Step, reporting_errors
from minutebook.daemon.environments.outcomes import OutcomeReader
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory import plugins

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

_MAX_ACTIONS = 4096


class GymEnvironment(Environment):
    def __init__(self, name: str, env: gymnasium.Env[Any, Any]) -> None:
        self._name = name
        self._env = env
        self._outcomes = OutcomeReader()
        self._choices = _choices(name, env.action_space)

    @property
    def actions(self) -> tuple[Json, ...]:
        return tuple(self._choices)

    @property
    def horizon(self) -> int | None:
        return self._env.spec.max_episode_steps if self._env.spec else None

    def reset(self, seed: int) -> Json:
        with _guarded(f"{self._name} failed to reset"):
            observation, _ = self._env.reset(seed=seed)
            return self._view(observation)

    def step(self, action: Json) -> Step:
        with _guarded(f"{self._name} failed on action {action}"):
            observation, reward, terminated, truncated, info = self._env.step(self._choices[action])
            seen = self._view(observation)
            return self._outcomes.step(seen, float(reward), terminated, truncated, info)

    def close(self) -> None:
        self._env.close()

    def _view(self, observation: Any) -> Json:
        return _plain(observation)


class GymAdapter(Protocol):
    """A plug-in in the group `minutebook.gym_adapters`, for one library of environments."""

    def register(self) -> None:
        """Add the library's ids to Gymnasium's registry. Called when an id is not found there."""
        ...

    def adapt(self, name: str, env: gymnasium.Env[Any, Any]) -> Environment | None:
        """Return our form of `env` if it is one of the library's, and otherwise None."""
        ...


def adapt(name: str, env: gymnasium.Env[Any, Any]) -> Environment:
    """Wrap a Gymnasium environment, by the first plug-in that knows it or else as it is."""
    for adapter in _adapters():
        if adapted := adapter.adapt(name, env):
            return adapted
    adapted = GymEnvironment(name, env)
    if not _is_exact(env.observation_space):
        raise MinutebookError(
            f"{name} has observations that are not whole numbers or text. "
            "Choose an environment with integer observations, or wrap this one to round them."
        )
    return adapted


def open_gym(name: str) -> Environment:
    """Open `ID`, or `MODULE:ID` for an environment that the module registers on import."""
    module, _, env_id = name.rpartition(":")
    advice = "Check the module and the id."
    if not (module or _adapters()):
        advice += f" If a plug-in provides it: {plugins.INSTALL}"
    with _guarded(f"Cannot open {name}", advice):
        if module and str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        if not module and env_id not in gymnasium.registry:
            for adapter in _adapters():
                adapter.register()
        env = gymnasium.make(name, disable_env_checker=True)
    try:
        return adapt(name, env)
    except MinutebookError:
        env.close()
        raise


def _adapters() -> list[GymAdapter]:
    return plugins.load_all("gym_adapters")


@contextlib.contextmanager
def _guarded(what: str, *advice: str) -> Iterator[None]:
    """Run an environment's code with its prints and warnings dropped, and its errors in a line."""
    with (
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        reporting_errors(what, *advice),
    ):
        yield


def _choices(name: str, space: spaces.Space[Any]) -> dict[int, Any]:
    """Number the actions. Those of several parts go in order, with the last part fastest."""
    if isinstance(space, spaces.Discrete):
        return {n: n for n in range(int(space.start), int(space.start + space.n))}
    if isinstance(space, spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
        if math.prod(sizes) <= _MAX_ACTIONS:
            offsets = (np.reshape(parts, space.shape) for parts in np.ndindex(*sizes))
            return dict(enumerate(space.start + offset for offset in offsets))
    raise MinutebookError(
        f"{name} has {type(space).__name__} actions. Choose an environment with Discrete actions, "
        f"or at most {_MAX_ACTIONS:,} MultiDiscrete ones, or wrap this one."
    )


def _is_exact(space: spaces.Space[Any]) -> bool:
    """Whether the space holds only integers and text, which can be predicted exactly."""
    if isinstance(space, spaces.Dict):
        return all(map(_is_exact, space.spaces.values()))
    if isinstance(space, spaces.Tuple):
        return all(map(_is_exact, space.spaces))
    if isinstance(space, spaces.Box):
        return not np.issubdtype(space.dtype, np.floating)
    return isinstance(
        space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Text
    )


def _plain(value: Any) -> Json:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value
