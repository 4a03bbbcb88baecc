"""Reads won or lost from Gymnasium's five values, which do not say which it is."""

import math
from collections.abc import Mapping
from typing import Any

from minutebook.daemon.environments.base import Step
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Outcome

_STEP_COST = -1.0


class OutcomeReader:
    """`info` decides where it can. Otherwise an ending is won if its reward is positive.

    Some worlds, such as CliffWalking, never pay and charge 1 for each step until the goal. There,
    an ending is won if it costs no more than a step.
    """

    def __init__(self) -> None:
        self._best_reward = -math.inf

    def step(
        self, seen: Json, reward: float, terminated: bool, truncated: bool, info: Mapping[str, Any]
    ) -> Step:
        success = info.get("is_success", info.get("won"))
        outcome: Outcome = "won" if success else "lost" if terminated else "playing"
        if success is None and terminated:
            reached_goal = reward > 0 or reward >= self._best_reward == _STEP_COST
            outcome = "won" if reached_goal else "lost"
        if reward > 0 or not terminated:
            self._best_reward = max(self._best_reward, reward)
        return Step(seen, reward, outcome, over=outcome != "playing" or bool(truncated))
