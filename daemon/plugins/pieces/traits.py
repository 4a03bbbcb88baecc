"""The traits that rules can give to tiles and actions: what each costs, and how it reads.

A trait is a key and a value. The key is its form and then its subjects, as in `("slides", 7)`.
The costs are the prior over rules.
"""

from collections.abc import Mapping
from typing import Any

from minutebook.daemon.plugins.pieces.runtime.board import WAYS
from minutebook.daemon.plugins.pieces.runtime.world import Key

Traits = Mapping[Key, Any]
Edit = dict[Key, Any]
"""New values for some traits. None removes one."""

FORMS: dict[str, tuple[float, str]] = {
    "ground": (0, "tile {value} is open ground, which any piece can move onto"),
    "action": (1.0, "action {0} {value}"),
    "for": (1.6, "action {0} steers only piece {value}"),
    "needs": (1.5, "action {0} works only {value}"),
    "lifts": (1.2, "a piece that action {0} has just moved does not fall in that step"),
    "steered": (0.6, "tile {0} is a piece that the actions steer, {value}"),
    "loose": (0.2, "tile {0} is a piece: it can move, and has terrain beneath it"),
    "roams": (1.8, "tile {0} is a piece that moves by itself at each step: it {value}"),
    "bounces": (0.8, "when blocked, piece {0} {value}"),
    "falls": (1.2, "piece {0} falls, {value}"),
    "slides": (1.0, "once it moves, piece {0} slides on until it is blocked"),
    "exits": (1.4, "piece {0} can move off the edge of the grid, and is then gone"),
    "climbs": (1.8, "piece {0} steps up onto an obstacle one cell high"),
    "body": (
        0.7,
        "cells of piece {0} are joined to adjacent cells of body {value}, and move as one",
    ),
    "leads": (1.8, "piece {0} is steered before the others"),
    "phase": (0.8, "piece {0} moves only while the hidden switch is {value}"),
    "meets": (0.8, "when {0} moves into tile {1}, {value}"),
    "sideways": (1.3, "piece {0} can be pushed only sideways"),
    "leaves": (1.1, "when piece {0} moves off tile {1}, that tile becomes {value}"),
    "carries": (1.3, "a piece that moves onto tile {0} {value}"),
    "stops": (1.6, "once no tile {value} shows, a piece that moves onto tile {0} stops there"),
    "traps": (1.4, "once on tile {1}, piece {0} cannot leave it"),
    "holds": (1.2, "a piece does not fall while it is {value} tile {0}"),
    "triggers": (1.6, "when a piece moves onto tile {0}, {value}"),
    "ripens": (1.8, "{value}"),
    "look": (1.0, "piece {0} on tile {1} is drawn as {value}"),
    "on-top": (1.0, "piece {0} is drawn over any piece that shares its cell"),
    "starts-on": (1.2, "at the start, piece {0} stands on tile {value}"),
    "gravity": (2.0, "things fall {value}"),
    "overturns": (1.5, "things fall the opposite way while the hidden switch is 1"),
    "switch": (1.5, "a hidden switch starts at 0, and flips between 0 and 1 with {value}"),
    "wraps": (1.4, "opposite edges of the grid are joined"),
    "world-first": (1.8, "pieces roam and fall before the action takes effect, not after"),
    "waits": (1.8, "pieces roam and fall only in a step in which a steered piece has moved"),
    "keypad": (0.7, "actions from {value}"),
    "click": (0.5, "a click on {0} {value}"),
    "also": (1.0, "a click on tile {0} also reaches every tile {value}"),
    "wants-other": (
        1.0,
        "a click on tile {0} does nothing unless the other tile it reaches exists",
    ),
    "flips": (0.5, "when reached by a click on {0}, tile {1} becomes {value}"),
    "locked": (1.0, "tile {0} does not answer to a click or a touch until tile {value} is gone"),
    "hides": (2.0, "tile {0} is a container: what it turns into cannot be foreseen"),
    "hopes": (0, "plans open tiles {0} in the hope of one of {value}"),
    "drags": (1.2, "piece {0} drags a tail of tiles {value} along its path"),
    "feeds": (1.0, "a tail grows by a cell when its head moves onto tile {0}"),
    "markers": (0, "some things are given by their row and column, and are called {value}"),
    "sprites": (0, "the avatar is one piece, drawn for the way that it faces: {value}"),
    "dial": (0, "the way that the avatar faces shows in {value}"),
    "turns": (0, "action {0} turns the avatar {value}"),
    "halts": (0, "a step that {value} the episode stops there, before anything else moves"),
    "blurs": (0, "the last frame of an episode that is {0} is unknown"),
    "runs-out": (1.0, "unless it is won, the episode is lost when {value}"),
    "gauge": (0, "the value {0} {value}"),
}
"""For each form: its cost, and its words, in which `{0}` and `{1}` are the key's subjects."""
VALUES: dict[str, dict[Any, tuple[float, str]]] = {
    "steered": {
        "with": (0, "the way that they point"),
        "mirrored": (0.3, "with left and right swapped"),
        "upended": (0.5, "with up and down swapped"),
        "halved": (0.9, "with left and right swapped while it is in the right half of the grid"),
        "against": (0.4, "the opposite way"),
        "clockwise": (1.2, "a quarter turn clockwise from the way that they point"),
        "anticlockwise": (1.2, "a quarter turn anticlockwise from the way that they point"),
    },
    "halts": {True: (0, "ends"), "won": (0, "wins"), "lost": (0, "loses")},
    "falls": {"fully": (0, "all the way at once"), "stepwise": (0.1, "a cell each step")},
    "holds": {"both": (0, "on or just above"), "within": (0.1, "on"), "above": (0.1, "just above")},
    "carries": {
        "onward": (0, "moves on the same way"),
        "nowhere": (-0.1, "stops there"),
        "across": (0.3, "is carried to the other tile like it"),
    },
    "meets": {
        "yields": (0, "it enters"),
        "blocks": (0.1, "it is blocked"),
        "is-pushed": (0, "it pushes that piece along, if there is room"),
        "is-kicked": (0.3, "it sends that piece off, and stays where it is"),
        "is-taken": (0.3, "it enters, and that piece is gone"),
        "is-crushed": (0.9, "it enters only if it is already falling"),
        "swallows": (0.4, "it is gone"),
        "merges": (0.8, "both are gone, and leave tile {0}"),
        "becomes": (0.6, "it stays where it is, and that tile becomes {0}"),
        "opens": (1.0, "it enters only if no tile {0} shows"),
        "costs": (1.4, "it enters only if more tiles {0} have gone than tiles like this one"),
    },
    "needs": {
        "footing": (0, "with something underfoot"),
        "on": (0.1, "on tile {0}"),
        "near": (0.2, "on or towards tile {0}"),
    },
    "click": {
        "cell": (0, "reaches that cell"),
        "plus": (0.1, "reaches that cell and the four beside it"),
        "sides": (0.5, "reaches the four cells beside it"),
        "square": (0.4, "reaches that cell and the eight around it"),
        "ring": (0.7, "reaches the eight cells around it"),
        "saltire": (0.6, "reaches that cell and the four at its corners"),
        "row": (0.6, "reaches its row"),
        "column": (0.6, "reaches its column"),
        "lines": (0.5, "reaches its row and its column"),
        "patch": (0.3, "reaches all joined tiles of its kind"),
        "group": (0.5, "reaches all joined tiles of its kind, if there are at least two"),
        "kind": (0.6, "reaches every tile of its kind"),
        "nothing": (0.2, "does nothing"),
        "gap": (0.8, "moves it into open ground beside it"),
        "beckon": (0.5, "draws the steered piece there, if it is next to it"),
        "place": (1.0, "draws the steered piece there, and then reaches it"),
        "summon": (0.9, "draws the steered piece there"),
    },
    "gauge": {
        "ticks": (0, "changes by {0} with every action"),
        "holds": (0, "becomes {1} when a tile {0} goes, and {2} when one comes back"),
        "spends": (0, "changes by {0} with every action that changes the grid"),
        "switched": (0, "is {0} while the hidden switch is 0, and otherwise {1}"),
        "locates": (0, "is coordinate {1} of tile {0}"),
    },
}
"""For the forms whose values are named: the extra cost of each, and its words."""
REACHES = {"ahead": "the cell ahead of the avatar", "around": "the four cells beside the avatar"}


def cost(key: Key, value: Any) -> float:
    form = key[0]
    total = FORMS[form][0] + (named[0] if (named := named_value(form, value)) else 0)
    if form in ("meets", "click", "flips") and key[1] is not None:
        total += 0.25
    if form == "action":
        is_plain = value[0] == "click" or (len(value) == 2 and value[1] in (*WAYS, *REACHES))
        total += 0.1 * (value[0] != "move") if is_plain else 1.2 + 0.3 * len(value)
    elif form == "roams":
        total += {"heads": 0.2, "chases": 0.6, "lanes": 0.8}.get(value[0], 0.4 * (value[1] != 2))
    elif form in ("carries", "click") and not named:
        total += 0.4 if value in WAYS else 1.0 + 0.1 * len(value)
    return total


def named_value(form: str, value: Any) -> tuple[float, str] | None:
    """The extra cost and the words of a value, if its form lists it."""
    return VALUES.get(form, {}).get(value[0] if isinstance(value, tuple) and value else value)
