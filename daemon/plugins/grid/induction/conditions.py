"""The tests that a rule may make, and what each costs. The costs are the prior over rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from minutebook.daemon.plugins.grid.induction.terms import Term, reader, root
from minutebook.daemon.plugins.grid.reading.examples import Example, Reading
from minutebook.daemon.plugins.grid.runtime.perception import LOOK, Tile, part
from minutebook.daemon.plugins.grid.runtime.scene import TALLY
from minutebook.memory.rulebook.inducer.covering import Test
from minutebook.memory.rulebook.inducer.row_sets import union

CELL_COSTS = {
    "ahead": 1.0,
    "beyond": 1.2,
    "here": 1.4,
    "further": 2.2,
    "behind": 2.2,
    "left": 2.6,
    "right": 2.6,
}
NEGATION_COST = 0.7
MAX_VALUES = 48
"""A term with more values than this is a measurement, not a kind."""
MAX_COUNTED = 40

Column = dict[Any, int]
"""For each value of a term, the examples in which it has that value."""


class Conditions:
    """Tests by stage: a rule about motion cannot ask whether the avatar moves, and so on."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.examples = reading.examples
        self.everything = (1 << len(self.examples)) - 1
        self._columns: dict[Term, Column] = {}
        self.names = list(self.examples[0].scene.values) if self.examples else []
        self.counted = _counted(self.examples)
        before = list(self._before())
        # Whatever else shares a channel with the ground is walkable for some other reason.
        plain = (("cell", "ahead"), "is", ("const", reading.ground))
        self.motion = [test._replace(firm=test.key == plain) for test in before]
        self.vetoes = [t._replace(vague=False) for t in before if t.subject in self._own()]
        self.changes = [*before, *self._equalities(("moves",), 0.6, negate=False)]
        self.ending = [*self.changes, *self._after()]

    def where(self, predicate: Callable[[Example], Any]) -> int:
        bits = "".join(["1" if predicate(example) else "0" for example in reversed(self.examples)])
        return int(bits or "0", 2)

    def column(self, term: Term) -> Column:
        if term not in self._columns:
            column: Column = defaultdict(int)
            if term[0] == "part":
                for value, mask in self.column(term[1]).items():
                    column[part(value, term[2])] |= mask
            else:
                read = reader(term)
                for number, example in enumerate(self.examples):
                    column[read(example.scene)] |= 1 << number
            self._columns[term] = dict(column)
        return self._columns[term]

    def equal(self, one: Term, other: Term) -> int:
        if other[0] == "const":
            return self.column(one).get(other[1], 0)
        others = self.column(other)
        return union(mask & others.get(value, 0) for value, mask in self.column(one).items())

    def parts(self, term: Term) -> list[Term]:
        """The channels of a term that tell its values apart, short of being all that does."""
        tiles = [value for value in self.column(term) if isinstance(value, tuple)]
        channels = range(min(max(map(len, tiles), default=0), 24))
        return [("part", term, c) for c in channels if len({part(t, c) for t in tiles}) > 1]

    def _own(self) -> set[Term]:
        """What there is to say about the avatar itself, rather than its surroundings."""
        fixed = {("verb",), ("direction",), ("heading",), ("carried",), ("cell", "here")}
        return {*fixed, *(("value", name) for name in self.names)}

    def _before(self) -> Iterator[Test]:
        controls = self._reading.controls
        yield from self._equalities(("verb",), 0.2, negate=False)
        if len(controls.moves) > 1:
            yield from self._equalities(("action",), 1.5)
        yield from self._equalities(("direction",), 1.4)
        if controls.drifts:
            yield from self._equalities(("carried",), 1.0, negate=False)
        if controls.value and any(way not in range(4) for _, way in controls.moves.values()):
            yield from self._match(("heading",), ("direction",), 1.2)
        for name, cost in CELL_COSTS.items():
            yield from self._kinds(("cell", name), cost)
        for name in self.names:
            yield from self._values(("value", name))
        for subject in (("cell", "ahead"), ("cell", "here")):
            yield from self._matches(subject, [("value", name) for name in self.names])
        yield from self._matches(("cell", "ahead"), [("cell", "beyond")])
        yield from self._whole_grid()

    def _whole_grid(self) -> Iterator[Test]:
        for tile in self.counted:
            yield from self._amounts(("count", tile), 1.5)
        aimless = self.column(("direction",)).get(None, 0)
        for tile in _tiles(self.examples) if aimless else ():
            for test in self._equalities(("beside", tile), 1.25, negate=False):
                if test.key[2][1]:
                    yield test
        for tile in self.counted if set(self.names) <= {LOOK, TALLY} else ():
            yield from self._thresholds(("gone", tile), 2.0)

    def _after(self) -> Iterator[Test]:
        yield from self._kinds(("entered",), 0.9)
        for name in self.names:
            yield from self._values(("after", name), discount=0.05)
        yield from self._matches(("entered",), [("value", name) for name in self.names])
        for tile in self.counted:
            yield from self._amounts(("remaining", tile), 1.1)

    def _equalities(self, term: Term, cost: float, *, negate: bool = True) -> Iterator[Test]:
        column = self.column(term)
        is_flag = term[0] == "part" and column.keys() <= {0, 1, None}
        for value, mask in column.items() if len(column) <= MAX_VALUES else ():
            if value is None and term[0] == "part":
                continue
            key = (term, "is", ("const", value))
            if is_flag and not value:  # An unset flag says only what a tile is not.
                yield _test(key, mask, cost + NEGATION_COST, vague=True)
                continue
            yield _test(key, mask, cost)
            if negate and mask != self.everything and not is_flag:
                key = (term, "is-not", ("const", value))
                yield _test(key, self.everything & ~mask, cost + NEGATION_COST, vague=True)

    def _kinds(self, term: Term, cost: float) -> Iterator[Test]:
        yield from self._equalities(term, cost)
        for channel in self.parts(term):
            yield from self._equalities(channel, cost + 0.05)

    def _values(self, term: Term, discount: float = 0.0) -> Iterator[Test]:
        name, column = term[1], self.column(term)
        if name in self._reading.clocks:
            numbers = [value for value in column if isinstance(value, int)]
            yield from self._thresholds(term, 2.0, {min(numbers), max(numbers), 0, 1})
        elif name in (LOOK, self._reading.controls.value):
            yield from self._kinds(term, 1.5)
        else:
            if self._is_counter(name):
                yield from self._thresholds(term, 0.98 - discount)
            yield from self._kinds(term, 1.0 - discount)

    def _is_counter(self, name: str) -> bool:
        pairs = {(e.scene.values[name], e.scene.after.values[name]) for e in self.examples}
        if not all(type(value) is int for pair in pairs for value in pair):
            return False
        rises = Counter(new - old for old, new in pairs if new != old)
        return any(count > 1 for count in rises.values())

    def _thresholds(self, term: Term, cost: float, at: Iterable[int] = ()) -> Iterator[Test]:
        column = {v: mask for v, mask in self.column(term).items() if isinstance(v, int)}
        for bound in (sorted(at) or sorted(column))[:MAX_VALUES]:
            above = union(mask for value, mask in column.items() if value >= bound)
            below = union(mask for value, mask in column.items() if value <= bound)
            for comparison, mask, extra in (("at-least", above, 0), ("at-most", below, 0.1)):
                if mask != self.everything:
                    yield _test((term, comparison, ("const", bound)), mask, cost + extra)

    def _amounts(self, term: Term, cost: float) -> Iterator[Test]:
        column = self.column(term)
        none = column.get(0, 0)
        yield _test((term, "is", ("const", 0)), none, cost)
        yield _test((term, "is", ("const", 1)), column.get(1, 0), cost + 0.4)
        yield _test((term, "is-not", ("const", 0)), self.everything & ~none, cost + 0.4, vague=True)
        yield _test(
            (term, "is-not", ("const", 1)),
            self.everything & ~column.get(1, 0),
            cost + 1,
            vague=True,
        )

    def _matches(self, subject: Term, others: list[Term]) -> Iterator[Test]:
        """Tests that two things agree, in whole or in one channel."""
        channels = [term for term in self.parts(subject) if len(self.column(term)) > 3]
        for other in others:
            if other[1] in (LOOK, TALLY, self._reading.controls.value, *self._reading.clocks):
                continue
            yield from self._match(subject, other, 1.3)
            for channel in channels:
                twin = ("part", other, channel[2])
                yield from self._match(channel, twin if twin in self.parts(other) else other, 1.1)

    def _match(self, one: Term, other: Term, cost: float) -> Iterator[Test]:
        mask = self.equal(one, other)
        if sum(bool(mask & examples) for examples in self.column(one).values()) > 1:
            yield _test((one, "is", other), mask, cost)
            yield _test((one, "is-not", other), self.everything & ~mask, cost + 0.7, vague=True)


def _test(key: tuple[Term, str, Term], holds: int, cost: float, *, vague: bool = False) -> Test:
    pins = not vague and key[2][0] == "const"
    return Test(key, holds, cost, root(key[0]), pins, vague)


def _tiles(examples: list[Example]) -> list[Tile]:
    tiles = {tile: None for example in examples for tile in example.scene.state.grid.counts}
    return list(tiles)[:MAX_COUNTED]


def _counted(examples: list[Example]) -> list[Tile]:
    """The tiles whose number has been seen to change."""
    tiles: dict[Tile, None] = {}
    for example in examples:
        before, after = example.scene.state.grid, example.scene.after.grid
        if example.changes or example.sweeps:
            counts = before.counts | after.counts
            tiles |= {t: None for t in counts if before.counts[t] != after.counts[t]}
    return list(tiles)[:MAX_COUNTED]
