"""Hypotheses about hidden contents: what one kind of tile turns into, when that varies.

The content may be given away by another tile. If not, the rule hopes for a useful one and says
that the result is unknown, so that a plan opens containers until it finds what it needs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from minutebook.daemon.plugins.grid.induction.conditions import Conditions
from minutebook.daemon.plugins.grid.induction.terms import Term
from minutebook.daemon.plugins.grid.reading.examples import Example
from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.memory.rulebook.inducer.covering import Effect

CLUE_COST = 0.3
HOPE_COST = 1.6

Opening = Callable[[Example], tuple[Tile, Tile] | None]
"""The tile that a step changed, if any, and what it became."""


class Contents:
    def __init__(self, conditions: Conditions, ground: Tile, opening: Opening) -> None:
        self._conditions, self._ground, self._opening = conditions, ground, opening
        groups: dict[Tile, dict[Tile, Example]] = defaultdict(dict)
        for example in conditions.examples:
            if (pair := opening(example)) and pair[0] != ground:
                groups[example.scene.verb, pair[0]][pair[1]] = example
        self._containers = {key: found for key, found in groups.items() if len(found) > 1}

    def clues(self) -> Iterator[tuple[Term, float]]:
        """One channel of the content may match that of some other thing in sight."""
        for found in self._containers.values():
            tile, example = next(iter(found.items()))
            if isinstance(tile, tuple):
                varying = [c for c in range(len(tile)) if len({t[c] for t in found}) > 1]
                for other in example.scene.state.grid.counts if len(varying) == 1 else ():
                    channel = varying[0]
                    if other[channel] == tile[channel]:
                        mark = next(c for c in range(len(tile)) if c != channel)
                        base = (*tile[:channel], 0, *tile[channel + 1 :])
                        yield ("match", base, channel, mark, other[mark]), CLUE_COST

    def hopes(self, subjects: tuple[Term, ...]) -> Iterator[Effect]:
        for (_, container), found in self._containers.items():
            options = [tile for tile in found if self._is_useful(tile)]
            options = options or [tile for tile in found if tile != self._ground]
            term = "hope", container, tuple(sorted(options, key=repr))
            yield Effect(term, self._opened(container), HOPE_COST, subjects)

    def _opened(self, container: Tile) -> int:
        return self._conditions.where(lambda e: (self._opening(e) or [None])[0] == container)

    def _is_useful(self, tile: Tile) -> bool:
        """Has meeting it ever changed or won anything?"""
        scenes = (e for e in self._conditions.examples if e.scene.ahead == tile)
        return tile != self._ground and any(
            e.scene.after.outcome == "won" or e.changes or e.sweeps for e in scenes
        )
