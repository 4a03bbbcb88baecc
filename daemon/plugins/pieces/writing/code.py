"""Writes the executable for rules about pieces: the rules as tables, and the runtime."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from minutebook.daemon.plugins.grid.runtime import perception
from minutebook.daemon.plugins.grid.runtime.perception import View, frozen
from minutebook.daemon.plugins.grid.writing.code import oddities_code
from minutebook.daemon.plugins.pieces.runtime import (
    board,
    clicks,
    goals,
    hints,
    lens,
    motion,
    toggles,
    turn,
    world,
)
from minutebook.daemon.plugins.pieces.writing.wording import words
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.bundling import bundle

RUNTIME = (perception, board, lens, motion, clicks, turn, goals, toggles, world, hints)
EXPORTS = """\
init, sync, step = WORLD.init, WORLD.sync, WORLD.step
render, outcome, explain = WORLD.render, WORLD.outcome, WORLD.explain
guesses, search_aims, search_distance = HINTS.guesses, HINTS.aims, HINTS.distance
search_outline, search_experiments = HINTS.outline, HINTS.experiments
search_risk, search_peril = HINTS.risk, HINTS.peril
"""


def write(rules: Mapping[str, Json]) -> str | None:
    kinds: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for name, data in rules.items():
        kinds[data["kind"]][name] = {key: frozen(value) for key, value in data.items()}
    traits = {data["key"]: data["value"] for data in kinds["trait"].values()}
    if not kinds["view"] or ("ground",) not in traits:
        return None
    view_name, grid = next(iter(kinds["view"].items()))
    view = View(grid["form"], grid["arrays"], grid["fields"], grid["width"], grid["height"])
    names = {data["key"]: name for name, data in kinds["trait"].items()} | {("view",): view_name}
    endings = {name: (data["outcome"], data["facts"]) for name, data in kinds["ending"].items()}
    guesses = {name: data["facts"] for name, data in kinds["guess"].items()}
    actions = max((data["actions"] for data in kinds["default"].values()), default=0)
    imports, runtime = bundle(*RUNTIME)
    sections = [
        '"""Pieces on a board: the rules, and then the code that runs them."""\n\n' + imports,
        _table("TRAITS", traits, {key: words(key, value) for key, value in traits.items()}),
        _table("ENDINGS", endings),
        _table("GUESSES", guesses),
        _table("NAMES", names),
        oddities_code(rules),
        runtime,
        f"WORLD = World({view!r}, TRAITS, ENDINGS, NAMES, ODDITIES)\n"
        f"HINTS = Hints(WORLD, GUESSES, actions={actions!r})\n{EXPORTS}",
    ]
    return "\n\n\n".join(sections)


def _table(name: str, entries: Mapping[Any, Any], comments: Mapping[Any, str] = {}) -> str:
    lines = [f"{name} = {{"]
    for key, value in entries.items():
        comment = comments.get(key, "")
        lines += textwrap.wrap(comment, 100, initial_indent="    # ", subsequent_indent="    # ")
        lines.append(f"    {key!r}: {value!r},")
    return "\n".join([*lines, "}"])
