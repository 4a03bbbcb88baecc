"""MiniGrid's worlds, shown whole in place of their partial view and mission text."""

from typing import Any

import gymnasium

from minutebook.daemon.environments.gym import GymEnvironment
from minutebook.events.encoding import Json
from minutebook.events.extras import require


class MiniGridEnvironment(GymEnvironment):
    @property
    def horizon(self) -> int | None:
        limits = super().horizon, self._env.get_wrapper_attr("max_steps")
        return min((int(limit) for limit in limits if limit), default=None)

    def _view(self, observation: Any) -> Json:
        """Return the rows of `[type, colour, state]` tiles, and the tile that the agent carries.

        The agent covers the tile that it stands on, and its state is its direction.
        """
        from minigrid.core.constants import OBJECT_TO_IDX

        world: Any = self._env.unwrapped
        rows = world.grid.encode().transpose(1, 0, 2).tolist()
        column, row = world.agent_pos
        rows[row][column] = [OBJECT_TO_IDX["agent"], 0, int(world.agent_dir)]
        carried = world.carrying.encode() if world.carrying else (OBJECT_TO_IDX["empty"], 0, 0)
        return {"grid": rows, "carrying": [int(code) for code in carried]}


def register() -> None:
    require("minigrid", extra="games", purpose="MiniGrid")
    import minigrid  # noqa: F401  Importing it registers its environments.


def adapt(name: str, env: gymnasium.Env[Any, Any]) -> MiniGridEnvironment | None:
    """The class is compared by name, since importing MiniGrid is slow."""
    is_minigrid = any(base.__name__ == "MiniGridEnv" for base in type(env.unwrapped).__mro__)
    return MiniGridEnvironment(name, env) if is_minigrid else None
