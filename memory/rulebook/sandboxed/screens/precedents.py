"""Forecasts that need no theory of things: a move undoes its opposite, or does what it did before.

An echo is a change that a move once made, with the cells around it. Wherever those cells are the
same, the change is expected again, so parts of a level that do not affect each other are learned
apart, and not in every combination.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from .pixels import Screen
from .scenes import Move, Scene

MOST_ECHOES = 150
"""For one move."""
MOST_DOUBT = 0.45
_FULL = bytes([0, *[255] * 255])


@dataclass(slots=True)
class Record:
    uses: int = 0
    misses: int = 0
    finds: int = 0
    """The misses that led somewhere new."""

    @property
    def doubt(self) -> float:
        return (self.misses + 0.4) / (self.uses + 1)

    @property
    def wonder(self) -> float:
        return (self.finds + 0.4 / (self.uses + 1)) / (self.uses + 1)

    def add(self, *, right: bool, fresh: bool) -> None:
        self.uses += 1
        self.misses += not right
        self.finds += fresh and not right


class _Echo(NamedTuple):
    """Screens as large numbers, which compare quickly."""

    mask: int
    held: int
    flips: int


class Echoes:
    def __init__(self) -> None:
        self._echoes: defaultdict[Move, list[_Echo]] = defaultdict(list)
        self._arrivals: dict[Scene, tuple[Move, Scene]] = {}
        self._records: defaultdict[Hashable, Record] = defaultdict(Record)

    def forecast(self, scene: Scene, move: Move) -> tuple[Screen, Record] | None:
        if arrival := self._arrivals.get(scene):
            record = self._records.get((arrival[0], move))
            if record and record.doubt < MOST_DOUBT / 2:
                return arrival[1].screen, record
        if move in self._echoes and self._records[move].doubt < MOST_DOUBT:
            screen = self._echoed(scene, move)
            return screen and (screen, self._records[move])
        return None

    def learn(self, before: Scene, move: Move, after: Scene, *, fresh: bool) -> None:
        if arrival := self._arrivals.get(before):
            self._records[arrival[0], move].add(right=after is arrival[1], fresh=fresh)
        if fresh:
            self._arrivals[after] = move, before
        echoed = self._echoed(before, move) if move in self._echoes else None
        if echoed:
            self._records[move].add(right=echoed == after.screen, fresh=fresh)
        if after is before or echoed == after.screen or len(self._echoes[move]) == MOST_ECHOES:
            return
        (cells, width), old = before.screen, int.from_bytes(before.screen.cells)
        flips = old ^ int.from_bytes(after.screen.cells)
        mask = int.from_bytes(flips.to_bytes(len(cells)).translate(_FULL))
        mask |= mask << 8 | mask >> 8 | mask << 8 * width | mask >> 8 * width
        self._echoes[move].append(_Echo(mask, old & mask, flips))

    def _echoed(self, scene: Scene, move: Move) -> Screen | None:
        """By the latest echo that fits."""
        echoes = self._echoes[move]
        found: Screen | None
        checked, found = scene.notes.get(("echo", move), (0, None))
        if checked < len(echoes):
            cells, width = scene.screen
            now = int.from_bytes(cells)
            for mask, held, flips in reversed(echoes[checked:]):
                if now & mask == held:
                    found = Screen((now ^ flips).to_bytes(len(cells)), width)
                    break
            scene.notes["echo", move] = len(echoes), found
        return found
