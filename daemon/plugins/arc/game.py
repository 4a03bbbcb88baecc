"""A game as an environment. An episode is one attempt at one level."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from minutebook.daemon.environments.base import Environment, Scorecard, Step
from minutebook.daemon.plugins.arc import conversion
from minutebook.daemon.plugins.arc.toolkit import Toolkit
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError


class ArcEnvironment(Environment):
    def __init__(self, game: str, folder: Path | None) -> None:
        self._toolkit = Toolkit(game, folder)
        self._response: Any = None
        self._frames: list[Any] = []
        self._untouched = True
        """No action has been taken in this level. A reset would now restart the whole game."""
        self._score: Scorecard | None = None

    @property
    def actions(self) -> tuple[Json, ...]:
        return conversion.offered(self._response.available_actions)

    @property
    def horizon(self) -> None:
        return None

    @property
    def bulky(self) -> bool:
        return True

    @property
    def reset_cost(self) -> int:
        return int(not self._untouched)

    @property
    def finished(self) -> bool:
        return self._response is not None and self._response.state.name == "WIN"

    def reset(self, seed: int) -> Json:
        """Go on with the level that is due. Once all are finished, that is the first again."""
        if self._response is None:
            self._receive(self._toolkit.start(seed))
        elif not self._untouched or self._response.state.name in ("WIN", "GAME_OVER"):
            self._receive(self._toolkit.act(conversion.RESET, {}))
        self._untouched = True
        return conversion.observation(self._frames[-1].tolist(), self._response.levels_completed)

    def step(self, action: Json) -> Step:
        if action == conversion.RESET:
            return Step(self.reset(0), 0.0, "playing", over=False)
        arguments = dict(action) if isinstance(action, dict) else {"name": action}
        finished = self._response.levels_completed
        self._receive(self._toolkit.act(arguments.pop("name"), arguments))
        advanced = self._response.levels_completed > finished
        frame, outcome = conversion.result(
            self._frames, self._response.state.name, advanced=advanced
        )
        won = self._untouched = outcome == "won"
        seen = conversion.observation(frame.tolist(), finished)
        return Step(seen, float(won), outcome, over=outcome != "playing")

    def score(self) -> Scorecard:
        self._score = self._score or self._toolkit.close()
        return self._score

    def close(self) -> None:
        with suppress(MinutebookError):  # If play was cut short, that has the error to report.
            self.score()

    def _receive(self, response: Any) -> None:
        self._response, self._frames = response, response.frame or self._frames[-1:]
