"""Finds the actions that restart an episode: wherever they are taken, they lead to its opening."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from .arguments import ranges
from .model import NO_STATE, WorldModel
from .options import Options
from .outlines import freeze
from .plugins import CurrentEpisode

MIN_ORIGINS = 2
"""From how many states an action must lead to the opening. From one, it may be an undo."""
STATES_PROBED = 6


class Restarts:
    """The restart actions that the executable predicts, or that real steps have shown."""

    def __init__(
        self, model: WorldModel, episode: CurrentEpisode, options: Options, history: list[Any]
    ) -> None:
        self._candidates = [action for action in episode.actions if not ranges(action)]
        self._origins: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._refuted: set[Hashable] = set()
        self.predicted = _predicted(model, episode.start, options, self._candidates)
        for past in history:
            self._opening = self._seen = past["start"]
            for action, observation, _ in past["steps"]:
                self.observe(action, observation)
        self._opening = self._seen = episode.start

    def observe(self, action: Any, observation: Any) -> None:
        if self._seen != self._opening and (name := freeze(action)) not in self._refuted:
            if observation != self._opening:
                self._refuted.add(name)
            elif len(self._origins[name]) < MIN_ORIGINS:
                self._origins[name].add(freeze(self._seen))
        self._seen = observation

    def actions(self) -> list[Any]:
        return [a for a in self._candidates if a in self.predicted or self._is_shown(freeze(a))]

    def _is_shown(self, name: Hashable) -> bool:
        return name not in self._refuted and len(self._origins[name]) >= MIN_ORIGINS


def _predicted(model: WorldModel, start: Any, options: Options, candidates: list[Any]) -> list[Any]:
    """Try each candidate from the first few states that look unlike the opening and each other."""
    opening, states = freeze(start), [model.start(start)]
    looks = {opening}
    for state in states:  # It grows as it goes.
        for action in options(state):
            if len(states) > STATES_PROBED:
                break
            after, outcome = model.step(state, action)
            goes_on = outcome == "playing" and after is not NO_STATE
            if goes_on and (look := freeze(model.render(after))) not in looks:
                looks.add(look)
                states.append(after)

    def leads_back(state: Any, action: Any) -> bool:
        return freeze(model.render(model.step(state, action)[0])) == opening

    if len(origins := states[1:]) < MIN_ORIGINS:
        return []
    return [action for action in candidates if all(leads_back(s, action) for s in origins)]
