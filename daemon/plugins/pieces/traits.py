"""The traits that rules can give to tiles and actions: what each costs, and how it reads.

A trait is a key and a value. The key is its form and then its subjects, as in `("slides", 7)`.
The costs are the prior over rules.
"""

from collections.abc import Mapping
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE
from minutebook.daemon.plugins.grid.writing.wording import direction_words
from minutebook.daemon.plugins.pieces.runtime.board import Key
from minutebook.memory.rulebook.inducer.english import sentence, show

Traits = Mapping[Key, Any]
Edit = dict[Key, Any]
"""New values for some traits. None removes one."""

FORMS: dict[str, tuple[float, str]] = {
    "ground": (0, "tile {value} is open ground, which any piece can move onto"),
    "action": (1.0, "action {0} {value}"),
    "steered": (0.6, "tile {0} is a piece that the actions steer, {value}"),
    "loose": (0.2, "tile {0} is a piece: it can move, and has terrain beneath it"),
    "falls": (1.2, "piece {0} falls, {value}"),
    "slides": (1.0, "once it moves, piece {0} slides on until it is blocked"),
    "body": (0.7, "cells of piece {0} join adjacent cells of body {value}, and move as one"),
    "leads": (1.8, "piece {0} is steered before the others"),
    "meets": (0.8, "when {0} moves into tile {1}, {value}"),
    "leaves": (1.1, "when piece {0} moves off tile {1}, that tile becomes {value}"),
    "look": (1.0, "piece {0} on tile {1} is drawn as {value}"),
    "on-top": (1.0, "piece {0} is drawn over any piece that shares its cell"),
    "keypad": (0.7, "actions from {value}"),
    "click": (0.5, "a click on {0} {value}"),
    "flips": (0.5, "when reached by a click on {0}, tile {1} becomes {value}"),
    "blurs": (0, "the last frame of an episode that is {0} is unknown"),
}
"""For each form: its cost, and its words, in which `{0}` and `{1}` are the key's subjects."""
VALUES: dict[str, dict[Any, tuple[float, str]]] = {
    "steered": {
        "with": (0, "the way that they point"),
        "mirrored": (0.3, "with left and right swapped"),
        "upended": (0.5, "with up and down swapped"),
        "against": (0.4, "the opposite way"),
    },
    "falls": {"fully": (0, "all the way at once"), "stepwise": (0.1, "a cell each step")},
    "meets": {
        ("yields",): (0, "it enters"),
        ("blocks",): (0.1, "it is blocked"),
        ("is-pushed",): (0, "it pushes that piece along, if there is room"),
        ("is-taken",): (0.3, "it enters, and that piece is gone"),
        ("swallows",): (0.4, "it is gone"),
    },
    "click": {
        "cell": (0, "reaches that cell"),
        "plus": (0.1, "reaches that cell and the four beside it"),
        "nothing": (0.2, "does nothing"),
    },
    "action": {("move", way): (0, f"steers {direction_words(way)}") for way in CLOCKWISE},
}
"""For the forms whose values are named: the extra cost of each, and its words."""
GENERAL = ("meets", "click", "flips")
"""The forms whose first subject may be None, for any."""


def cost(key: Key, value: Any) -> float:
    is_particular = key[0] in GENERAL and key[1] is not None
    extra, _ = _value(key[0], value) or (0, "")
    return FORMS[key[0]][0] + extra + 0.25 * is_particular


def is_known(key: Key, value: Any) -> bool:
    """Whether the simulator has this trait. A stored rule may have one that it lacks."""
    return key[0] in FORMS and _value(key[0], value) is not None


def words(key: Key, value: Any) -> str:
    form, subjects = key[0], [show(subject) for subject in key[1:]]
    if form == "meets":
        subjects[0] = "a steered or pushed piece" if key[1] is None else f"piece {subjects[0]}"
    elif form in GENERAL:
        subjects[0] = "any tile" if key[1] is None else f"tile {subjects[0]}"
    elif form == "blurs":
        subjects[0] = key[1]
    _, text = _value(form, value) or (0, "")
    return sentence(FORMS[form][1].format(*subjects, value=text))


def _value(form: str, value: Any) -> tuple[float, str] | None:
    """The extra cost and the words of a value. None if the form has no such value."""
    match form, value:
        case "action", ("click", row, column):
            return 0.1, f"is a click on row {row}, column {column}"
        case "action", ("flip", *places):
            words = f"is a click that reaches these rows and columns: {show(places)}"
            return 1.5 + 0.3 * len(places), words
        case "click", ((_, _), *_):
            words = f"reaches the cells at these offsets, down and right: {show(value)}"
            return 1.0 + 0.1 * len(value), words
        case "keypad", (first, top, left, height, width, by_columns):
            return 0, (
                f"{first} on are clicks on the {height} by {width} cells from row {top}, column "
                f"{left}, {'column by column' if by_columns else 'row by row'}"
            )
    return VALUES[form].get(value) if form in VALUES else (0, show(value))
