"""Rules from before this epoch. They stand for as long as the new evidence does not refute them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from minutebook.daemon.plugins.grid.reading.directions import PerceptPair
from minutebook.daemon.plugins.grid.rules import NAME, Law, Rules
from minutebook.daemon.plugins.grid.runtime.perception import Avatar, Tile, View
from minutebook.daemon.plugins.grid.runtime.scene import Controls, Scene, State
from minutebook.memory.rulebook.inducer.family import InductionTask


@dataclass(frozen=True)
class InheritedRules:
    """The inherited laws, and the reading of observations in which they are written."""

    view: View
    avatar: Avatar
    controls: Controls
    ground: Tile
    laws: tuple[Law, ...]

    def view_for(self, found: View) -> View | None:
        """The old view, unless the observations now hold other values, or another grid."""
        if (found.form, found.arrays) != (self.view.form, self.view.arrays):
            return None
        same = _roots(found.fields) == _roots(self.view.fields)
        return self.view if same else found

    def controls_for(self, found: Controls, steps: list[PerceptPair]) -> Controls:
        """Keep the old directions unless a step went another way, and add those of new actions."""
        old = self.controls
        for before, action, after in steps:
            scene = Scene(old, State(*before, before, None), action)
            if action in old.moves and after.at in {*scene.neighbours} - {scene.cell("ahead")}:
                return found
        alike = (found.value, found.headings) == (old.value, old.headings) or not old.value
        moves = found.moves | old.moves if alike else old.moves
        return replace(old, moves=moves, drifts={}, tally=None)


def find_inherited(task: InductionTask) -> InheritedRules | None:
    rules = Rules(task.data(NAME) if task.inherited else {})
    laws = tuple(law for name, law in rules.laws().items() if name in task.inherited)
    if not (laws and rules.view and rules.avatar):
        return None
    return InheritedRules(rules.view, rules.avatar, rules.controls(), rules.body["ground"], laws)


def _roots(fields: Iterable[tuple[Any, ...]]) -> set[Any]:
    return {path[:1] for path in fields}
