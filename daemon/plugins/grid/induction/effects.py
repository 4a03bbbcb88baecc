"""The things that a step can change, and the effects that could account for each change."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.induction.conditions import Conditions
from minutebook.daemon.plugins.grid.induction.contents import clues
from minutebook.daemon.plugins.grid.induction.terms import Term, reader
from minutebook.daemon.plugins.grid.reading.examples import Example, Reading
from minutebook.daemon.plugins.grid.reading.sweeps import LINE, Sweep, swept_cells
from minutebook.daemon.plugins.grid.runtime.perception import LOOK, Tile
from minutebook.daemon.plugins.grid.runtime.scene import TALLY
from minutebook.memory.rulebook.inducer.covering import Effect
from minutebook.memory.rulebook.inducer.row_sets import select

MAX_CONSTANTS = 24
AHEAD, HERE = ("cell", "ahead"), ("cell", "here")

Option = tuple[Term, float]


class Target(NamedTuple):
    key: Term
    changed: int
    effects: list[Effect]


class Effects:
    def __init__(self, reading: Reading, conditions: Conditions) -> None:
        self._reading, self._conditions = reading, conditions
        self._where = conditions.where
        self._examples = reading.examples

    def vetoes(self) -> Target:
        """Return the target for blocked moves: those that fail although open ground is ahead."""
        moves, ground = self._reading.controls.moves, self._reading.ground
        still = self._where(lambda e: not e.scene.moves)
        open_ahead = self._where(
            lambda e: e.scene.action in moves and e.scene.verb == "move" and e.scene.ahead == ground
        )
        return Target(("held",), still & open_ahead, [Effect(("const", True), still)])

    def motion(self, held: int) -> Target:
        effects = [self._place(("step", "ahead"), 0, AHEAD)]
        moved = (example.scene for example in self._examples if example.scene.moves)
        jumps = [scene for scene in moved if scene.to != scene.cell("ahead")]
        for cell in (AHEAD, HERE):
            teleport = "twin", cell[1]
            if any(reader(teleport)(scene) == scene.to for scene in jumps):
                effects.append(self._place(teleport, 0.1, cell))
        effects = [effect._replace(fits=effect.fits | held) for effect in effects]
        return Target(("place",), self._where(lambda e: e.scene.moves) & ~held, effects)

    def changes(self) -> Iterator[Target]:
        yield from (self._value(name) for name in self._conditions.names if name != TALLY)
        yield from map(self._cell, LINE)
        tidy = [example for example in self._examples if not example.messy]
        yield from map(self._sweep, dict.fromkeys(s for e in tidy for s in e.sweeps))

    def outcome(self) -> Target:
        def outcome(example: Example) -> str:
            return example.scene.after.outcome

        return self._target(("outcome",), outcome, lambda example: outcome(example) != "playing")

    def _place(self, term: Term, cost: float, subject: Term) -> Effect:
        read = reader(term)

        def fits(example: Example) -> bool:
            place = read(example.scene)
            return bool(place == example.scene.to or (place < 0 and not example.scene.moves))

        return Effect(term, self._where(fits), cost, (subject,))

    def _cell(self, name: str) -> Target:
        term = ("cell", name)

        def result(example: Example) -> Tile:
            return example.scene.after.grid.padded[example.scene.cell(name)]

        def free(example: Example) -> bool:
            cell = example.scene.cell(name)
            return cell < 0 or cell == example.hidden or example.messy

        def changed(example: Example) -> bool:
            return (
                bool(example.changes)
                and example.scene.cell(name) in example.changes
                and not example.messy
            )

        options: list[Option] = [(("cell", other), 0.05) for other in LINE if other != name]
        options += [(("value", value), 0.01) for value in self._conditions.names if value != LOOK]
        subjects = (term,) if name in ("ahead", "here") else (AHEAD, term)
        if name in ("ahead", "here"):
            scenes = (example.scene for example in self._examples if changed(example))
            options += dict.fromkeys(clues(scenes, name, self._reading.ground))
        return self._target(term, result, changed, options, free, subjects)

    def _value(self, name: str) -> Target:
        term = ("value", name)

        def result(example: Example) -> Any:
            return example.scene.after.values[name]

        def changed(example: Example) -> bool:
            return bool(result(example) != example.scene.values[name])

        pairs = [(e.scene.values[name], result(e)) for e in self._examples if changed(e)]
        rises = {new - old for old, new in pairs if type(old) is type(new) is int}
        options: list[Option] = []
        if name == self._reading.controls.value:
            options += [(("face",), -0.6), *((("turn", q), -0.5) for q in (1, 2, 3))]
        elif name != LOOK:
            options += [
                (("plus", name, n), -0.02 if abs(n) == 1 else 0.1) for n in sorted(rises)[:8]
            ]
        for cell in (AHEAD, HERE):
            options += [(source, 0.05) for source in self._conditions.parts(cell)]
            options.append((cell, 0.01))
        options += [(("value", other), 0.4) for other in self._conditions.names if other != name]
        target = self._target(term, result, changed, options)
        if name in (LOOK, self._reading.controls.value, *self._reading.clocks):
            return target
        effects = [e._replace(subjects=self._dependencies(target, e)) for e in target.effects]
        return target._replace(effects=effects)

    def _dependencies(self, target: Target, effect: Effect) -> tuple[Term, ...]:
        """Return the subjects that a rule with this effect must test.

        They are the cell that changes along with the value, and the value itself if it is spent or
        replaced. Without them, a rule could create something out of nothing.
        """
        examples = select(self._examples, target.changed & effect.fits)
        subjects: list[Term] = [
            cell
            for cell in (AHEAD, HERE)
            if any(example.scene.cell(cell[1]) in example.changes for example in examples)
            and all(e.scene.cell(cell[1]) in (*e.changes, e.hidden) for e in examples)
        ][:1]
        is_gain = effect.key[0] == "plus" and effect.key[2] > 0
        if not is_gain and not any(example.scene.moves for example in examples):
            subjects.append(target.key)
        return tuple(subjects)

    def _sweep(self, sweep: Sweep) -> Target:
        def tidy(example: Example) -> Tile:
            return None if example.messy else example.sweeps.get(sweep)

        def fits(example: Example, tile: Tile) -> bool:
            after = example.scene.after.grid.tiles
            return example.messy or all(
                after[cell] == tile
                or cell == example.hidden
                or (sweep in example.sweeps and cell in example.changes)
                for cell in swept_cells(example.scene, sweep)
            )

        tiles = dict.fromkeys(tile for e in self._examples if (tile := tidy(e)) is not None)
        effects = [
            Effect(("const", tile), self._where(partial(fits, tile=tile)), 0.3)
            for tile in list(tiles)[:4]
        ]
        return Target(sweep, self._where(lambda e: tidy(e) is not None), effects)

    def _target(
        self,
        key: Term,
        result: Callable[[Example], Any],
        changed: Callable[[Example], bool],
        options: Sequence[Option] = (),
        free: Callable[[Example], bool] = lambda example: False,
        subjects: tuple[Term, ...] = (),
    ) -> Target:
        """Keep the options, and add the constants, that account for at least one change."""
        cases = [example for example in self._examples if changed(example)]
        if not cases:
            return Target(key, 0, [])
        constants = list(dict.fromkeys(map(result, cases)))[:MAX_CONSTANTS]
        options = [*options, *((("const", value), 0.0) for value in constants)]
        if key[0] in ("cell", "value"):
            options += _channel_changes(key, [(reader(key)(e.scene), result(e)) for e in cases])
        results: dict[Any, int] = defaultdict(int)
        for number, example in enumerate(self._examples):
            results[result(example)] |= 1 << number
        either_way, effects = self._where(free), []
        for term, cost in options:
            read = reader(term)
            if any(read(example.scene) == result(example) for example in cases):
                fits = either_way
                for value, mask in self._column(term).items():
                    fits |= mask & results.get(value, 0)
                effects.append(Effect(term, fits, cost, subjects))
        return Target(key, self._where(changed), effects)

    def _column(self, term: Term) -> dict[Any, int]:
        if term[0] == "const":
            return {term[1]: self._conditions.everything}
        return self._conditions.column(term)


def _channel_changes(term: Term, pairs: list[tuple[Any, Any]]) -> list[Option]:
    """Offer to set one channel, where that is all that changed."""
    settings = {}
    for old, new in pairs:
        if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
            channels = [c for c in range(len(old)) if old[c] != new[c]]
            if len(channels) == 1:
                settings["with", term, channels[0], new[channels[0]]] = 0.02
    return list(settings.items())[:MAX_CONSTANTS]
