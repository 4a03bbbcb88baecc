"""A feedback controller: it looks a few steps ahead, takes one action, and looks again.

It replaces the planner for an executable that predicts only roughly, and says so by defining:

    control_worth(state) -> number      the reward to be expected from this state
    control_horizon(state) -> steps     how far ahead to look; 0 if nothing is known to matter

If it defines `actions(state)` and that names any, only those are tried.
"""

import random
from typing import Any

from .model import LOST, WorldModel
from .plugins import CurrentEpisode

BEAM = 30
"""How many states are kept at each step ahead."""
FARTHEST = 20
EXPLORATION_RATE = 0.08
"""While learning, the share of actions that are random."""


class Controller:
    """A `Player` that runs a beam search before every action."""

    def __init__(self, model: WorldModel, episode: CurrentEpisode) -> None:
        self._model, self._episode = model, episode
        self._state = model.start(episode.start)
        for step in episode.steps:
            self.observe(*step)

    def decide(self, budget: int) -> dict[str, Any]:
        episode = self._episode
        chance = random.Random(f"{episode.seed}:{len(episode.steps)}")
        actions = chance.sample(episode.actions, len(episode.actions))
        horizon = min(self._model.horizon(self._state), FARTHEST)
        if horizon < 1:
            mode, reason, plan = "random", "No action is known to matter.", actions[:1]
        elif episode.learning and chance.random() < EXPLORATION_RATE:
            mode, reason, plan = "explore", "A random action, for evidence.", actions[:1]
        else:
            worth, plan = self._best(actions, horizon)
            mode, reason = "control", f"The best reward in sight is {worth:+.2f}."
        return {
            "action": plan[0],
            "mode": mode,
            "reason": reason,
            "plan": plan[1:budget],
            "prediction": self.predict(plan[0]),
        }

    def predict(self, action: Any) -> dict[str, Any]:
        return self._model.predict(self._state, action)[1]

    def observe(self, action: Any, observation: Any, outcome: str) -> bool:
        state, _ = self._model.step(self._state, action)
        self._state = self._model.follow(state, observation, missed=True)
        return True

    def _best(self, actions: list[Any], horizon: int) -> tuple[float, list[Any]]:
        """Of plans that lead to one state, or are worth the same, the first is kept."""
        model = self._model
        beam: list[tuple[float, list[Any], Any]] = [(0.0, [], self._state)]
        for _ in range(horizon):
            reached = {}
            for _, plan, state in beam:
                named = model.actions(state)
                for action in [a for a in actions if a in named] or actions:
                    after, _ = model.step(state, action)
                    if after is not LOST and (outline := model.outline(after)) not in reached:
                        reached[outline] = model.worth(after), [*plan, action], after
            beam = sorted(reached.values(), key=lambda entry: -entry[0])[:BEAM]
        return beam[0][:2] if beam else (0.0, actions[:1])
