"""Reads rules off what the explorer knows, each as words and as data."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from minutebook.daemon.plugins.screens import goals, wording
from minutebook.daemon.plugins.screens.runtime import ROUNDINGS, spent, step_key
from minutebook.daemon.plugins.screens.sandboxed.forecasts.rewrites import REPEATS, STAYS, Window
from minutebook.daemon.plugins.screens.sandboxed.gauges import Gauge, left, notches
from minutebook.daemon.plugins.screens.sandboxed.graph import Way
from minutebook.daemon.plugins.screens.sandboxed.knowledge import Knowledge, Level
from minutebook.daemon.plugins.screens.sandboxed.scenes import Move
from minutebook.events.encoding import Json, decode, encode
from minutebook.memory.rulebook.inducer.english import listed, show, slug
from minutebook.memory.rulebook.inducer.family import RuleItem

NAME = "screens"
MAX_REWRITES = 40
MAX_DOUBT = 0.2
LIFETIMES = range(1, 1000)
"""How many actions a gauge may last."""


def rule_item(name: str, text: str, about: str, **data: Json) -> RuleItem:
    return RuleItem(name, text, {"family": NAME, "about": about, **data})


def hexed(cells: bytes) -> str:
    return "".join("0123456789abcdefg"[cell] for cell in cells)


def rule_items(knowledge: Knowledge) -> Iterator[RuleItem]:
    restart = knowledge.reversals.restart
    if restart:
        text = f"Action {show(restart.name)} restores the screen with which the level opened."
        yield rule_item("restart", text, "home", action=restart.action)
    yield from _rewrites(knowledge)
    yield from _inert(knowledge)
    won, unwon = [], []
    for level in knowledge.levels.values():
        yield from (_gauge(level, gauge, restart) for gauge in level.graph.gauges)
        if proven := goals.proven_way(level, restart):
            shortest = goals.shortest_way(level.graph) or proven
            won.append((level.graph, shortest))
            yield _route(level, proven, shortest, restart)
        else:
            unwon.append(str(level.number))
    if measures := goals.guess(won):
        text = f"A guess: a level is won by {listed(map(wording.measure, measures))}."
        yield rule_item("goal", text, "goal", measures=decode(encode(measures)))
    wins = f"how to win level {listed(unwon, 'or')}; " if unwon else ""
    yield RuleItem("unknowns", f"Still unknown: {wins}what follows any step that no rule covers.")


def _rewrites(knowledge: Knowledge) -> Iterator[RuleItem]:
    """The best tested, of those that have predicted a change."""
    tested = [
        (hits, action, key, anchor)
        for action, anchors in knowledge.rewrites.anchors.items()
        for key, anchor in anchors.items()
        if anchor.is_active and (hits := sum(window.hits for window in anchor.windows)) > 1
    ]
    for _, action, key, anchor in sorted(tested, key=lambda entry: -entry[0])[:MAX_REWRITES]:
        ranked = sorted(anchor.windows, key=lambda window: -window.hits)
        if windows := [data for window in ranked if (data := _window(window))["despite"]]:
            name = slug("action", action, "colour", anchor.thing.colour)
            text = wording.rewrite(action, anchor.thing, windows, pointer=anchor.pointed)
            yield rule_item(name, text, "rewrite", action=action, anchor=key, windows=windows)


def _window(window: Window) -> dict[str, Json]:
    sure = [
        (sorted(map(list, key)), rewrite.usual)
        for key, rewrite in window.rewrites.items()
        if not isinstance(key, bytes) and rewrite.record.doubt <= MAX_DOUBT
    ]
    return {
        "box": list(window.box),
        "old": hexed(window.old),
        "new": hexed(window.new),
        "despite": sorted(pairs for pairs, result in sure if result == REPEATS),
        "barred_by": sorted(pairs for pairs, result in sure if result == STAYS),
    }


def _inert(knowledge: Knowledge) -> Iterator[RuleItem]:
    idle: defaultdict[Json, dict[int, bool]] = defaultdict(dict)
    for place in (place for level in knowledge.levels.values() for place in level.graph.visited):
        for move, edge in place.edges.items():
            if thing := place.pointed_at(move):
                stayed = edge.target is place and edge.outcome == "playing"
                idle[move.name][thing.shape] = idle[move.name].get(thing.shape, True) and stayed
    for action, verdicts in idle.items():
        if shapes := sorted(shape for shape, stayed in verdicts.items() if stayed):
            text = f"Action {show(action)} does nothing on {len(shapes)} shapes: see its data."
            yield rule_item(
                slug("action", action, "inert"), text, "inert", action=action, shapes=shapes
            )


def _gauge(level: Level, gauge: Gauge, restart: Move | None) -> RuleItem:
    """Fit the pace at which it runs down, if it keeps to one."""
    readings, colours = set(), bytearray()
    for opening, steps in level.plays:
        age, length = 0, len(notches(opening, gauge))
        for move, screen, outcome in steps:
            age = 0 if move == restart else age + 1
            if outcome == "playing" and (rest := left(screen, opening, gauge)):
                readings.add((age, round(length * (1 - rest))))
                colours += notches(screen, gauge)[: rest < 1]
    data = {**gauge._asdict(), "box": list(gauge.box), "level": level.number, "lasts": None}
    paces = (
        data | {"lasts": lasts, "rounding": rounding, "colour": colour}
        for colour, lasts, rounding in itertools.product(colours[:1], LIFETIMES, ROUNDINGS)
    )
    latest = sorted(readings, reverse=True)
    data = next((p for p in paces if all(spent(p, age) == gone for age, gone in latest)), data)
    return rule_item(f"level-{level.number}-gauge", wording.gauge(data), "gauge", **data)


def _route(level: Level, proven: Way, shortest: Way, restart: Move | None) -> RuleItem:
    """A way that was pieced together is tried first, unless the level seems to hide some state."""
    graph = level.graph
    best = proven if graph.surprises else min(proven, shortest, key=len)
    moves, fallback = [move for move, _ in best], [move for move, _ in proven]
    routes = (
        [moves]
        if best is proven
        else [[*moves, restart, *fallback] if restart else moves, fallback]
    )
    text = f"Level {level.number} is won from its opening by: {wording.moves(moves)}."
    return rule_item(
        *(f"level-{level.number}-route", text, "route"),
        level=level.number,
        opening=level.plays[-1].opening.digest,
        routes=[[move.action for move in route] for route in routes],
        last=step_key((best[-2][1] if best[1:] else graph.start).screen, moves[-1]),
    )
