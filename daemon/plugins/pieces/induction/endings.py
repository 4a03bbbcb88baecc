"""Learns what wins and what loses, and lists guesses at the goal."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.reading.examples import Example, Examples
from minutebook.daemon.plugins.pieces.runtime.board import is_piece
from minutebook.daemon.plugins.pieces.runtime.goals import Fact, holds
from minutebook.daemon.plugins.pieces.runtime.turn import Moment
from minutebook.daemon.plugins.pieces.runtime.world import Ending, Key, look_up
from minutebook.daemon.plugins.pieces.traits import Traits
from minutebook.memory.rulebook.inducer.covering import Effect, Problem, Test, cover

COSTS = {
    "won": {"all-on": 1.0, "filled": 1.05, "shows": 1.1, "some-on": 1.15, "met": 1.3},
    "lost": {"some-on": 1.0, "within": 1.05, "met": 1.1, "fell": 1.2, "shows": 1.3},
}
PATTERN_COSTS = {"channels": 0.9, "none": 1.2, "uniform": 1.3, "copy": 0.9, "layout": 2.5}
OTHER_COST = 1.6
COINCIDENCE_COST = 2.2
"""For a fact that often holds by chance, and so may not be what joins two rules into one."""
MAX_LAYOUTS = 2
"""If wins show more layouts than this, the goal is not to reach one of them."""
MAX_GUESSES = 12
MAX_BLURRED = 12
"""The most last frames that are predicted well, and may be given up for one that is not."""


class Row(NamedTuple):
    moment: Moment
    outcome: str
    is_halfway: bool = False


class Endings:
    def __init__(
        self,
        examples: Examples,
        traits: Traits,
        inherited: list[Ending],
        limit: tuple[str, Any] | None,
    ) -> None:
        """`limit` is a value and the reading at which it runs out, which explains those losses."""
        self._examples, self._traits, self._limit = examples, traits, limit
        self._ask = look_up(dict(traits)).get
        self.traits: dict[Key, Any] = {("runs-out",): limit} if limit else {}
        """Those about how an episode ends, and about the contents that may help to win it."""
        self._rows = self._read()
        self.rules: list[Ending] = []
        for outcome in ("lost", "won"):
            self.rules += [e for e in inherited if e.outcome == outcome and self._stands(e)]
            self.rules += self._learn(outcome)
        self.traits |= self._hopes()

    def flukes(self) -> int:
        """Count the rules that rest on one step, beyond one an outcome. They explain nothing."""
        supports = (sum(_meets(rule.facts, row) for row in self._rows) for rule in self.rules)
        return max(sum(support == 1 for support in supports) - len(COSTS), 0)

    def guesses(self) -> list[tuple[Fact, ...]]:
        """Goals that fit the evidence. After a win they stand in for a rule that is too narrow."""
        wins = [row.moment for row in self._rows if row.outcome == "won"]
        others = [row for row in self._judged("won") if row.outcome != "won"]
        fitting = (
            facts
            for facts in self._goals()
            if Ending("won", facts) not in self.rules
            and all(holds(fact, moment) for fact in facts for moment in wins)
            and not any(_meets(facts, row) for row in others)
        )
        return list(itertools.islice(fitting, MAX_GUESSES if len(wins) < 3 else 0))

    def _read(self) -> list[Row]:
        examples = itertools.filterfalse(self._ran_out, self._examples.all)
        attempts = [(example.attempt(self._ask), example.outcome) for example in examples]
        for outcome in COSTS:
            exact = [not attempt.distance for attempt, o in attempts if o == outcome]
            if not all(exact) and sum(exact) <= MAX_BLURRED:
                self.traits["blurs", outcome] = True
        usable = [(a, o) for a, o in attempts if o != "playing" or not a.distance]
        rows = [Row(attempt.moment, outcome) for attempt, outcome in usable]
        if any(attempt.is_cut_short for attempt, _ in usable):
            whole = {o for a, o in usable if not a.distance and a.halfway.board != a.moment.board}
            cut = {o for a, o in usable if a.is_cut_short}
            self.traits["halts",] = (
                cut.pop() if len(cut) == 1 and whole - cut - {"playing"} else True
            )
            rows += [Row(a.halfway, o, is_halfway=True) for a, o in usable if o == "playing"]
        return rows

    def _ran_out(self, example: Example) -> bool:
        if self._limit is None or example.outcome != "lost":
            return False
        name, last = self._limit
        return bool(example.after.values[name] == last)

    def _hopes(self) -> dict[Key, Any]:
        """For each container, what it has held, other than ground and what a loss turns on."""
        losses = [fact for rule in self.rules if rule.outcome == "lost" for fact in rule.facts]
        unwanted = {self._ask(("ground",)), *(tile for fact in losses for tile in _tiles(fact))}
        held: dict[Key, dict[Tile, None]] = {}
        for moment, *_ in self._rows:
            for cell, container in moment.opened.items():
                if (tile := moment.board.drawn(self._ask)[cell]) not in unwanted:
                    held.setdefault(("hopes", container), {})[tile] = None
        return {key: tuple(tiles) for key, tiles in held.items()}

    def _stands(self, rule: Ending) -> bool:
        rows = self._judged(rule.outcome)
        return all(row.outcome == rule.outcome for row in rows if _meets(rule.facts, row))

    def _judged(self, outcome: str) -> list[Row]:
        """The rows that a rule for this outcome is asked about. A loss comes before a win."""
        halts = self.traits.get(("halts",)) in (True, outcome)
        losses = [rule for rule in self.rules if rule.outcome == "lost" and outcome == "won"]
        rows = (row for row in self._rows if halts or not row.is_halfway)
        return [row for row in rows if not any(_meets(rule.facts, row) for rule in losses)]

    def _learn(self, outcome: str) -> list[Ending]:
        def where(flags: Iterator[bool]) -> int:
            return sum(1 << number for number, flag in enumerate(flags) if flag)

        rows = self._judged(outcome)
        due = [r for r in rows if r.outcome == outcome]
        due = [r for r in due if not any(_meets(rule.facts, r) for rule in self.rules)]
        facts = {fact: None for row in due[:12] + due[-12:] for fact in self._facts(row.moment)}
        layouts = dict.fromkeys(_layout(row.moment) for row in due)
        facts |= layouts if outcome == "won" and len(layouts) <= MAX_LAYOUTS else {}
        tests = []
        for fact in facts:
            mask, cost = where(holds(fact, row.moment) for row in rows), _cost(fact, outcome)
            tests.append(Test(fact, mask, cost, fact, vague=cost >= COINCIDENCE_COST))
        effect = Effect(outcome, where(row.outcome == outcome for row in rows))
        wanted = {id(row) for row in due}
        changed = where(id(row) in wanted for row in rows)
        found = cover(Problem((1 << len(rows)) - 1, changed, [effect], tests))
        return [Ending(outcome, tuple(test.key for test in rule.tests)) for rule in found]

    def _facts(self, moment: Moment) -> Iterator[Fact]:
        """Yield what is true of a moment."""
        board = moment.board
        pairs = dict.fromkeys((kind, board.terrain.tiles[cell]) for cell, kind, _ in board.pieces)
        kinds = dict.fromkeys(kind for kind, _ in pairs)
        facts: list[Fact] = [(f, *p) for p in pairs for f in ("some-on", "all-on", "filled")]
        facts += [("met", *pair) for pair in moment.contacts]
        facts += [("fell", moment.drop)] * (moment.drop > 1)
        facts += [("shows", tile, 0) for tile in self._examples.most]
        facts += [("shows", tile, board.showing(tile)) for tile in self._examples.changing]
        facts += [("within", *p, n) for p in itertools.combinations(kinds, 2) for n in (0, 1)]
        for form, size in (("in-row", board.terrain.height), ("in-column", board.terrain.width)):
            facts += [(form, kind, line) for kind in kinds for line in (0, 1, size - 2, size - 1)]
        facts += self._patterns()
        return (fact for fact in facts if holds(fact, moment))

    def _patterns(self) -> Iterator[Fact]:
        if any(key[0] == "steered" for key in self._traits):
            return
        grid, changing = self._examples.all[0].before.grid, self._examples.changing
        if isinstance(changing[0], tuple):
            pairs = itertools.combinations(range(min(len(changing[0]), 4)), 2)
            yield from (("channels", *pair) for pair in pairs)
        if len(changing) > 2:
            yield from (("none", *sorted(set(changing) - {tile})) for tile in changing[:6])
            yield "uniform", *sorted(changing)
        field = self._examples.field
        for axis, size in enumerate((grid.height, grid.width)):
            first, end = field[axis], field[axis] + field[axis + 2]
            for half in sorted({size // 2, (size + 1) // 2}):
                if half and (end <= size - half or first >= half):
                    yield "copy", half * (1 - axis), half * axis

    def _goals(self) -> Iterator[tuple[Fact, ...]]:
        """Yield the goals that the traits give some way to reach, likeliest first."""
        ask, most = self._ask, self._examples.most
        kinds = [tile for tile in most if is_piece(ask, tile) and not ask(("roams", tile))]
        kinds.sort(key=lambda kind: bool(ask(("steered", kind))))
        placings = [
            (kind, tile)
            for kind in kinds
            for tile in sorted(most, key=most.__getitem__)
            if (ask(("meets", kind, tile)) or ask(("meets", None, tile))) == ("yields",)
            and not is_piece(ask, tile)
        ]
        singles = [("filled" if most[k] > most[t] else "all-on", k, t) for k, t in placings]
        yield from ((fact,) for fact in singles if most[fact[2]] <= 2 * most[fact[1]])
        yield from ((fact,) for fact in self._patterns() if fact[0] != "uniform")
        steers = any(ask(("steered", kind)) for kind in kinds)
        removable = {tile for key, how in self._traits.items() for tile in self._removes(key, how)}
        cleared = [tile for tile in self._examples.changing if tile in removable]
        yield from ((("shows", t, 0),) for t in cleared if not steers or t != ask(("ground",)))
        for one, other in itertools.combinations(singles, 2):
            if one[1] != other[1]:
                yield one, other
        for tile, fact in itertools.product(cleared, singles):
            if ask(("leaves", fact[1], tile)) is not None and tile != fact[2]:
                yield ("shows", tile, 0), fact

    def _removes(self, key: Key, value: Any) -> Sequence[Tile]:
        """The tiles that a trait can take out of sight."""
        match key, value:
            case ("meets", mover, target), (how, *_) if how != "blocks":
                movers = [mover] if mover is not None else self._examples.changing
                gone = [
                    m for m in movers if is_piece(self._ask, m) and how in ("swallows", "merges")
                ]
                is_hidden = how == "yields" and not is_piece(self._ask, target)
                return gone + [target] * (is_hidden or how in ("is-taken", "merges", "becomes"))
            case ("leaves" | "flips", _, tile), _:
                return [tile]
            case ("look", kind, tile), _:
                return [kind, tile]
        return []


def _layout(moment: Moment) -> Fact:
    pieces = {cell: kind for cell, kind, _ in moment.board.pieces}
    return "layout", *moment.board.terrain.changed(pieces).tiles


def _meets(facts: tuple[Fact, ...], row: Row) -> bool:
    return all(holds(fact, row.moment) for fact in facts)


def _tiles(fact: Fact) -> tuple[Tile, ...]:
    """Those that a fact is about."""
    if fact[0] == "fell":
        return ()
    return fact[1:2] if fact[0] in ("shows", "in-row", "in-column") else fact[1:3]


def _cost(fact: Fact, outcome: str) -> float:
    if fact[0] in ("shows", "within") and fact[-1]:
        return COINCIDENCE_COST
    return (COSTS[outcome] | PATTERN_COSTS).get(fact[0], OTHER_COST)
