"""The policy for screens, where no executable is good enough to plan a win in.

It follows the rulebook's route through a level that has been won. Elsewhere it explores a graph of
states, drawn by the rulebook's guess at the goal. It reads both from the executable's

    search_lore(state) -> {"goal": [measure], "routes": [[action]]}
"""

import json
import random
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from .knowledge import Knowledge, is_learnable
from .pixels import Screen, is_screen, spots
from .planning.options import Options
from .planning.probes import probe
from .planning.scheduler import Scheduler
from .planning.search import Leg
from .scenes import Move, is_move

if TYPE_CHECKING:
    from minutebook.memory.rulebook.sandboxed.model import WorldModel

HIDDEN_STATE = 5
"""After so many edges have led elsewhere, some state is taken to be hidden."""
LOW_RATE = 0.004
"""With hidden state, a candidate below this rate is replaced by a probe half of the time."""
FOLLOW_UP = 60
"""For this many actions after a probe finds a new scene, moves that undo it are avoided."""


class ScreensPolicy:
    """The `PolicyPlugin`. It keeps its knowledge between episodes, to fold the history once."""

    def __init__(self) -> None:
        self._knowledge = Knowledge()
        self._history: list[tuple[Any, Any]] = []
        self._explorer: Explorer | None = None

    def remember(self, episodes: list[Any]) -> None:
        pairs = ((episode["start"], episode["steps"]) for episode in episodes)
        self._history += [pair for pair in pairs if is_learnable(*pair)]

    def player(self, model: "WorldModel", episode: Any) -> "Explorer | None":
        """Return an explorer, or None to leave the episode to the built-in planner.

        It declines worlds that are not screens, executables without `search_lore`, and frozen runs
        with an empty memory.
        """
        usable = all(is_move(a) or _is_pointer(a) for a in episode.actions)
        if not (usable and is_learnable(episode.start, episode.steps)):
            return None
        has_routes = model.call("search_lore", model.start(episode.start))
        if not (episode.learning if model.is_empty else has_routes):
            return None
        if self._explorer and self._explorer.has_followed(episode):
            self._explorer.use_model(model)
            return self._explorer
        history = self._history if episode.learning else []
        self._knowledge = self._knowledge.extended([*history, (episode.start, episode.steps)])
        self._explorer = Explorer(model, self._knowledge, episode)
        return self._explorer

    def arguments(self, names: Collection[str], observation: Any) -> list[dict[str, int]] | None:
        """On a screen, a pointer is aimed at each thing in sight."""
        if set(names) != {"x", "y"} or not is_screen(observation):
            return None
        screen = Screen.of(observation)
        return [{"x": spot % screen.width, "y": spot // screen.width} for spot in spots(screen)]


class Explorer:
    """Decides for the rest of one episode, with knowledge that is up to date with it."""

    def __init__(self, model: "WorldModel", knowledge: Knowledge, episode: Any) -> None:
        self._knowledge, self._episode, self._followed = knowledge, episode, len(episode.steps)
        keys = [Move(action) for action in episode.actions if type(action) is not dict]
        random.Random(episode.seed).shuffle(keys)
        pointers = (action["name"] for action in episode.actions if type(action) is dict)
        self._options = Options(tuple(keys), tuple(pointers))
        self._scheduler: Scheduler | None = None
        self._legs: list[Leg] = []
        self._mode = self._reason = ""
        self._resets: frozenset[Move] = frozenset()
        self._follow_up_until = 0
        self.use_model(model)

    def use_model(self, model: "WorldModel") -> None:
        """Use this executable from now on. A journey goes on, unless there is a route to take."""
        self._model, self._state = model, model.start(self._episode.start)
        for action, observation, _ in self._episode.steps:
            self._track(action, observation)
        hints = model.call("search_lore", self._state) or {}
        self._goal = [_frozen(measure) for measure in hints.get("goal", ())]
        if (route := self._route(hints.get("routes", ()))) or self._mode == "plan":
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

    def observe(self, action: Any, observation: Any, outcome: str) -> bool:
        if not is_learnable(self._episode.start, [(action, observation)]):
            return False
        self._track(action, observation)
        self._followed += 1
        self._knowledge.record(action, observation, outcome)
        graph = self._knowledge.graph
        probe_has_found = self._mode == "random" and graph.here.found_at == graph.steps
        if probe_has_found:
            self._follow_up_until = self._followed + FOLLOW_UP
        if probe_has_found or (graph.overdue and self._mode != "plan"):
            self._legs = []
        if self._legs:
            (move, expected), *rest = self._legs
            arrived = expected is None or expected.screen == graph.here.screen
            self._legs = rest if arrived and move.action == action else []
        return True

    def _track(self, action: Any, observation: Any) -> None:
        predicted, _ = self._model.step(self._state, action)
        self._state = self._model.follow(predicted, observation, missed=True)

    def _route(self, routes: Sequence[Sequence[Any]]) -> list[Leg]:
        """What remains of the first route that this attempt has kept to, and that has not lost."""
        *earlier, current = self._knowledge.level.plays
        lost = [play.moves for play in earlier if play.outcome == "lost"]
        taken = current.moves
        for actions in routes:
            route = [Move.of(action) for action in actions]
            failed = any(moves == route[: len(moves)] for moves in lost)
            if (
                taken == route[: len(taken)]
                and not failed
                and all(map(self._options.offers, route))
            ):
                return [(move, None) for move in route[len(taken) :]]
        return []

    def _explore(self) -> tuple[str, str, list[Leg]]:
        """Return a mode, a reason and a journey."""
        knowledge, now = self._knowledge, len(self._episode.steps)
        graph, restart = knowledge.graph, knowledge.reversals.restart
        if graph.overdue and restart and self._options.offers(restart):
            return "explore", "The gauge ran out, so start the level afresh.", [(restart, None)]
        if not (
            self._scheduler
            and self._scheduler.graph is graph
            and self._scheduler.goal == self._goal
        ):
            self._scheduler = Scheduler(knowledge, self._options, self._goal)
        rng = random.Random(f"{self._episode.seed}:{now}")
        following_up = now < self._follow_up_until
        rate, legs = self._scheduler.best_candidate(rng, self._resets if following_up else ())
        doubtful = graph.surprises >= HIDDEN_STATE and rate < LOW_RATE and not following_up
        if legs and not (doubtful and rng.randrange(2)):
            action = json.dumps(legs[-1][0].action)
            return "explore", f"Try {action} {self._scheduler.objective.purpose}.", legs
        legs, self._resets = probe(knowledge, self._options, rng)
        return "random", "Little is left to try, so look for hidden state.", legs


def _is_pointer(offered: Any) -> bool:
    match offered:
        case {"name": _, "x": {"from": int(), "to": int()}, "y": {"from": int(), "to": int()}}:
            return len(offered) == 3
    return False


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
