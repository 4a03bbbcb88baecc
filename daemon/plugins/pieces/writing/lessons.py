"""Writes traits, endings and guesses out as lessons: the rulebook that a person reads."""

from collections.abc import Iterator
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import thawed
from minutebook.daemon.plugins.pieces.runtime.goals import Fact
from minutebook.daemon.plugins.pieces.runtime.world import Ending
from minutebook.daemon.plugins.pieces.traits import Traits
from minutebook.daemon.plugins.pieces.writing.wording import words
from minutebook.memory.rulebook.inducer.english import listed, show, slug
from minutebook.memory.rulebook.inducer.family import Lesson

NAME = "pieces"
FACTS = {
    "some-on": "some piece {0} is on tile {1}",
    "all-on": "every piece {0} is on tile {1}",
    "filled": "every tile {1} has a piece {0} on it",
    "shows": "the number of tiles {0} showing is {1}",
    "met": "piece {0} has run into tile {1}",
    "fell": "a steered piece has fallen {0} cells or more",
    "within": "pieces {0} and {1} are at most {2} cells apart",
    "in-row": "some piece {0} is in row {1}",
    "in-column": "some piece {0} is in column {1}",
    "channels": "channels {0} and {1} agree in every tile",
    "uniform": "only one of the tiles {all} is left",
    "none": "none of the tiles {all} is left",
    "copy": "every tile is like the one {0} down and {1} to the right of it",
    "layout": "the tiles, row by row, are {all}",
}


def lessons(
    traits: Traits, endings: list[Ending], guesses: list[tuple[Fact, ...]], actions: int
) -> Iterator[Lesson]:
    for key, value in traits.items():
        name = slug(*("any" if part is None else part for part in key))
        yield _lesson(name, words(key, value), "trait", key=key, value=value)
    for outcome, facts in endings:
        name = slug("win" if outcome == "won" else "lose", *(facts[0][:3] if facts else ()))
        text = f"The episode is {outcome} when {_facts(facts)}."
        yield _lesson(name, text, "ending", outcome=outcome, facts=facts)
    for facts in guesses:
        text = f"A guess at the goal: {_facts(facts)}."
        yield _lesson(slug("guess", *(p for f in facts for p in f)), text, "guess", facts=facts)
    otherwise = (
        "Tiles that are not pieces are terrain, and stay as they are. Unless a rule says "
        f"otherwise, a piece is blocked by all but open ground, and each of the {actions} actions "
        "does nothing. Where the board shows both a loss and a win, it is a loss."
    )
    yield _lesson("otherwise", otherwise, "default", actions=actions)


def _facts(facts: tuple[Fact, ...]) -> str:
    phrases = [
        f"tile {show(terms[1])} has been clicked"
        if form == "met" and terms[0] is None
        else FACTS[form].format(*map(show, terms), all=show(terms))
        for form, *terms in facts
    ]
    return listed(phrases or ["any action is taken"])


def _lesson(name: str, text: str, kind: str, /, **data: Any) -> Lesson:
    return Lesson(
        name, text, {"family": NAME, "kind": kind} | {k: thawed(v) for k, v in data.items()}
    )
