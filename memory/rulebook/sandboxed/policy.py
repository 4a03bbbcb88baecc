"""The built-in policy: plan a win, else test a guess at the goal, else explore; see `planner`.

The module's functions take and return JSON. A decision depends only on the history, on the
executables loaded and on the calls since `begin`, and leaves no trace beyond its episode.

A frozen episode does not use the history at all, so that what it achieves is memory's doing.
"""

import gc
from collections.abc import Callable, Sequence
from typing import Any

from .controller import Controller
from .counters import find_counters
from .experience import Experience
from .model import WorldModel
from .options import Options
from .places import Overlay
from .planner import Planner
from .plugins import INSTALLED, CurrentEpisode, Player, PolicyPlugin
from .restarts import Restarts


class LoadedExecutable:
    """An executable, and the history folded through it on demand."""

    def __init__(self, source: str | None) -> None:
        self.source = source
        self._past: Experience | None = None
        self._folded = 0

    def experience(self, history: list[Any], counters: Overlay, *, learning: bool) -> Experience:
        if self._past is None or self._past.model.counters != counters:
            self._past, self._folded = Experience(WorldModel(self.source, counters)), 0
        if not learning:
            return Experience(self._past.model)
        for episode in history[self._folded :]:
            state = self._past.start(episode["start"])
            for step in episode["steps"]:
                state, _ = self._past.record(state, *step)
        self._folded = len(history)
        return self._past.copy()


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
        self._episode = CurrentEpisode(observation, list(actions), seed, learning)
        self._player = None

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
        return self._planner(model)

    def _planner(self, model: WorldModel) -> Planner:
        episode = self._episode
        history = self._history if episode.learning else []
        opening = model.start(episode.start)
        options = Options.at(model, episode.actions, episode.start, self.plugins)
        restarts = Restarts(model, episode, options, history)
        counters = find_counters(model, opening, options.without(restarts.predicted))
        experience = self._executable.experience(history, counters, learning=episode.learning)
        has_won = any(step[2] == "won" for past in history for step in past["steps"][-1:])
        return Planner(experience, episode, self.plugins, restarts, has_won=has_won)


_POLICY = Policy()
load = _POLICY.load
remember = _POLICY.remember
begin = _POLICY.begin
decide = _POLICY.decide
predict = _POLICY.predict
observe = _POLICY.observe
