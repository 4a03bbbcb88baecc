"""What an untried step is expected to do, by all the forecasts and statistics together."""

import functools
from typing import NamedTuple

from ..classes import StepClass
from ..forecasts.accuracy import Accuracy
from ..forecasts.rewrites import Patch
from ..graph import Place
from ..knowledge import Knowledge
from ..pixels import Screen
from ..scenes import Move

TRUSTED = 0.3
"""The most doubt with which a forecast is planned through."""
UNLIKELY = 0.2
"""A step with less chance of doing anything is not believed to follow its forecast."""
PLAUSIBLE = 0.5
"""The most doubt with which a stamp is even a guess."""


class Expectation(NamedTuple):
    place: Place
    move: Move
    step_class: StepClass
    target: Place | None
    """The best guess at where it leads, if there is one."""
    trusted: bool
    doubt: float
    discovery: float
    """The chance of a scene never visited, other than a trusted target."""


class _Guess(NamedTuple):
    target: Place | None
    doubt: float = 1.0
    discovery: float = 1.0


class Forecaster:
    """Serves one search, during which nothing is learned."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._level = knowledge, knowledge.level
        self.effect = functools.cache(knowledge.statistics.effect.chance)
        self._discovery = functools.cache(knowledge.statistics.discovery.chance)

    def expectation(self, place: Place, move: Move, step_class: StepClass) -> Expectation:
        if move.name in self._knowledge.reversals.undos:
            return Expectation(
                place, move, StepClass.of_key(place, move, None), place, True, 0.0, 0.0
            )
        clear = self._clearance(place, move, step_class)
        target, doubt, discovery = self._guess(place, move)
        believed = target is place or self.effect(step_class) * clear >= UNLIKELY
        if target and doubt <= TRUSTED and believed:
            return Expectation(place, move, step_class, target, True, doubt, discovery)
        discovery = self._discovery(step_class) * clear
        if target and target.visited and target is not place:
            discovery *= doubt
        if move.is_click:
            second_chance = self._knowledge.statistics.second_chance(step_class, place)
            discovery = max(discovery, second_chance * clear**0.5)
        return Expectation(place, move, step_class, target, False, doubt, discovery)

    def _clearance(self, place: Place, move: Move, step_class: StepClass) -> float:
        """The chance that no obstacle stops it."""
        if not self._level.is_obstructed(place, move, step_class):
            return 1.0
        chance = self._knowledge.statistics.despite_obstacle(step_class)
        return max(chance, UNLIKELY) if self._level.obstacles[move].refuted else chance

    def _guess(self, place: Place, move: Move) -> _Guess:
        """By the first source that is trusted, from the most specific, or else by a surer one."""
        precedents, stamps = self._level.precedents, self._level.stamps.get(move)
        precedent = precedents.exact(place, move)
        if precedent and precedent[1].doubt <= TRUSTED:
            return self._drawn(*precedent)
        rewritten = self._rewritten(place, move)
        if rewritten.doubt <= TRUSTED:
            return rewritten
        if stamps and stamps.record.doubt < min(rewritten.doubt, PLAUSIBLE):  # noqa: SIM102
            if screen := stamps.forecast(place):
                return self._drawn(screen, stamps.record)
        precedent = precedent or precedents.shifted(place, move)
        if precedent and precedent[1].doubt < rewritten.doubt:
            return self._drawn(*precedent)
        return rewritten

    def _drawn(self, screen: Screen, record: Accuracy) -> _Guess:
        return _Guess(self._level.graph.place(screen), record.doubt, record.discovery)

    def _rewritten(self, place: Place, move: Move) -> _Guess:
        forecast = self._knowledge.rewrites.forecast(place, move)
        if move.is_click and not forecast.patches:
            return _Guess(None)  # A click may do nothing nearby, and yet something elsewhere.
        if not forecast.complete:
            return _Guess(self._patched(place, forecast.patches) if forecast.patches else None)
        return _Guess(self._patched(place, forecast.patches), forecast.doubt, forecast.discovery)

    def _patched(self, place: Place, patches: tuple[Patch, ...]) -> Place:
        if not patches:
            return place
        if patches not in place.notes:
            place.notes[patches] = self._level.graph.place(place.screen.pasted(patches))
        after: Place = place.notes[patches]
        return after
