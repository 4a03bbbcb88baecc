"""What actions do, as local rewrites: a window around some shape held this, and then held that.

A window is cut from a change that was seen, and is anchored on the rarest thing that took part, or
for a click on the thing under it. From then on it is read wherever that shape stands. Contents
that are new are judged by which colours stand in place of which in that first change. So one step
along a corridor predicts all others, one bump predicts the walls, and a new colour in the way is
an experiment.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..pixels import Box, Thing, changes, merged
from ..scenes import MOST_ALIKE, Likeness, Move, Scene, likeness, repeated
from .accuracy import Accuracy

MAX_WINDOWS = 6
"""For one action and shape."""
LARGEST_WINDOW = 1200
ACTIVE_SHARE = 0.25
"""An anchor that takes part in a smaller share of steps is expected to stay as it is."""
BLOCKED_USES = 4
"""Colours in the way that have blocked a key this often, and always, are taken for a wall."""
STAYS, REPEATS = "stays", "repeats"

Patch = tuple[Box, bytes]
Result = bytes | str | None
"""New contents; STAYS; REPEATS, for the window's first change; or None, for anything else."""


@dataclass(eq=False)
class Rewrite:
    results: Counter[Result] = field(default_factory=Counter)
    usual: Result = None
    record: Accuracy = field(default_factory=Accuracy)
    """Of whether the whole screen turned out as the rewrites together had it."""

    def add(self, result: Result) -> None:
        self.results[result] += 1
        self.usual = max(self.results, key=self.results.__getitem__)


@dataclass(eq=False)
class Window:
    box: Box
    """From the anchor's top left corner."""
    old: bytes
    new: bytes
    rewrites: dict[bytes | Likeness, Rewrite] = field(default_factory=dict)
    hits: int = 0


@dataclass(eq=False)
class Anchor:
    thing: Thing
    pointed: bool
    windows: list[Window] = field(default_factory=list)
    seen: int = 0
    changed: int = 0

    @property
    def is_active(self) -> bool:
        return self.changed >= ACTIVE_SHARE * self.seen


class Forecast(NamedTuple):
    patches: tuple[Patch, ...]
    complete: bool
    """Otherwise something else may change too, and the chances below mean nothing."""
    doubt: float = 1.0
    discovery: float = 1.0


_UNKNOWN = Forecast((), complete=False)


class _View(NamedTuple):
    window: Window
    box: Box
    held: bytes
    likeness: Likeness


class _AnchorViews(NamedTuple):
    thing: Thing
    anchor: Anchor
    views: list[_View]


class Rewrites:
    def __init__(self) -> None:
        self.anchors: dict[Hashable, dict[int, Anchor]] = {}
        """By the action's name, and by the anchor's key."""
        self._pooled: dict[Likeness, Accuracy] = {}
        """Over all keys and anchors: a wall is a wall from every side."""
        self._stills: Counter[Likeness] = Counter()
        """Of those uses, the ones in which nothing on the screen changed."""
        self._revisions: Counter[Hashable] = Counter()

    def forecast(self, scene: Scene, move: Move) -> Forecast:
        readings = self._readings(scene, move)[: 1 if move.is_click else None]
        active = [reading.views for reading in readings if reading.anchor.is_active]
        for view in (view for views in active for view in views):
            record, stills = self._pooled.get(view.likeness), self._stills.get(view.likeness, 0)
            if not move.is_click and record and stills == record.uses >= BLOCKED_USES:
                halt = Accuracy(stills)
                return Forecast((), True, halt.doubt, halt.discovery)
        parts = [self._part(views) for views in active]
        if len(parts) < 2:
            return parts[0] if parts else _UNKNOWN
        return Forecast(
            tuple(patch for part in parts for patch in part.patches),
            all(part.complete for part in parts),
            max(part.doubt for part in parts),
            max(part.discovery for part in parts),
        )

    def contact(self, scene: Scene, move: Move) -> Likeness | None:
        """What is in the way of the things that a key has most often been seen to move."""
        views = [
            max(reading.views, key=lambda view: view.window.hits)
            for reading in self._readings(scene, move)
            if reading.anchor.is_active
        ]
        most = max((view.window.hits for view in views), default=0)
        if most < 2:
            return None
        return frozenset().union(*(v.likeness for v in views if 2 * v.window.hits > most))

    def learn(self, before: Scene, move: Move, after: Scene | None, *, fresh: bool) -> None:
        """`after` is None if the step ended the episode, and `fresh` if it was never seen."""
        boxes = _changed(before, after) if after and after is not before else []
        for box in boxes:
            self._anchor(before, move, after or before, box)
        used, readings = [], self._readings(before, move)
        for thing, anchor, views in readings:
            mine = [box for box in boxes if box.gap(thing.box) < 0]
            anchor.seen += 1
            anchor.changed += bool(mine)
            for window, box, held, like in views:
                now = after.screen.cut(box) if after and all(map(box.holds, mine)) else None
                again = now != held and now == repeated(window.old, window.new, held)
                window.hits += again
                broadly = STAYS if now == held else REPEATS if again else None
                for key, result in ((held, broadly or now), (like, broadly)):
                    used.append(window.rewrites.setdefault(key, Rewrite()))
                    used[-1].add(result)
        patches, complete, *_ = self.forecast(before, move)
        foreseen = after and complete and before.screen.pasted(patches) == after.screen
        for rewrite in used:
            rewrite.record.add(right=bool(foreseen), fresh=fresh)
        for like in {v.likeness for r in readings for v in r.views if not move.is_click}:
            self._pooled.setdefault(like, Accuracy()).add(right=bool(foreseen), fresh=fresh)
            self._stills[like] += after is before

    def _part(self, views: list[_View]) -> Forecast:
        """By the surest of one anchor's windows."""
        best: tuple[_View, Rewrite] | None = None
        for view in views:
            if broad := view.window.rewrites.get(view.likeness):
                rewrite = view.window.rewrites.get(view.held, broad)
                surer = best is None or rewrite.record.doubt < best[1].record.doubt
                if surer and rewrite.usual is not None:
                    best = view, rewrite
        if best is None:
            return _UNKNOWN
        (window, box, held, like), rewrite = best
        result = rewrite.usual
        cells = result if isinstance(result, bytes) else repeated(window.old, window.new, held)
        patches = () if result == STAYS else ((box, cells),)
        own = rewrite.record
        wider = own if own.finds else self._pooled.get(like, own)
        return Forecast(patches, True, own.doubt, min(own.discovery, wider.discovery))

    def _readings(self, scene: Scene, move: Move) -> list[_AnchorViews]:
        revision = self._revisions[move.name]
        noted = scene.notes.get(move)
        if noted is None or noted[0] != revision:
            noted = scene.notes[move] = revision, list(self._read(scene, move))
        readings: list[_AnchorViews] = noted[1]
        return readings

    def _read(self, scene: Scene, move: Move) -> Iterator[_AnchorViews]:
        anchors = self.anchors.get(move.name, {})
        for key, thing in scene.anchors(move) if anchors else ():
            if anchor := anchors.get(key):
                views = []
                for window in anchor.windows:
                    box = window.box.moved(*thing.box[:2])
                    held = scene.screen.cut(box)
                    views.append(_View(window, box, held, likeness(window.old, held)))
                yield _AnchorViews(thing, anchor, views)

    def _anchor(self, before: Scene, move: Move, after: Scene, box: Box) -> None:
        found = [
            (key, thing)
            for key, thing in before.anchors(move)
            if box.holds(thing.box)
            if move.is_click or thing not in after.by_shape.get(thing.shape, ())
        ]
        if not found or box.area > LARGEST_WINDOW:
            return
        anchors = self.anchors.setdefault(move.name, {})
        bulks = Counter((thing.colour, thing.size) for thing in after.things)

        def merit(key: int, thing: Thing) -> tuple[bool, bool, int, int]:
            alike = len(before.by_shape[thing.shape])
            kept = bulks[thing.colour, thing.size] >= alike  # It has moved, or turned.
            return kept, key in anchors, -alike, thing.size

        _, thing = max(found, key=lambda pair: merit(*pair))
        relative = box.moved(-thing.box.left, -thing.box.top)
        for key in (key for key, other in found if other is thing):
            anchor = anchors.setdefault(key, Anchor(thing, move.is_click))
            windows, old, new = anchor.windows, before.screen.cut(box), after.screen.cut(box)
            # The first change that a window shows may be an odd one.
            if not any(
                2 * w.hits > anchor.changed or repeated(w.old, w.new, old) == new
                for w in windows
                if w.box == relative
            ):
                if len(windows) == MAX_WINDOWS:
                    windows.remove(min(windows, key=lambda window: window.hits))
                windows.append(Window(relative, old, new))
                self._revisions[move.name] += 1


def _changed(before: Scene, after: Scene) -> list[Box]:
    """Boxes around what changed. A thing that has moved is in one box with its whole path."""
    boxes = changes(before.screen, after.screen)
    for shape, olds in before.by_shape.items():
        news = after.by_shape.get(shape, olds)
        if news != olds and len(news) == len(olds) <= MOST_ALIKE:
            arrived = [thing.box for thing in news if thing not in olds]
            gone = (thing.box for thing in olds if thing not in news)
            boxes += [old.joined(min(arrived, key=old.gap)) for old in gone]
    return merged(boxes, reach=3)
