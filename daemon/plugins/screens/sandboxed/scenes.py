"""A scene is a screen with its gauges masked: what the explorer takes for a state."""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from .pixels import Screen, Thing, things

MOST_ALIKE = 6
LARGE = 150
"""Cells. A larger thing is likely scenery, whose outline changes as others pass over it."""

Likeness = frozenset[tuple[int, int]]


class Move(NamedTuple):
    """An action, in a form that can be hashed."""

    name: Any
    x: int = -1
    y: int = -1

    @classmethod
    def of(cls, action: Any) -> "Move":
        return (
            cls(action["name"], action["x"], action["y"]) if type(action) is dict else cls(action)
        )

    @property
    def is_click(self) -> bool:
        return self.x >= 0

    @property
    def action(self) -> Any:
        return {"name": self.name, "x": self.x, "y": self.y} if self.is_click else self.name


def is_move(action: Any) -> bool:
    match action:
        case {"name": str() | int(), "x": int(x), "y": int(y)}:
            return len(action) == 3 and min(x, y) >= 0
    return isinstance(action, str | int)


class Scene:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.notes: dict[Hashable, Any] = {}
        """What others have worked out from it, and could work out again."""

    @cached_property
    def things(self) -> list[Thing]:
        return things(self.screen)

    @cached_property
    def by_shape(self) -> dict[int, list[Thing]]:
        found: dict[int, list[Thing]] = {}
        for thing in self.things:
            found.setdefault(thing.shape, []).append(thing)
        return found

    @cached_property
    def _rarities(self) -> list[tuple[int, Thing]]:
        return [
            (shape + rank, thing)
            for shape, alike in self.by_shape.items()
            if len(alike) <= MOST_ALIKE
            for rank, thing in enumerate(sorted(alike))
        ]

    def anchors(self, move: Move) -> list[tuple[int, Thing]]:
        """The things that a rule about this move may refer to, each by a key.

        For a click, that is the thing under it: this very one, or else any of its shape. For
        other actions, each thing of a rare shape. Twins are told apart by which is further left.
        """
        if not move.is_click:
            return self._rarities
        thing = self.pointed_at(move)
        return (
            [(thing.shape + (thing.spot + 1 << 32), thing), (thing.shape, thing)] if thing else []
        )

    @cached_property
    def number(self) -> int:
        """Its cells as one large number, which compares quickly."""
        return int.from_bytes(self.screen.cells)

    @cached_property
    def small_shapes(self) -> frozenset[int]:
        return frozenset(thing.shape for thing in self.things if thing.size <= LARGE)

    @cached_property
    def mode(self) -> int:
        """A checksum of the small shapes in sight, wherever they are. It shows a selection, say."""
        return sum(thing.shape for thing in self.things if thing.size <= LARGE)

    def facts(self) -> set[Hashable]:
        """Where each thing is, and how much there is of each colour."""
        amounts: Counter[int] = Counter()
        for thing in self.things:
            amounts[thing.colour] += thing.size
        placed = {t if t.size <= LARGE else (t.colour, t.box) for t in self.things}
        return {*map(hash, placed), *amounts.items(), (-1, len(self.by_shape))}

    def pointed_at(self, move: Move) -> Thing | None:
        """The smallest thing of the colour under the click whose box holds it."""
        place = move.y * self.screen.width + move.x
        if not move.is_click or place >= len(self.screen.cells):
            return None
        colour = self.screen.cells[place]
        found = [
            t
            for t in self.things
            if t.colour == colour
            and t.box[0] <= move.x < t.box[2]
            and t.box[1] <= move.y < t.box[3]
        ]
        return min(found, key=lambda t: (t.spot != place, t.size), default=None)


@lru_cache(maxsize=1 << 14)
def likeness(old: bytes, held: bytes) -> Likeness:
    """Which colours stand in place of which. A window that leaves the screen is like no other."""
    if not held:
        return frozenset({(-1, -1)})
    return frozenset(pair for pair in zip(old, held, strict=True) if pair[0] != pair[1])


@lru_cache(maxsize=1 << 14)
def repeated(old: bytes, new: bytes, held: bytes) -> bytes:
    """Make the change from `old` to `new` in other contents."""
    return bytes(h if o == n else n for o, n, h in zip(old, new, held, strict=False))
