"""Worlds for testing the inducer. Importing this registers them: `gym:tests.worlds:Maze-v0`."""

import gymnasium

from tests.worlds.built import boxes, controls, items, machines, terrain  # noqa: F401
from tests.worlds.built.kit import WORLDS
from tests.worlds.strewn import oddments, puzzles, secrets  # noqa: F401

__all__ = ["WORLDS"]

gymnasium.register(
    "StillLake-v0",
    "gymnasium.envs.toy_text:FrozenLakeEnv",
    kwargs={"is_slippery": False},
    max_episode_steps=100,
)
