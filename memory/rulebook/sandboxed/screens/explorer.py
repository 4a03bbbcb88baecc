"""The policy for screens, where no executable is good enough to plan a win in.

It follows the rulebook's route through a level that has been won. Elsewhere it explores a graph of
states, drawn by the rulebook's guess at the goal.
"""

import json
import random
from collections.abc import Iterator, Sequence
from typing import Any

from ..arguments import is_pointer
from ..model import Model
from .graph import Chart
from .heuristics import Lead, leads
from .knowledge import Atlas, can_chart
from .options import Controls
from .pixels import Screen
from .scenes import Move, is_move
from .search import Leg, Search

THOROUGH_EVERY = 10
"""Searches. In between, one stops at a prospect that is nearly as good as the last."""
NEARLY = 0.7
HAUNTED = 5
"""After so many surprises, state is hidden. Then every other prospect that is MEAGRE is skipped."""
MEAGRE = 0.001
STROLL = 12


class Scouts:
    """Keeps the atlas from one episode to the next, so that it need not be folded again."""

    def __init__(self) -> None:
        self._atlas = Atlas()
        self._history: list[tuple[Any, Any]] = []
        self._scout: Scout | None = None

    def remember(self, episodes: list[Any]) -> None:
        pairs = ((episode["start"], episode["steps"]) for episode in episodes)
        self._history += [pair for pair in pairs if can_chart(*pair)]

    def scout(self, source: str | None, episode: Any) -> "Scout | None":
        """None in other worlds, for an executable to plan in, and for a frozen, empty memory."""
        usable = all(is_move(a) or (is_pointer(a) and len(a) == 3) for a in episode.actions)
        if not (usable and can_chart(episode.start, episode.steps)):
            return None
        model = Model(source)
        if not (model.lore(model.start(episode.start)) if source else episode.learning):
            return None
        if self._scout and self._scout.has_followed(episode):
            self._scout.consult(model)
            return self._scout
        history = self._history if episode.learning else []
        self._atlas = self._atlas.extended([*history, (episode.start, episode.steps)])
        self._scout = Scout(model, self._atlas, episode)
        return self._scout


class Scout:
    """Decides for the rest of one episode, with an atlas that is up to date with it."""

    def __init__(self, model: Model, atlas: Atlas, episode: Any) -> None:
        self._atlas, self._episode, self._followed = atlas, episode, len(episode.steps)
        keys = [Move(action) for action in episode.actions if type(action) is not dict]
        random.Random(episode.seed).shuffle(keys)
        pointers = (action["name"] for action in episode.actions if type(action) is dict)
        self._controls = Controls(tuple(keys), tuple(pointers))
        self._searches, self._enough = 0, 1.0
        self._legs: list[Leg] = []
        self._mode = self._reason = ""
        self.consult(model)

    def consult(self, model: Model) -> None:
        """Use this executable from now on. A journey goes on, unless there is a route to take."""
        self._model, self._state = model, model.start(self._episode.start)
        for action, observation, _ in self._episode.steps:
            self._track(action, observation)
        lore = model.lore(self._state) or {}
        self._goal = [_frozen(measure) for measure in lore.get("goal", ())]
        self._leads: tuple[Chart, list[Lead]] | None = None
        if (route := self._route(lore.get("routes", ()))) or self._mode == "plan":
            self._legs, self._mode = route, "plan"
            self._reason = "The rulebook has a route through this level."

    def has_followed(self, episode: Any) -> bool:
        return episode is self._episode and self._followed == len(episode.steps)

    def decide(self, budget: int) -> dict[str, Any]:
        if not self._legs:
            self._mode, self._reason, self._legs = self._explore()
        action, *rest = (move.action for move, _ in self._legs)
        return {
            "action": action,
            "mode": self._mode,
            "reason": self._reason,
            "plan": rest[: max(budget - 1, 0)],
            "prediction": self.predict(action),
        }

    def predict(self, action: Any) -> dict[str, Any]:
        return self._model.predict(self._state, action)[1]

    def can_follow(self, action: Any, observation: Any) -> bool:
        return can_chart(self._episode.start, [(action, observation)])

    def observe(self, action: Any, observation: Any, outcome: str) -> None:
        self._track(action, observation)
        self._followed += 1
        known = len(self._atlas.chart.visited)
        self._atlas.record(action, observation, outcome)
        found = self._mode == "random" and len(self._atlas.chart.visited) > known
        if found or (self._atlas.chart.overdue and self._mode != "plan"):
            self._legs = []
        if self._legs:
            (move, expected), *rest = self._legs
            arrived = expected is None or expected.screen == self._atlas.chart.here.screen
            self._legs = rest if arrived and move.action == action else []

    def _track(self, action: Any, observation: Any) -> None:
        predicted, _ = self._model.step(self._state, action)
        self._state = self._model.follow(predicted, observation, missed=True)

    def _route(self, routes: Sequence[Sequence[Any]]) -> list[Leg]:
        """What remains of the first route that this attempt has kept to, and that has not lost."""
        *earlier, (_, steps) = self._atlas.level.attempts
        taken = [move for move, _, _ in steps]
        lost = [[move for move, _, _ in s] for _, s in earlier if s and s[-1][2] == "lost"]
        names = {key.name for key in self._controls.keys} | set(self._controls.pointers)
        for route in ([Move.of(action) for action in route] for route in routes):
            begun = [moves == route[: len(moves)] for moves in (taken, *lost)]
            if begun[0] and not any(begun[1:]) and all(move.name in names for move in route):
                return [(move, None) for move in route[len(taken) :]]
        return []

    def _explore(self) -> tuple[str, str, list[Leg]]:
        chart, home = self._atlas.chart, self._atlas.habits.home
        home = home if home in self._controls.keys else None
        if chart.overdue and home:
            return "explore", "The gauge ran out, so start the level afresh.", [(home, None)]
        if self._leads is None or self._leads[0] is not chart:
            self._leads = chart, leads(self._goal, chart)
        thorough = self._searches % THOROUGH_EVERY == 0
        self._searches += 1
        search = Search(self._atlas, self._controls, self._leads[1])
        rate, legs, why = search.best(1.0 if thorough else self._enough)
        if thorough or rate < self._enough:
            self._enough = NEARLY * rate
        if legs and not (chart.surprises >= HAUNTED and rate < MEAGRE and self._searches % 2):
            return "explore", f"Try {json.dumps(legs[-1][0].action)}, {why}.", legs
        again = search.again()
        stroll = [(move, None) for move in self._stroll(avoid={home, *(m for m, _ in again[-1:])})]
        return (
            "random",
            "Little is left to try, so look for hidden state.",
            [*again, *stroll],
        )

    def _stroll(self, avoid: set[Move | None]) -> Iterator[Move]:
        """Moves at random, to show what is hidden or was overlooked. Some would only wipe it."""
        episode, screen = self._episode, Screen.of(self._episode.start)
        chance = random.Random(f"{episode.seed}:{len(episode.steps)}")
        keys = [key for key in self._controls.keys if key not in avoid]
        for _ in range(STROLL):
            x, y = chance.randrange(screen.width), chance.randrange(screen.height)
            aimed = [Move(name, x, y) for name in self._controls.pointers]
            yield chance.choice([*keys, *aimed] or self._controls.keys)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
