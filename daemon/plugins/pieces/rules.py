"""Writes traits and endings as rules that a person reads, and those rules as an executable."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from minutebook.daemon.plugins.grid.rules import Rules, rule_item
from minutebook.daemon.plugins.grid.runtime import perception
from minutebook.daemon.plugins.grid.writing.code import exceptions_code
from minutebook.daemon.plugins.pieces.runtime import (
    board,
    goals,
    hints,
    motion,
    toggles,
    turn,
    world,
)
from minutebook.daemon.plugins.pieces.runtime.board import Key
from minutebook.daemon.plugins.pieces.runtime.goals import Fact
from minutebook.daemon.plugins.pieces.runtime.world import Ending
from minutebook.daemon.plugins.pieces.traits import Traits, is_known, words
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.bundling import bundle, dict_code
from minutebook.memory.rulebook.inducer.english import listed, show, slug
from minutebook.memory.rulebook.inducer.family import RuleItem

NAME = "pieces"
FACTS = {
    "some-on": "some piece {0} is on tile {1}",
    "all-on": "every piece {0} is on tile {1}",
    "filled": "every tile {1} has a piece {0} on it",
    "shows": "the number of tiles {0} showing is {1}",
    "met": "piece {0} has run into tile {1}",
    "none": "none of the tiles {all} is left",
}
EXPORTS = """\
init, sync, step = WORLD.init, WORLD.sync, WORLD.step
render, outcome, explain = WORLD.render, WORLD.outcome, WORLD.explain
guesses, search_aims, search_distance = HINTS.guesses, HINTS.aims, HINTS.distance
search_outline, search_experiments, search_risk = HINTS.outline, HINTS.experiments, HINTS.risk
"""

_item = partial(rule_item, NAME)


class PieceRules(Rules):
    """Stored rules, less any whose trait or fact the simulator does not have."""

    def traits(self) -> dict[Key, Any]:
        stored = self.kinds["trait"].values()
        return {d["key"]: d["value"] for d in stored if is_known(d["key"], d["value"])}

    def endings(self) -> dict[str, Ending]:
        return {n: Ending(d["outcome"], d["facts"]) for n, d in self._with_facts("ending").items()}

    def guesses(self) -> dict[str, tuple[Fact, ...]]:
        return {name: data["facts"] for name, data in self._with_facts("guess").items()}

    def _with_facts(self, kind: str) -> dict[str, dict[str, Any]]:
        stored = self.kinds[kind].items()
        return {name: d for name, d in stored if all(fact[0] in FACTS for fact in d["facts"])}


def rule_items(
    traits: Traits, endings: list[Ending], guesses: list[tuple[Fact, ...]], actions: int
) -> Iterator[RuleItem]:
    for key, value in traits.items():
        name = slug(*("any" if part is None else part for part in key))
        yield _item(name, words(key, value), "trait", key=key, value=value)
    for outcome, facts in endings:
        name = slug("win" if outcome == "won" else "lose", *(facts[0][:3] if facts else ()))
        text = f"The episode is {outcome} when {_words(facts)}."
        yield _item(name, text, "ending", outcome=outcome, facts=facts)
    for facts in guesses:
        text = f"A guess at the goal: {_words(facts)}."
        yield _item(slug("guess", *(p for f in facts for p in f)), text, "guess", facts=facts)
    otherwise = (
        "Tiles that are not pieces are terrain, and stay as they are. Unless a rule says "
        f"otherwise, a piece is blocked by all but open ground, and each of the {actions} actions "
        "does nothing. Where the board shows both a loss and a win, it is a loss."
    )
    yield _item("otherwise", otherwise, "default", actions=actions)


def write(data: Mapping[str, Json]) -> str | None:
    rules = PieceRules(data)
    traits, kinds = rules.traits(), rules.kinds
    if not rules.view or ("ground",) not in traits:
        return None
    names = {d["key"]: name for name, d in kinds["trait"].items() if d["key"] in traits}
    actions = max((d["actions"] for d in kinds["default"].values()), default=0)
    imports, runtime = bundle(perception, board, motion, turn, goals, toggles, world, hints)
    sections = [
        '"""Pieces on a board: the rules, and then the code that runs them."""\n\n' + imports,
        dict_code("TRAITS", traits, {key: words(key, value) for key, value in traits.items()}),
        dict_code("ENDINGS", {name: tuple(ending) for name, ending in rules.endings().items()}),
        dict_code("GUESSES", rules.guesses()),
        dict_code("NAMES", names | {("view",): next(iter(kinds["view"]))}),
        exceptions_code(data),
        runtime,
        f"WORLD = World({rules.view!r}, TRAITS, ENDINGS, NAMES, EXCEPTIONS)\n"
        f"HINTS = Hints(WORLD, GUESSES, actions={actions!r})\n{EXPORTS}",
    ]
    return "\n\n\n".join(sections)


def _words(facts: tuple[Fact, ...]) -> str:
    phrases = [
        f"tile {show(terms[1])} has been clicked"
        if form == "met" and terms[0] is None
        else FACTS[form].format(*map(show, terms), all=show(terms))
        for form, *terms in facts
    ]
    return listed(phrases or ["any action is taken"])
