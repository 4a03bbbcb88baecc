"""The built-in policy: plan a win, else test a guess at the goal, else explore.

The module's functions take and return JSON. A decision depends only on the history, on the
executables loaded and on the calls since `begin`, and leaves no trace beyond its episode.

A frozen episode does not use the history at all, so that what it achieves is memory's doing.
"""

import gc
import random
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from . import plans
from .arguments import concrete, is_offered, ranges
from .controller import Controller
from .experience import Experience
from .exploration import find_experiment
from .model import LOST, WorldModel
from .outlines import freeze
from .plugins import INSTALLED, CurrentEpisode, Player, PolicyPlugin
from .search import SearchResult, find_goal, unwind

STEPS_PER_PAUSE = 2_000
"""A search that fails is not repeated for one action per this many of its steps."""
FIRST_REST = 10
"""Actions to wait after finding no experiment. It doubles each time."""
THOROUGH_SEARCHES = 2
"""In a frozen episode. If plans keep failing, it is not worth making them short."""
STUCK_AFTER = 30
"""Actions with no plan and no surprise, before it says that it is stuck. It doubles each time."""


@dataclass
class Intention:
    mode: str
    reason: str
    plan: list[Any]


class LoadedExecutable:
    """An executable, and the history folded through it on demand."""

    def __init__(self, source: str | None) -> None:
        self.source = source
        self._past: Experience | None = None
        self._folded = 0

    def experience(self, history: list[Any], *, learning: bool) -> Experience:
        self._past = self._past or Experience(WorldModel(self.source))
        if not learning:
            return Experience(self._past.model)
        for episode in history[self._folded :]:
            state = self._past.start(episode["start"])
            for step in episode["steps"]:
                state, _ = self._past.record(state, *step)
        self._folded = len(history)
        return self._past.copy()


class Planner:
    """The built-in `Player`, which searches the executable for a win or an experiment."""

    def __init__(
        self,
        experience: Experience,
        episode: CurrentEpisode,
        plugins: Sequence[PolicyPlugin],
        *,
        has_won: bool = False,
    ) -> None:
        """Once it `has_won`, the goal is known, so a search that fails leaves it stuck at once."""
        self._experience, self._episode, self._plugins = experience, episode, plugins
        self._state = experience.start(episode.start)
        self._intention: Intention | None = None
        self._no_goal_in_reach = False
        """A search found no goal, and nothing unforeseen has happened since."""
        self._searches = 0
        self._failures = 0
        self._search_from = 0
        self._explore_from = 0
        self._rest = FIRST_REST
        self._failure: dict[str, Any] | None = None
        """What the latest search found, if that was no plan."""
        self._experiments: set[Hashable] = set()
        """Those of the executable's own that have been made."""
        self._patience = 0 if has_won else STUCK_AFTER
        self._dull = 0
        """How many actions in a row it has foreseen, since it last said that it was stuck."""
        for step in episode.steps:
            self.observe(*step)
        self._dull = 0

    def decide(self, budget: int) -> dict[str, Any]:
        if self._intention is None or len(self._intention.plan) > budget:
            self._intention = self._choose_plan(max(budget, 1))
        action, *rest = self._intention.plan
        return {
            "action": action,
            "mode": self._intention.mode,
            "reason": self._intention.reason,
            "plan": rest,
            "prediction": self.predict(action),
            "stuck": self._stuck(),
        }

    def _stuck(self) -> dict[str, Any] | None:
        if self._failure is None or self._dull < self._patience:
            return None
        self._dull, self._patience = 0, max(2 * self._patience, STUCK_AFTER)
        return self._failure

    def predict(self, action: Any) -> dict[str, Any]:
        return self._experience.model.predict(self._state, action)[1]

    def observe(self, action: Any, observation: Any, outcome: str) -> bool:
        self._state, foreseen = self._experience.record(self._state, action, observation, outcome)
        self._no_goal_in_reach &= foreseen
        self._dull = self._dull + 1 if foreseen else 0
        if self._intention:
            intended, *rest = self._intention.plan
            self._intention.plan = rest
            if not (rest and foreseen and intended == action):
                self._intention = None
        return True

    def _choose_plan(self, budget: int) -> Intention:
        episode = self._episode
        chance = random.Random(f"{episode.seed}:{len(episode.steps)}")
        options = self._options()
        actions = chance.sample(options, len(options))
        if self._state is LOST:
            return self._act_without_model(actions)
        return (
            self._plan_to_goal(options, budget)
            or self._explore(actions, budget)
            or Intention("random", "No win and nothing untried is within reach.", actions[:1])
        )

    def _options(self) -> list[Any]:
        """Where the world leaves arguments open, the executable has the first say in them."""
        offered, steps = self._episode.actions, self._episode.steps
        if not any(map(ranges, offered)):
            return offered
        named = [a for a in self._experience.model.actions(self._state) if is_offered(a, offered)]
        seen = steps[-1][1] if steps else self._episode.start
        return named or concrete(offered, seen, self._plugins)

    def _plan_to_goal(self, actions: list[Any], budget: int) -> Intention | None:
        now = len(self._episode.steps)
        if self._no_goal_in_reach or now < self._search_from:
            return None
        own, self._failure = self._own_plan(budget), None
        if own.get("wins"):
            return Intention(
                "plan", "The executable's own plan wins in simulation.", own["actions"]
            )
        if own["actions"]:
            return Intention("try", "The executable's plan is an experiment.", own["actions"])
        found = find_goal(
            self._experience,
            self._state,
            actions,
            budget,
            thorough=not self._episode.learning and self._searches < THOROUGH_SEARCHES,
        )
        self._searches += 1
        if not found.plan:
            self._no_goal_in_reach = found.complete
            self._search_from = now + (found.steps // STEPS_PER_PAUSE << self._failures // 2)
            self._failures += 1
            self._failure = self._describe(found, own["objection"])
            return None
        if found.guess:
            return Intention("guess", f"Testing a guess at the goal: {found.guess}.", found.plan)
        return Intention("plan", "The rulebook predicts that this plan wins.", found.plan)

    def _own_plan(self, budget: int) -> dict[str, Any]:
        """Return the forecast of the executable's plan. It has no actions if they are of no use."""
        model, state = self._experience.model, self._state
        if (planner := model.planner(state)) is None:
            return plans.refused("It has none.")
        own = plans.checked(model, state, self._episode.actions, planner)
        if own.get("objection"):
            return plans.refused(own["objection"])
        if len(own["actions"]) > budget:
            return plans.refused(f"Its {len(own['actions'])} actions are over the {budget} left.")
        if not own.get("wins"):
            if (experiment := freeze(own["actions"])) in self._experiments:
                return plans.refused("It does not win, and has been tried.")
            self._experiments.add(experiment)
        return own

    def _describe(self, found: SearchResult, objection: str) -> dict[str, Any]:
        end = "and found no others" if found.complete else "before its budget ran out"
        searched = f"The search reached {found.states:,} states {end}. None wins or tests a guess."
        best = found.best and {
            "actions": unwind(found.best[1]),
            "observation": self._experience.model.render(found.best[0]),
        }
        return {"searched": f"{searched} The executable's `plan`: {objection}", "best": best}

    def _explore(self, actions: list[Any], budget: int) -> Intention | None:
        now = len(self._episode.steps)
        if now < self._explore_from:
            return None
        found = find_experiment(self._experience, self._state, actions, budget)
        if found is None:
            self._explore_from = now + self._rest
            self._rest *= 2
            return None
        reason = f"No win is in sight, so try action {found.plan[-1]} {found.description}."
        return Intention("explore", reason, found.plan)

    def _act_without_model(self, actions: list[Any]) -> Intention:
        """Act with no model of the present state."""
        episode = self._episode
        if episode.learning:
            seen = [episode.start, *(observation for _, observation, _ in episode.steps)]
            taken = [action for action, _, _ in episode.steps]
            tried = {freeze(a) for a, at in zip(taken, seen, strict=False) if at == seen[-1]}
            for action in actions:
                if freeze(action) not in tried:
                    return Intention("explore", f"Action {action} is untried here.", [action])
        return Intention("random", "The rulebook says nothing about this.", actions[:1])


class Policy:
    def __init__(self, plugins: Sequence[Callable[[], PolicyPlugin]] = INSTALLED) -> None:
        self.plugins = [make() for make in plugins]
        self._executable = LoadedExecutable(None)
        self._history: list[Any] = []
        self._episode = CurrentEpisode(None, [], 0, learning=False)
        self._player: Player | None = None

    def load(self, source: str | None) -> None:
        """Use this executable from now on. None is an empty memory."""
        if source != self._executable.source:
            self._executable, self._player = LoadedExecutable(source), None

    def remember(self, episodes: list[Any]) -> None:
        """Add finished episodes, each `{"start": ..., "steps": [[action, seen, outcome], ...]}`."""
        self._history.extend(episodes)
        for plugin in self.plugins:
            plugin.remember(episodes)

    def begin(self, observation: Any, actions: list[Any], seed: int, learning: bool) -> None:
        """Start an episode, and discard the current one."""
        self._episode, self._player = (
            CurrentEpisode(observation, list(actions), seed, learning),
            None,
        )

    def decide(self, budget: int) -> dict[str, Any]:
        """Choose an action, with `budget` actions left in the episode."""
        self._player = self._player or self._choose_player()
        gc.disable()  # A search makes millions of objects and no cycles.
        try:
            return self._player.decide(budget)
        finally:
            gc.enable()

    def predict(self, action: Any) -> dict[str, Any] | None:
        """After a decision: what would follow another action than the one chosen."""
        return self._player.predict(action) if self._player else None

    def observe(self, action: Any, observation: Any, outcome: str) -> None:
        """Take in what really happened."""
        self._episode.steps.append((action, observation, outcome))
        if self._player and not self._player.observe(action, observation, outcome):
            self._player = None

    def _choose_player(self) -> Player:
        model, episode = WorldModel(self._executable.source), self._episode
        for plugin in self.plugins:
            if player := plugin.player(model, episode):
                return player
        if model.controls:
            return Controller(model, episode)
        experience = self._executable.experience(self._history, learning=episode.learning)
        has_won = any(step[2] == "won" for past in self._history for step in past["steps"][-1:])
        return Planner(experience, episode, self.plugins, has_won=has_won and episode.learning)


_POLICY = Policy()
load = _POLICY.load
remember = _POLICY.remember
begin = _POLICY.begin
decide = _POLICY.decide
predict = _POLICY.predict
observe = _POLICY.observe
