"""Gymnasium environments with discrete actions and integer, grid or nested observations."""

import contextlib
import io
import math
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from minutebook.daemon.environments.base import Environment, Step, blaming
from minutebook.daemon.environments.endings import Endings
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

_MOST_ACTIONS = 4096


class GymEnvironment(Environment):
    def __init__(self, name: str, env: gymnasium.Env[Any, Any]) -> None:
        self._name = name
        self._env = env
        self._endings = Endings()
        self._minigrid = _is_minigrid(env.unwrapped)
        self._choices = _choices(name, env.action_space)
        if not self._minigrid and not _is_exact(env.observation_space):
            raise MinutebookError(
                f"{name} has observations that are not whole numbers or text. "
                "Choose an environment with integer observations, or wrap this one to round them."
            )

    @property
    def actions(self) -> tuple[Json, ...]:
        return tuple(self._choices)

    @property
    def horizon(self) -> int | None:
        limits = [self._env.spec.max_episode_steps if self._env.spec else None]
        if self._minigrid:
            limits.append(self._env.get_wrapper_attr("max_steps"))
        return min((int(limit) for limit in limits if limit), default=None)

    def reset(self, seed: int) -> Json:
        with _guarded(f"{self._name} failed to reset"):
            observation, _ = self._env.reset(seed=seed)
            return self._view(observation)

    def step(self, action: Json) -> Step:
        with _guarded(f"{self._name} failed on action {action}"):
            observation, reward, terminated, truncated, info = self._env.step(self._choices[action])
            seen = self._view(observation)
            return self._endings.step(seen, float(reward), terminated, truncated, info)

    def close(self) -> None:
        self._env.close()

    def _view(self, observation: Any) -> Json:
        if not self._minigrid:
            return _plain(observation)
        from minutebook.daemon.environments.minigrid import full_view

        return full_view(self._env.unwrapped)


def open_gym(name: str) -> GymEnvironment:
    """Open `ID`, or `MODULE:ID` for an environment that the module registers on import."""
    module, _, env_id = name.rpartition(":")
    with _guarded(f"Cannot open {name}", "Check the module and the id."):
        if module and str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        if not module and env_id not in gymnasium.registry:
            import minigrid  # noqa: F401  Registers its environments.
        env = gymnasium.make(name, disable_env_checker=True)
    try:
        return GymEnvironment(name, env)
    except MinutebookError:
        env.close()
        raise


@contextlib.contextmanager
def _guarded(what: str, *advice: str) -> Iterator[None]:
    """Run an environment's code with its prints and warnings dropped, and its errors in a line."""
    with (
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        blaming(what, *advice),
    ):
        yield


def _choices(name: str, space: spaces.Space[Any]) -> dict[int, Any]:
    """Number the actions. Those of several parts go in order, with the last part fastest."""
    if isinstance(space, spaces.Discrete):
        return {n: n for n in range(int(space.start), int(space.start + space.n))}
    if isinstance(space, spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
        if math.prod(sizes) <= _MOST_ACTIONS:
            offsets = (np.reshape(parts, space.shape) for parts in np.ndindex(*sizes))
            return dict(enumerate(space.start + offset for offset in offsets))
    raise MinutebookError(
        f"{name} has {type(space).__name__} actions. Choose an environment with Discrete actions, "
        f"or at most {_MOST_ACTIONS:,} MultiDiscrete ones, or wrap this one."
    )


def _is_minigrid(world: object) -> bool:
    return any(base.__name__ == "MiniGridEnv" for base in type(world).__mro__)


def _is_exact(space: spaces.Space[Any]) -> bool:
    """Can a prediction in this space be right to the last digit?"""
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
