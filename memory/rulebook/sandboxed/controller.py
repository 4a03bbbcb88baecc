"""A feedback controller: it looks a few steps ahead, takes one action, and looks again.

It replaces the planner for an executable that predicts only roughly, and says so by defining:

    control_worth(state) -> number      the reward to be expected from this state
    control_horizon(state) -> steps     how far ahead to look; 0 if nothing is known to matter

If it defines `actions(state)` and that names any, only those are tried.

In a world with no chance in it, always taking the best plan can repeat one cycle for ever. So
where it sees what it has already seen in the episode, it takes any plan that is nearly the best.
It also does so while learning, for more varied evidence.
"""

import random
from typing import Any

from .model import NO_STATE, WorldModel
from .outlines import freeze
from .plugins import CurrentEpisode

BEAM = 30
"""How many states are kept at each step ahead."""
MAX_HORIZON = 20
EXPLORATION_RATE = 0.08
"""While learning, the share of actions that are random."""
SLACK = 0.05
"""When it varies its play, how much worse than the best a plan may be, as a share of the range."""


class Controller:
    """A `Player` that runs a beam search before every action."""

    def __init__(self, model: WorldModel, episode: CurrentEpisode) -> None:
        self._model, self._episode = model, episode
        self._state = model.start(episode.start)
        self._seen = {freeze(episode.start)}
        self._is_repeating = False
        for step in episode.steps:
            self.observe(*step)

    def decide(self, budget: int) -> dict[str, Any]:
        episode = self._episode
        rng = random.Random(f"{episode.seed}:{len(episode.steps)}")
        actions = rng.sample(episode.actions, len(episode.actions))
        horizon = min(self._model.horizon(self._state), MAX_HORIZON)
        if horizon < 1:
            mode, reason, plan = "random", "No action is known to matter.", actions[:1]
        elif episode.learning and rng.random() < EXPLORATION_RATE:
            mode, reason, plan = "explore", "A random action, for evidence.", actions[:1]
        else:
            plans = self._plans(actions, horizon)
            best, plan = plans[0]
            mode, reason = "control", f"The best reward in sight is {best:+.2f}."
            if episode.learning or self._is_repeating:
                least = best - SLACK * (best - plans[-1][0])
                worth, plan = rng.choice([entry for entry in plans if entry[0] >= least])
                if worth < best:
                    reason += f" For a change, it takes a plan worth {worth:+.2f}."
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
        self._is_repeating = (seen := freeze(observation)) in self._seen
        self._seen.add(seen)
        return True

    def _plans(self, actions: list[Any], horizon: int) -> list[tuple[float, list[Any]]]:
        """Plans and their worth, best first. Of those that lead to one state, the first is kept."""
        model = self._model
        beam: list[tuple[float, list[Any], Any]] = [(0.0, [], self._state)]
        for _ in range(horizon):
            reached = {}
            for _, plan, state in beam[:BEAM]:
                named = model.actions(state)
                for action in [a for a in actions if a in named] or actions:
                    after, _ = model.step(state, action)
                    if after is not NO_STATE and (outline := model.outline(after)) not in reached:
                        reached[outline] = model.worth(after), [*plan, action], after
            beam = sorted(reached.values(), key=lambda entry: -entry[0])
        return [entry[:2] for entry in beam] or [(0.0, actions[:1])]
