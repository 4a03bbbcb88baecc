"""The traits that rules can give to tiles and actions: what each costs, and how it reads.

A trait is a key and a value. The key is its form and then its subjects, as in `("slides", 7)`.
The costs are the prior over rules.
"""

from typing import Any

from minutebook.memory.rulebook.inducer.english import listed, sentence, show
from minutebook.memory.rulebook.inducer.grid.runtime.perception import label
from minutebook.memory.rulebook.inducer.grid.writing.wording import direction_words
from minutebook.memory.rulebook.inducer.pieces.runtime.board import EVERY_ACTION, WAYS
from minutebook.memory.rulebook.inducer.pieces.runtime.world import Key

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
    "traps": (1.4, "once on tile {1}, piece {0} cannot leave it"),
    "holds": (1.2, "a piece does not fall while it is {value} tile {0}"),
    "triggers": (1.6, "when a piece moves onto tile {0}, {value}"),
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
    "halts": (0, "a step that ends the episode stops there, before anything else moves"),
    "blurs": (0, "the last frame of an episode that is {0} is unknown"),
    "gauge": (0, "the value {0} {value}"),
}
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
        "locates": (0, "is coordinate {1} of tile {0}"),
    },
}
"""For the forms whose values are named: the extra cost of each, and its words."""
REACHES = {"ahead": "the cell ahead of the avatar", "around": "the four cells beside the avatar"}
RELATIVE_WAYS = ("the way that the avatar faces", "to its right", "backwards", "to its left")
TURNS = {1: "turns right", 2: "turns back", 3: "turns left"}


def cost(key: Key, value: Any) -> float:
    form = key[0]
    total = FORMS[form][0] + (named[0] if (named := _named(form, value)) else 0)
    if form in ("meets", "click", "flips") and key[1] is not None:
        total += 0.25
    if form == "action":
        plain = value[0] == "click" or (len(value) == 2 and value[1] in (*WAYS, *REACHES))
        total += 0.1 * (value[0] != "move") if plain else 1.2 + 0.3 * len(value)
    elif form == "roams":
        total += {"heads": 0.2, "chases": 0.6, "lanes": 0.8}.get(value[0], 0.4 * (value[1] != 2))
    elif form in ("carries", "click") and not named:
        total += 0.4 if value in WAYS else 1.0 + 0.1 * len(value)
    return total


def words(key: Key, value: Any) -> str:
    form, subjects = key[0], [show(subject) for subject in key[1:]]
    if form in ("meets", "click", "flips"):
        noun, anything = (
            ("piece", "a steered or pushed piece") if form == "meets" else ("tile", "any tile")
        )
        subjects[0] = anything if key[1] is None else f"{noun} {subjects[0]}"
    elif form in ("blurs", "gauge"):
        subjects[0] = key[1] if form == "blurs" else f"`{key[1]}`"
    return sentence(FORMS[form][1].format(*subjects, value=_value_words(form, value)))


def _named(form: str, value: Any) -> tuple[float, str] | None:
    return VALUES.get(form, {}).get(value[0] if isinstance(value, tuple) and value else value)


def _value_words(form: str, value: Any) -> str:
    if named := _named(form, value):
        return named[1].format(*map(show, value[1:] if isinstance(value, tuple) else ()))
    match form, value:
        case "action", (verb, *parts):
            return _action_words(verb, parts)
        case "roams", (how, *terms):
            return _roaming_words(how, terms)
        case "bounces", (kind, pauses):
            return f"becomes {show(kind)}" + ("" if pauses else ", and moves the opposite way")
        case (("carries" | "click"), way) if way in WAYS:
            return f"{'moves on' if form == 'carries' else 'moves it'} {_way_words(way)}"
        case "click", offsets:
            return f"reaches the cells at these offsets, down and right: {show(offsets)}"
        case "keypad", (first, top, left, height, width, by_columns):
            return (
                f"{first} on are clicks on the {height} by {width} cells from row {top}, column "
                f"{left}, {'column by column' if by_columns else 'row by row'}"
            )
        case "switch", action:
            return EVERY_ACTION if action == EVERY_ACTION else f"action {show(action)}"
    render = {
        "triggers": _conversion_words,
        "gravity": _way_words,
        "gauge": _count_words,
        "markers": _marker_words,
        "sprites": _heading_words,
        "dial": lambda dial: f"`{dial[0]}`: {_heading_words(dial[1:])}",
        "turns": _turn_words,
    }.get(form, show)
    return render(value)


def _count_words(gauge: Any) -> str:
    rates = zip(gauge[1::2], gauge[2::2], strict=True)
    return "changes " + listed(f"by {n} for each tile {show(t)} more that shows" for t, n in rates)


def _marker_words(markers: Any) -> str:
    return listed(
        f"tile {show(tile)} (at `{label(row)}`, `{label(column)}`)" for tile, row, column in markers
    )


def _heading_words(codes: Any) -> str:
    return listed(f"{show(code)} is {direction_words(way)}" for way, code in codes)


def _turn_words(turn: Any) -> str:
    if turn[0] == "by":
        return TURNS[turn[1]].removeprefix("turns ")
    return f"to face {direction_words(turn[1])}" + (", if it moves" if turn[0] == "along" else "")


def _action_words(verb: str, parts: list[Any]) -> str:
    if verb == "move":
        return f"steers {', then '.join(map(_way_words, parts))}"
    if verb == "go":
        return f"steers {RELATIVE_WAYS[WAYS.index(parts[0])]}"
    if verb == "touch":
        return f"is a touch, which works like a click on {REACHES[parts[0]]}"
    if verb == "click":
        return "is a click on row {}, column {}".format(*parts)
    if verb == "flip":
        return f"is a click that reaches these rows and columns: {show(parts)}"
    return f"changes tiles: {_conversion_words(parts)}"


def _roaming_words(how: str, terms: list[Any]) -> str:
    if how == "heads":
        return f"goes {_way_words(terms[0])}"
    if how == "lanes":
        first, length, shifts = terms
        lanes = listed(f"{abs(n)} {'right' if n > 0 else 'left'} in row {row}" for row, n in shifts)
        return f"goes round columns {first} to {first + length - 1}, through anything: {lanes}"
    if how == "patrols":
        rest = "which takes the step" if terms[1] else "and moves in the same step"
        return f"keeps going until it is blocked, and then {TURNS[terms[0]]}, {rest}"
    axis = terms[0].replace("down", "vertical").replace("across", "horizontal")
    rest = ", or along the other if that is blocked" if terms[1] else ""
    return f"heads for the nearest steered piece along one axis (the {axis}){rest}"


def _way_words(way: Any) -> str:
    if max(map(abs, way)) == 1:
        return direction_words(way)
    return f"{way[0]} down and {way[1]} right in one leap"


def _conversion_words(pairs: Any) -> str:
    return listed(f"every {show(old)} becomes {show(new)}" for old, new in pairs)
