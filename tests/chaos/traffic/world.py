"""The corridor, at a walking pace. Each action that reaches it goes in the journal."""

import time
from functools import partial

import gymnasium

from tests.chaos.journal import Journal
from tests.support.corridor import HORIZON, Corridor

PLAYERS = SCOUT, PUPIL = "scout", "pupil"
"""One learns with the inducer and keeps acting. The other waits for a model's lessons."""

_STEP_SECONDS = 0.4


class Witnessed(Corridor):
    def __init__(self, agent):
        super().__init__(on_step=partial(time.sleep, _STEP_SECONDS))
        self._agent, self._journal = agent, Journal()

    def reset(self, *, seed=None, options=None):
        self._seed, self._steps = seed, 0
        return super().reset(seed=seed)

    def step(self, action):
        where = {"agent": self._agent, "seed": self._seed, "step": self._steps}
        self._journal.note("acted", **where, action=int(action))
        self._steps += 1
        return super().step(action)


def spec(agent):
    return f"gym:{__name__}:{agent}-v0"


for player in PLAYERS:
    gymnasium.register(f"{player}-v0", partial(Witnessed, player), max_episode_steps=HORIZON)
