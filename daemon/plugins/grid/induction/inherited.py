"""Checks the laws from an earlier epoch against the evidence of this one."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from minutebook.daemon.plugins.grid.induction.conditions import Conditions
from minutebook.daemon.plugins.grid.induction.terms import Term, reader
from minutebook.daemon.plugins.grid.reading.examples import Example, Reading
from minutebook.daemon.plugins.grid.reading.sweeps import swept_cells
from minutebook.daemon.plugins.grid.rules import Law
from minutebook.daemon.plugins.grid.runtime.scene import Scene
from minutebook.memory.rulebook.inducer.row_sets import select

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "is": operator.eq,
    "is-not": operator.ne,
    "at-least": lambda value, bound: isinstance(value, int) and value >= bound,
    "at-most": lambda value, bound: isinstance(value, int) and value <= bound,
}


def unrefuted_laws(reading: Reading, conditions: Conditions) -> dict[Law, int]:
    """Return the laws that no example refutes, each with the examples that it applies to."""
    upheld = {}
    for law in reading.inherited.laws if reading.inherited else ():
        is_vague = any(target[0] == "unknown" for target, _ in law.then)
        if is_vague or not set(law.values()) <= set(conditions.names):
            continue
        tests = [(reader(one), COMPARISONS[how], reader(other)) for one, how, other in law.when]
        holds = conditions.where(partial(_passes, tests))
        cases = select(reading.examples, holds)
        if all(_came_true(example, *effect) for example in cases for effect in law.then):
            upheld[law] = holds
    return upheld


def _passes(tests: list[tuple[Any, Any, Any]], example: Example) -> bool:
    return all(compare(one(example.scene), other(example.scene)) for one, compare, other in tests)


def _came_true(example: Example, target: Term, term: Term) -> bool:
    scene: Scene = example.scene
    new, after = reader(term)(scene), scene.after
    match target:
        case ("place",):
            return bool(new == scene.to or (new < 0 and not scene.moves))
        case ("held",):
            return not scene.moves
        case ("outcome",):
            return bool(after.outcome == new)
        case ("value", name):
            return bool(after.values[name] == new)
    cells = [scene.cell(target[1])] if target[0] == "cell" else swept_cells(scene, target)
    free = {-1, -2, example.hidden, *(example.changes if target[0] != "cell" else ())}
    return all(cell in free or after.grid.tiles[cell] == new for cell in cells)
