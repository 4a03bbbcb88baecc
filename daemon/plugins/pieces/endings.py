"""Learns what wins and what loses, and lists guesses at the goal."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.examples import Examples
from minutebook.daemon.plugins.pieces.runtime.board import Key, is_piece, with_derived
from minutebook.daemon.plugins.pieces.runtime.goals import Fact, holds
from minutebook.daemon.plugins.pieces.runtime.turn import Turn
from minutebook.daemon.plugins.pieces.runtime.world import Ending
from minutebook.daemon.plugins.pieces.traits import Traits
from minutebook.memory.rulebook.inducer.covering import Effect, Problem, Test, cover

COSTS = {
    "won": {"all-on": 1.0, "filled": 1.05, "shows": 1.1, "some-on": 1.15, "none": 1.2, "met": 1.3},
    "lost": {"some-on": 1.0, "met": 1.1, "none": 1.2, "shows": 1.3},
}
OTHER_COST = 1.6
COINCIDENCE_COST = 2.2
"""For a fact that often holds by chance, and so may not be what joins two rules into one."""
MAX_GUESSES = 12
MAX_BLURRED = 12
"""The most last frames that are predicted well, and may be given up for one that is not."""


class Row(NamedTuple):
    turn: Turn
    outcome: str

    def meets(self, facts: Iterable[Fact]) -> bool:
        return all(holds(fact, self.turn) for fact in facts)


class Endings:
    def __init__(self, examples: Examples, traits: Traits, inherited: list[Ending]) -> None:
        self._examples, self._traits = examples, traits
        self._trait = with_derived(dict(traits)).get
        predicted = [(example.predict(self._trait), example.outcome) for example in examples.all]
        self._rows = [Row(p.turn, o) for p, o in predicted if o != "playing" or not p.distance]
        self.traits: dict[Key, Any] = {}
        """Those that call the last frame of an episode unknown."""
        self.rules: list[Ending] = []
        for outcome in ("lost", "won"):
            exact = [not p.distance for p, o in predicted if o == outcome]
            if not all(exact) and sum(exact) <= MAX_BLURRED:
                self.traits["blurs", outcome] = True
            self.rules += [e for e in inherited if e.outcome == outcome and self._is_unrefuted(e)]
            self.rules += self._learn(outcome)

    def coincidences(self) -> int:
        """Count the rules that rest on one step, beyond one an outcome. They explain nothing."""
        supports = (sum(row.meets(rule.facts) for row in self._rows) for rule in self.rules)
        return max(sum(support == 1 for support in supports) - len(COSTS), 0)

    def guesses(self) -> list[tuple[Fact, ...]]:
        """Goals that fit the evidence. After a win they stand in for a rule that is too narrow."""
        wins = [row for row in self._rows if row.outcome == "won"]
        others = [row for row in self._judged("won") if row.outcome != "won"]
        fitting = (
            facts
            for facts in self._goals()
            if Ending("won", facts) not in self.rules
            and all(row.meets(facts) for row in wins)
            and not any(row.meets(facts) for row in others)
        )
        return list(itertools.islice(fitting, MAX_GUESSES if len(wins) < 3 else 0))

    def _is_unrefuted(self, rule: Ending) -> bool:
        rows = self._judged(rule.outcome)
        return all(row.outcome == rule.outcome for row in rows if row.meets(rule.facts))

    def _judged(self, outcome: str) -> list[Row]:
        """The rows that a rule for this outcome is asked about. A loss comes before a win."""
        losses = [rule for rule in self.rules if rule.outcome == "lost" and outcome == "won"]
        return [row for row in self._rows if not any(row.meets(rule.facts) for rule in losses)]

    def _learn(self, outcome: str) -> list[Ending]:
        def where(flags: Iterator[bool]) -> int:
            return sum(1 << number for number, flag in enumerate(flags) if flag)

        def is_due(row: Row) -> bool:
            return row.outcome == outcome and not any(row.meets(rule.facts) for rule in self.rules)

        rows = self._judged(outcome)
        due = list(filter(is_due, rows))
        tests = []
        for fact in {f: None for row in due[:12] + due[-12:] for f in self._facts(row.turn)}:
            is_vague = fact[0] == "shows" and fact[2] > 0
            cost = COINCIDENCE_COST if is_vague else COSTS[outcome].get(fact[0], OTHER_COST)
            mask = where(holds(fact, row.turn) for row in rows)
            tests.append(Test(fact, mask, cost, fact, vague=is_vague))
        effect = Effect(outcome, where(row.outcome == outcome for row in rows))
        found = cover(Problem((1 << len(rows)) - 1, where(map(is_due, rows)), [effect], tests))
        return [Ending(outcome, tuple(test.key for test in rule.tests)) for rule in found]

    def _facts(self, turn: Turn) -> Iterator[Fact]:
        """Yield what is true after a turn."""
        board = turn.board
        pairs = dict.fromkeys((kind, board.terrain.tiles[cell]) for cell, kind in board.pieces)
        facts: list[Fact] = [(f, *p) for p in pairs for f in ("some-on", "all-on", "filled")]
        facts += [("met", *pair) for pair in turn.contacts]
        facts += [("shows", tile, 0) for tile in self._examples.most]
        facts += [("shows", tile, board.showing(tile)) for tile in self._examples.changing]
        return (fact for fact in (*facts, *self._all_but_one()) if holds(fact, turn))

    def _all_but_one(self) -> list[Fact]:
        """Where nothing is steered: that only one of the kinds of tile that change is left."""
        changing = self._examples.changing
        if len(changing) < 3 or any(key[0] == "steered" for key in self._traits):
            return []
        return [("none", *sorted(set(changing) - {tile})) for tile in changing[:6]]

    def _goals(self) -> Iterator[tuple[Fact, ...]]:
        """Yield the goals that the traits give some way to reach, likeliest first."""
        trait, most = self._trait, self._examples.most
        kinds = [tile for tile in most if is_piece(trait, tile)]
        kinds.sort(key=lambda kind: bool(trait(("steered", kind))))
        placings = [
            ("filled" if most[kind] > most[tile] else "all-on", kind, tile)
            for kind in kinds
            for tile in sorted(most, key=most.__getitem__)
            if (trait(("meets", kind, tile)) or trait(("meets", None, tile))) == ("yields",)
            and not is_piece(trait, tile)
        ]
        yield from ((fact,) for fact in placings if most[fact[2]] <= 2 * most[fact[1]])
        yield from ((fact,) for fact in self._all_but_one())
        steers = any(trait(("steered", kind)) for kind in kinds)
        removable = {tile for key, how in self._traits.items() for tile in self._removes(key, how)}
        for tile in self._examples.changing:
            if tile in removable and not (steers and tile == trait(("ground",))):
                yield (("shows", tile, 0),)
        yield from ((a, b) for a, b in itertools.combinations(placings, 2) if a[1] != b[1])

    def _removes(self, key: Key, value: Any) -> list[Tile]:
        """The tiles that a trait can take out of sight."""
        match key, value:
            case ("meets", mover, _), ("swallows",):
                movers = [mover] if mover is not None else self._examples.changing
                return [kind for kind in movers if is_piece(self._trait, kind)]
            case ("meets", _, tile), ("yields",) if not is_piece(self._trait, tile):
                return [tile]
            case (("meets", _, tile), ("is-taken",)) | (("leaves" | "flips", _, tile), _):
                return [tile]
            case ("look", kind, tile), _:
                return [kind, tile]
        return []
