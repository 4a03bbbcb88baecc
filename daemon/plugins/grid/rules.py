"""Makes the data of grid rules, and reads it back into the objects that it was made from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.induction.terms import Term, is_known, root
from minutebook.daemon.plugins.grid.runtime.perception import (
    LOOK,
    Avatar,
    View,
    frozen,
    thawed,
)
from minutebook.daemon.plugins.grid.runtime.scene import TALLY, Controls, Tally
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.family import RuleItem

NAME = "grid"
VIEWS = {
    "rows": "row by row",
    "channels-last": "row by row, each tile a list of channels",
    "channels-first": "one channel after another; a tile is written as the list of its channels",
    "layers": "one channel in each; a tile is written as the list of its channels",
    "text": "as lines of text",
}
"""The forms of view, each with its words."""
TARGETS = ("place", "held", "outcome", "unknown", "value", "cell", "all", "beside")
"""What a law can change."""


def rule_item(name: str, text: str, kind: str, /, **data: Any) -> RuleItem:
    """A rule whose data `Rules` can read."""
    plain = {key: thawed(value) for key, value in data.items()}
    return RuleItem(name, text, {"family": NAME, "kind": kind} | plain)


class Law(NamedTuple):
    """Effects that share their conditions."""

    when: tuple[Any, ...]
    then: tuple[tuple[Term, Term], ...]

    def values(self) -> Iterator[str]:
        terms = [root(term) for one, _, other in self.when for term in (one, other)]
        terms += [term for target, new in self.then for term in (target, root(new))]
        return (term[1] for term in terms if term[0] in ("value", "after", "plus"))

    def is_known(self) -> bool:
        """Whether the runtime has all its terms and targets. A stored law may have others."""
        terms = [term for one, _, other in self.when for term in (one, other)]
        terms += [new for _, new in self.then]
        return all(map(is_known, terms)) and all(target[0] in TARGETS for target, _ in self.then)


class Rules:
    """Any mixture of rules, since some may have been reverted and others not."""

    def __init__(self, rules: Mapping[str, Json]) -> None:
        self.kinds: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        for name, data in rules.items():
            self.kinds[data["kind"]][name] = {key: frozen(value) for key, value in data.items()}
        grid, self.body = self._first("view"), self._first("avatar")
        is_readable = grid.get("form") in VIEWS
        self.view = View(*(grid[f.name] for f in fields(View))) if is_readable else None
        self.avatar = Avatar(*(self.body[f.name] for f in fields(Avatar))) if self.body else None

    def controls(self) -> Controls:
        kinds = self.kinds
        moves = {data["action"]: (data["verb"], data["way"]) for data in kinds["move"].values()}
        drifts = {data["tile"]: data["way"] for data in kinds["drift"].values()}
        tally = Tally(*data["tally"]) if (data := self._first("tally")) else None
        for data in kinds["heading"].values():
            if data["value"] in self._shown():
                shown_in = data["value"], data["channel"], dict(data["headings"])
                return Controls(moves, *shown_in, drifts, tally)
        return Controls(moves, drifts=drifts, tally=tally)

    def laws(self) -> dict[str, Law]:
        """A reverted rule may speak of a value that the present view does not have."""
        controls = self.controls()
        values = self._shown() | {controls.value, controls.tally and TALLY}
        laws = {name: Law(data["when"], data["then"]) for name, data in self.kinds["law"].items()}
        return {
            name: law
            for name, law in laws.items()
            if law.is_known() and set(law.values()) <= values
        }

    def _first(self, kind: str) -> dict[str, Any]:
        return next(iter(self.kinds[kind].values()), {})

    def _shown(self) -> set[str]:
        if not (self.view and self.avatar):
            return set()
        look = {LOOK} if self.avatar.marks or self.avatar.layer else set()
        return set(self.view.names) - set(self.avatar.coordinates) | look
