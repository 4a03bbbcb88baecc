"""Forecasts by precedent: a move undoes its opposite, or does again what it did before.

An effect is all the patches that one step changed, each with the cells around it. It is expected
again wherever all of them are found, even if each has shifted. So parts of a level that do not
affect each other are learned apart, and a bar that grew once is expected to grow further.
"""

from collections import defaultdict
from collections.abc import Hashable
from itertools import groupby

from ..pixels import Box, Screen, bitmask, changes, merged
from ..scenes import Move, Scene
from .accuracy import Accuracy

MAX_EFFECTS = 60
"""For one move."""
MAX_PATCHES = 8
"""An effect with more is kept as a single one."""
WAY_BACK_DOUBT = 0.225
"""The most with which a move is expected to undo another."""


class _Patch:
    """The cells from its first to its last, as a large number, of which a mask picks its own."""

    def __init__(self, before: Screen, after: Screen, changed: Box) -> None:
        width, (left, top, right, bottom) = before.width, changed
        box = Box(
            max(left - 1, 0), max(top - 1, 0), min(right + 1, width), min(bottom + 1, before.height)
        )
        self.start, self.length = box.top * width + box.left, (box.height - 1) * width + box.width
        span = slice(self.start, self.start + self.length)
        old = int.from_bytes(before.cells[span])
        self.flips = old ^ int.from_bytes(
            before.pasted([(changed, after.cut(changed))]).cells[span]
        )
        mask = bitmask(self.flips, self.length)
        mask |= mask << 8 | mask >> 8 | mask << 8 * width | mask >> 8 * width
        self._mask = mask & (1 << 8 * self.length) - 1
        self._held = old & self._mask
        self._probe_at, self._probe = self._most_varied_run(before.cells[span])

    def _most_varied_run(self, cells: bytes) -> tuple[int, bytes]:
        """The run of its own cells that is quickest to look for, and where that starts."""
        runs, at = [], 0
        for inside, alike in groupby(self._mask.to_bytes(self.length)):
            end = at + len(list(alike))
            runs += [(at, cells[at:end])] * bool(inside)
            at = end
        return max(runs, key=lambda run: (len(set(run[1])), len(run[1])))

    def fits(self, cells: bytes, start: int) -> bool:
        if start < 0 or not cells.startswith(self._probe, start + self._probe_at):
            return False
        held = cells[start : start + self.length]
        return len(held) == self.length and int.from_bytes(held) & self._mask == self._held

    def find(self, screen: Screen) -> int | None:
        """Where it starts on this screen: the nearest fit to where it was first seen."""
        cells, width = screen
        if len(set(self._probe)) == 1:
            return None
        starts, at = [], -1
        while (at := cells.find(self._probe, at + 1)) >= 0:
            if self.fits(cells, at - self._probe_at):
                starts.append(at - self._probe_at)
        y, x = divmod(self.start, width)
        return min(starts, key=lambda s: abs(s // width - y) + abs(s % width - x), default=None)


class Precedents:
    def __init__(self) -> None:
        self._effects: defaultdict[Move, list[list[_Patch]]] = defaultdict(list)
        self._arrivals: dict[Scene, tuple[Move, Scene]] = {}
        self._records: defaultdict[Hashable, Accuracy] = defaultdict(Accuracy)

    def exact(self, scene: Scene, move: Move) -> tuple[Screen, Accuracy] | None:
        """By the way back, or by an effect that fits in the very place where it was seen."""
        if arrival := self._arrivals.get(scene):
            record = self._records.get((arrival[0], move))
            if record and record.doubt < WAY_BACK_DOUBT:
                return arrival[1].screen, record
        screen = self._match(scene, move, shifted=False)
        return screen and (screen, self._records[move, False])

    def shifted(self, scene: Scene, move: Move) -> tuple[Screen, Accuracy] | None:
        screen = self._match(scene, move, shifted=True)
        return screen and (screen, self._records[move, True])

    def learn(self, before: Scene, move: Move, after: Scene, *, fresh: bool) -> None:
        if arrival := self._arrivals.get(before):
            self._records[arrival[0], move].add(right=after is arrival[1], fresh=fresh)
        if fresh:
            self._arrivals[after] = move, before
        for shifted in False, True:
            if screen := self._match(before, move, shifted=shifted):
                self._records[move, shifted].add(right=screen == after.screen, fresh=fresh)
                if screen == after.screen:
                    return
                break
        if after is not before and len(self._effects[move]) < MAX_EFFECTS:
            boxes = merged(changes(before.screen, after.screen), reach=1)
            if len(boxes) > MAX_PATCHES:
                boxes = merged(boxes, reach=len(before.screen.cells))
            self._effects[move].append([_Patch(before.screen, after.screen, b) for b in boxes])

    def _match(self, scene: Scene, move: Move, *, shifted: bool) -> Screen | None:
        """By the effect with the most patches that fits, and of equals the latest."""
        if not (effects := self._effects.get(move)):
            return None
        best: Screen | None
        checked, patches, best = scene.notes.get((move, shifted), (0, 0, None))
        if checked < len(effects):
            for effect in effects[checked:]:
                if len(effect) >= patches and (screen := _applied(effect, scene.screen, shifted)):
                    patches, best = len(effect), screen
            scene.notes[move, shifted] = len(effects), patches, best
        return best


def _applied(effect: list[_Patch], screen: Screen, shifted: bool) -> Screen | None:
    starts = []
    for patch in effect:
        if patch.fits(screen.cells, patch.start):
            starts.append(patch.start)
        elif shifted and (start := patch.find(screen)) is not None and start not in starts:
            starts.append(start)
        else:
            return None
    cells = bytearray(screen.cells)
    for patch, start in zip(effect, starts, strict=True):
        span = slice(start, start + patch.length)
        cells[span] = (int.from_bytes(cells[span]) ^ patch.flips).to_bytes(patch.length)
    return Screen(bytes(cells), screen.width)
