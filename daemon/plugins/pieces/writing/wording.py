"""Puts a trait into English."""

from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import label
from minutebook.daemon.plugins.grid.writing.wording import direction_words
from minutebook.daemon.plugins.pieces.runtime.board import EVERY_ACTION, WAYS
from minutebook.daemon.plugins.pieces.runtime.world import Key
from minutebook.daemon.plugins.pieces.traits import FORMS, REACHES, named_value
from minutebook.memory.rulebook.inducer.english import listed, sentence, show

RELATIVE_WAYS = ("the way that the avatar faces", "to its right", "backwards", "to its left")
TURNS = {1: "turns right", 2: "turns back", 3: "turns left"}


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


def _value_words(form: str, value: Any) -> str:
    if named := named_value(form, value):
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
        case "runs-out", (name, last):
            return f"`{name}` reaches {show(last)}"
        case "switch", action:
            return EVERY_ACTION if action == EVERY_ACTION else f"action {show(action)}"
    render = {
        "triggers": _conversion_words,
        "ripens": _ripening_words,
        "gravity": _way_words,
        "gauge": _count_words,
        "markers": _marker_words,
        "sprites": _heading_words,
        "dial": lambda dial: f"`{dial[0]}`: {_heading_words(dial[1:])}",
        "turns": _turn_words,
    }.get(form, show)
    return render(value)


def _ripening_words(ripens: Any) -> str:
    awaited, reverts, *pairs = ripens
    back = ", and changes back when one does" if reverts else ""
    return f"when no tile {show(awaited)} shows, {_conversion_words(pairs)}{back}"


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
