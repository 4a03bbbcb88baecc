"""A game as an environment. It reads the screen and the reward, and nothing else of the machine."""

import difflib
import importlib
import random
import re
from pathlib import Path
from types import ModuleType

from minutebook.daemon.environments.base import Environment, Step, reporting_errors
from minutebook.daemon.plugins.atari.observer import patches
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.extras import require
from minutebook.events.types.acting import WorldDeclared
from minutebook.memory.rulebook.evidence import Outcome

FRAME_SKIP = 4
LONGEST_OPENING = 60
HORIZON = 27_000
STICKINESS = 0.25
"""With `:sticky`, the chance that a frame repeats the action of the one before."""
TOLERANCE = 4
"""Pixels by which a predicted box may be off."""


class AtariEnvironment(Environment):
    def __init__(self, spec: str, folder: Path | None = None) -> None:
        """`spec` is a game, or a game and `:sticky`. ale-py ships them, so it needs no folder."""
        game, colon, option = spec.partition(":")
        if colon and option != "sticky":
            raise MinutebookError(f"Unknown option {option!r}. Write atari:{game}[:sticky].")
        ale = _imported()
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        self._rom = _rom(ale, game)
        self._machine = ale.ALEInterface()
        self._machine.setInt("frame_skip", FRAME_SKIP)
        self._machine.setFloat("repeat_action_probability", STICKINESS if option else 0.0)
        self._buttons: list[object] = []
        self._total = self._unreported = 0
        self.frames = 0
        """How many have been played in all episodes, openings included."""

    @property
    def actions(self) -> tuple[Json, ...]:
        return tuple(range(len(self._buttons)))

    @property
    def horizon(self) -> int:
        return HORIZON

    @property
    def declared(self) -> WorldDeclared:
        return WorldDeclared(tolerances={"objects": TOLERANCE})

    @property
    def bulky(self) -> bool:
        return True

    def reset(self, seed: int) -> Json:
        """The machine has no chance in it, so the seed picks an opening of random actions."""
        self._machine.setInt("random_seed", seed % 2**31)
        self._machine.loadROM(self._rom)
        self._buttons, self._total = self._machine.getMinimalActionSet(), 0
        rng = random.Random(f"opening:{seed}")
        for action in rng.choices(self.actions, k=rng.randint(1, LONGEST_OPENING)):
            self._act(action)
        self._unreported = self._total
        return self._observation(0)

    def step(self, action: Json) -> Step:
        """The first step's reward includes the opening's, so that an episode's is its score."""
        reward = self._act(action)
        reported, self._unreported = reward + self._unreported, 0
        over = self._machine.game_over()
        outcome: Outcome = "playing" if not over else "won" if self._total > 0 else "lost"
        return Step(self._observation(reward), float(reported), outcome, over)

    def close(self) -> None:
        pass

    def _act(self, action: int) -> int:
        reward: int = self._machine.act(self._buttons[action])
        self._total += reward
        self.frames += FRAME_SKIP
        return reward

    def _observation(self, reward: int) -> Json:
        objects = [
            [f"c{colour}", left, top, right - left, bottom - top]
            for colour, left, top, right, bottom in patches(self._machine.getScreen())
        ]
        return {"objects": objects, "reward": reward}


def _imported() -> ModuleType:
    require("ale_py", extra="atari", purpose="Playing Atari games")
    return importlib.import_module("ale_py")


def _rom(ale: ModuleType, game: str) -> str:
    """Names are matched loosely: `SpaceInvaders` is `space_invaders`."""
    roms = importlib.import_module("ale_py.roms")
    known = {name.replace("_", ""): name for name in roms.get_all_rom_ids()}
    wanted = re.sub("[-_ ]", "", game).lower()
    if wanted not in known:
        near = [known[name] for name in difflib.get_close_matches(wanted, known)]
        advice = f"Did you mean {' or '.join(near)}?" if near else "Name one that ale-py ships."
        raise MinutebookError(f"There is no Atari game {game!r}. {advice}")
    with reporting_errors(f"atari:{game} cannot be opened", "Install ale-py again."):
        path = roms.get_rom_path(known[wanted])
    # Loading such a cartridge would end the whole process.
    if ale.ALEInterface.isSupportedROM(path) is None:
        raise MinutebookError(f"ale-py cannot play {game!r} with one player. Choose another game.")
    return str(path)
