"""The words of the rules about screens."""

from collections.abc import Sequence
from itertools import groupby

from minutebook.daemon.plugins.screens.sandboxed.measures import Measure
from minutebook.daemon.plugins.screens.sandboxed.pixels import Box, Thing
from minutebook.daemon.plugins.screens.sandboxed.scenes import Move
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.english import listed, show


def measure(found: Measure) -> str:
    match found:
        case ("amount", colour, sign):
            return f"leaving {'less' if sign > 0 else 'more'} of colour {colour}"
        case ("gap", colour, other, way):
            return f"bringing things of colour {colour} {_way(way)} things of colour {other}"
        case ("offset", colour, other):
            return f"bringing colours {colour} and {other} together"
        case ("pairs", way):
            return f"bringing each thing {_way(way)} the one other of its colour"
        case ("panels",):
            return "making framed pictures of one size alike"
        case ("apart", way):
            return f"bringing things {_way(way)} others of their colour"
        case ("unlike", one, other):
            return f"making {_area(one)} a copy of {_area(other)}"
    return "making shapes match"


def rewrite(action: Json, thing: Thing, windows: list[dict[str, Json]], *, pointer: bool) -> str:
    subject = f"the {thing.box.width} by {thing.box.height} thing of colour {thing.colour}"
    text = f"Action {show(action)} {'on' if pointer else 'affects'} {subject}"
    text += f"{' changes it' * pointer}: {_change(thing, windows[0])}."
    passed = {new for window in windows for pairs in window["despite"] for _, new in pairs}
    bars = {new for window in windows for pairs in window["barred_by"] for _, new in pairs}
    if names := ["the edge" if c < 0 else f"colour {c}" for c in sorted(bars - passed or bars)]:
        text += f" Nothing changes with {listed(names, 'or')} in the way."
    return text


def gauge(data: dict[str, Json]) -> str:
    text = f"In level {data['level']}, {_area(data['box'])} is a gauge, and no part of the state."
    if data["lasts"] is None:
        return f"{text} The pace at which it runs down is unknown."
    return f"{text} It turns to colour {data['colour']} evenly over {data['lasts']} actions."


def moves(route: Sequence[Move]) -> str:
    phrases = []
    for move, alike in groupby(route):
        times = len(list(alike))
        where = f" at ({move.x}, {move.y})" * move.is_click
        phrases.append(f"{move.name}{where}" + f" {times} times" * (times > 1))
    return ", ".join(phrases)


def _change(thing: Thing, window: dict[str, Json]) -> str:
    box, digit = Box(*window["box"]), f"{thing.colour:x}"
    old, new = ([n for n, c in enumerate(window[side]) if c == digit] for side in ("old", "new"))
    shifts = {now - then for then, now in zip(old, new, strict=False)}
    if len(old) == len(new) and len(shifts) == 1 and shifts != {0}:
        (y, x), (to_y, to_x) = divmod(old[0], box.width), divmod(new[0], box.width)
        return f"it moves by {to_x - x} across and {to_y - y} down"
    return f"a patch of {box.width} by {box.height} around it is redrawn as this rule's data shows"


def _way(way: str) -> str:
    return "near to" if way == "near" else "in line with"


def _area(box: Sequence[int]) -> str:
    left, top, right, bottom = box
    return f"the area from ({left}, {top}) to ({right - 1}, {bottom - 1})"
