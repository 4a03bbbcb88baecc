"""One game and its scorecard. The toolkit goes online only if asked to, and its errors raise."""

import contextlib
import importlib
import io
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from minutebook.daemon.environments.base import Play, Scorecard, reporting_errors
from minutebook.events.errors import MinutebookError
from minutebook.events.extras import require

_MAX_LISTED = 30
_PAUSES = (1, 2, 4, 8, 16, 32, 0)
"""Seconds to wait each time that the server says to slow down."""
_TOO_MANY_REQUESTS = 429


class _LoggedErrors(logging.Handler):
    """The toolkit logs what goes wrong, and returns None."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)

    @property
    def cause(self) -> str:
        """The first error. Later ones tend to follow from it."""
        return self.records[0].getMessage() if self.records else "the toolkit gave no reason"

    @property
    def statuses(self) -> list[int | None]:
        errors = (record.exc_info[1] for record in self.records if record.exc_info)
        return [getattr(getattr(e, "response", None), "status_code", None) for e in errors]


class Toolkit:
    def __init__(self, game: str, folder: Path | None) -> None:
        """Open `game` from the folder or, with none, on the server."""
        toolkit, self._engine = _imported()
        mode = toolkit.OperationMode(_mode(folder))
        self._name, self._logged = f"arc:{game}", _LoggedErrors()
        self._advice = "Check the game's files." if folder else "Check ARC_API_KEY and the network."
        logger = logging.Logger(__name__)
        logger.addHandler(self._logged)
        with self._guarded("cannot be opened"):
            self._arcade = toolkit.Arcade(
                operation_mode=mode,
                environments_dir=str(folder or os.devnull),
                logger=logger,
            )
        self._id = self._find(game, folder)
        self._game: Any = None

    def start(self, seed: int) -> Any:
        """Load the game, and return its first response."""

        def make() -> Any:
            self._game = self._arcade.make(self._id, seed=seed)
            return self._game and self._game.observation_space

        return self._call("cannot be loaded", make)

    def act(self, name: str, arguments: dict[str, int]) -> Any:
        action = self._engine.GameAction[name]
        send = (lambda: self._game.step(action, arguments)) if action.value else self._game.reset
        return self._call(f"failed on {name}", send)

    def close(self) -> Scorecard:
        """Close the scorecard, and return what it says."""
        with self._guarded("failed to close its scorecard"):
            card = self._arcade.close_scorecard()
        if not card:
            return Scorecard(0, 0.0)
        plays = tuple(_play(run) for game in card.environments for run in game.runs)
        return Scorecard(card.total_levels_completed, card.score, plays)

    def _find(self, game: str, folder: Path | None) -> str:
        ids = sorted(info.game_id for info in self._arcade.get_environments())
        if any(game in (known, known.partition("-")[0]) for known in ids):
            return game
        if ids:
            names = ", ".join(ids[:_MAX_LISTED]) + ", …" * (len(ids) > _MAX_LISTED)
            place = folder or "the server"
            raise MinutebookError(f"There is no game {game!r} in {place}. Choose from: {names}.")
        if folder:
            raise MinutebookError(
                f"{folder} holds no ARC game. Set MINUTEBOOK_ARC_GAMES to a folder in which each "
                "game has its metadata.json, such as the toolkit's environment_files."
            )
        cause = self._logged.cause
        raise MinutebookError(f"The server lists no games: {cause}. {self._advice}")

    def _call(self, failure: str, send: Callable[[], Any]) -> Any:
        with self._guarded(failure):
            for pause in _PAUSES:
                self._logged.records.clear()
                if (response := send()) is not None:
                    return response
                if _TOO_MANY_REQUESTS not in self._logged.statuses:
                    break
                time.sleep(pause)
            raise RuntimeError(self._logged.cause)

    @contextlib.contextmanager
    def _guarded(self, failure: str) -> Iterator[None]:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            reporting_errors(f"{self._name} {failure}", self._advice),
        ):
            yield


def _play(run: Any) -> Play:
    """The scorecard gives -1 for a human count that it lacks."""
    human = tuple(count if count >= 0 else None for count in run.level_baseline_actions or ())
    return Play(run.levels_completed, run.score, tuple(run.level_actions or ()), human)


def _mode(folder: Path | None) -> str:
    """With no key, the toolkit would fetch an anonymous one."""
    os.environ.pop("ONLY_RESET_LEVELS", None)  # With it, the scorecard gives 0 for a win.
    if folder is None:
        if os.environ.get("ARC_API_KEY"):
            return "online"
        raise MinutebookError(
            "No ARC games are at hand. Set MINUTEBOOK_ARC_GAMES to a folder of games to play "
            "offline, or ARC_API_KEY to your key to play online."
        )
    if not folder.is_dir():
        raise MinutebookError(f"{folder} is no folder. Set MINUTEBOOK_ARC_GAMES to the games' one.")
    os.environ.pop("OPERATION_MODE", None)  # "competition" would override offline mode.
    return "offline"


def _imported() -> tuple[ModuleType, ModuleType]:
    if sys.version_info < (3, 12):
        raise MinutebookError(
            "ARC games need Python 3.12 or later, and the `arc` extra. In Minutebook's folder, use "
            "`UV_PYTHON=3.12 ops/run minutebook …`, or that Python's `pip install '.[arc]'`."
        )
    require("arcengine", extra="arc", purpose="Playing ARC games")
    before = set(os.environ)
    engine, toolkit = map(importlib.import_module, ("arcengine", "arc_agi"))
    for name in set(os.environ) - before:  # On import, it loads any .env in the working folder.
        del os.environ[name]
    logging.getLogger("arc_agi.scorecard").disabled = True  # It writes to stdout.
    return toolkit, engine
