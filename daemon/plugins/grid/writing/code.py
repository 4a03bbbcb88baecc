"""Writes the executable for grid rules: the rules as code, then the runtime that runs them."""

from collections.abc import Mapping
from typing import Any

from minutebook.daemon.plugins.grid.induction.terms import code, root
from minutebook.daemon.plugins.grid.rules import Law, Rules
from minutebook.daemon.plugins.grid.runtime import hints, perception, scene, world
from minutebook.daemon.plugins.grid.runtime.perception import LOOK
from minutebook.daemon.plugins.grid.runtime.scene import Controls
from minutebook.daemon.plugins.grid.writing import conjectures
from minutebook.daemon.plugins.grid.writing.wording import Wording
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.bundling import bundle, comment, dict_code

STAGES = {
    "held": "motion",
    "place": "motion",
    "outcome": "ending",
    "unknown": "ending",
}
COMPARISONS = {
    "is": "{} == {}",
    "is-not": "{} != {}",
    "at-least": "s.at_least({}, {})",
    "at-most": "s.at_most({}, {})",
}
EQUALS = ("is", "const")
GUESSES = {
    "reach": "state.aimed_at == {0!r}",
    "clear": "{0!r} in state.start.grid.counts and {0!r} not in state.grid.counts",
}

Named = dict[str, dict[str, Any]]


def write(rules: Mapping[str, Json]) -> str | None:
    parsed = Rules(rules)
    kinds, body, view, avatar = parsed.kinds, parsed.body, parsed.view, parsed.avatar
    if not (view and avatar and set(avatar.coordinates) <= set(view.names)):
        return None
    controls, laws = parsed.controls(), parsed.laws()
    guesses = {name: data for name, data in kinds["guess"].items() if data["aim"] in GUESSES}
    imports, runtime = bundle(perception, scene, world, hints)
    wording = Wording(body["ground"])
    sections = [
        '"""A grid world. Its rules come first, and then the code that runs them."""\n\n' + imports,
        *(_stage(stage, laws, wording) for stage in ("motion", "changes", "ending")),
        _guesses(guesses),
        _aims(guesses, laws),
        _distance(guesses, laws, body["ground"]),
        _credits(kinds),
        f"def starts_on(look):\n"
        f"    return {dict(body['starts_on_by_look'])!r}.get(look, {body['starts_on']!r})",
        _exceptions(rules),
        runtime,
        conjectures.code(kinds["conjecture"]),
        f"CONTROLS = {controls!r}\n"
        f"WORLD = World(\n    {view!r},\n    {avatar!r},\n"
        "    CONTROLS, starts_on, motion, changes, ending, credits, EXCEPTIONS,\n)\n"
        "init, sync, step = WORLD.init, WORLD.sync, WORLD.step\n"
        "render, outcome, explain = WORLD.render, WORLD.outcome, WORLD.explain\n\n"
        f"HINTS = Hints(CONTROLS, ground={body['ground']!r}, {_hint_arguments(laws, controls)})\n"
        "search_outline, search_risk = HINTS.outline, HINTS.risk\n"
        "search_experiments = HINTS.experiments",
    ]
    return "\n\n\n".join(filter(None, sections)) + "\n"


def _stage(stage: str, laws: dict[str, Law], wording: Wording) -> str:
    lines = []
    for name, law in laws.items():
        effects = tuple(e for e in law.then if STAGES.get(e[0][0], "changes") == stage)
        if not effects:
            continue
        text = wording.text(law._replace(then=effects))
        lines += comment(text)
        tests = [COMPARISONS[how].format(code(one), code(other)) for one, how, other in law.when]
        lines += [f"    if {' and '.join(tests)}:"] if tests else []
        indent = "    " * (1 + bool(tests))
        lines += [f"{indent}s.set({name!r}, {target!r}, {code(new)})" for target, new in effects]
    return "\n".join([f"def {stage}(s):", *(lines or ["    pass"])])


def _guesses(guesses: Named) -> str:
    lines = ["def guesses(state):", "    names = []"]
    for name, data in guesses.items():
        lines.append(f"    if state and {GUESSES[data['aim']].format(data['tile'])}:")
        lines.append(f"        names.append({name!r})")
    return "\n".join([*lines, "    return names"]) if guesses else ""


def _exceptions(rules: Mapping[str, Json]) -> str:
    steps = ((name, step) for name, data in rules.items() for step in data.get("oddities", ()))
    return dict_code("EXCEPTIONS", {key: (name, *result) for name, (key, *result) in steps})


def _aims(guesses: Named, laws: dict[str, Law]) -> str:
    """No search is made for an aim that needs a tile which is neither in sight nor can be made."""
    needs = [(name, [g["tile"]]) for name, g in guesses.items()]
    made = {
        new[1]
        for law in laws.values()
        for _, new in law.then
        if new[0] == "const" and new[1] not in _tiles_tested(law)
    }
    makes_any = any(new[0] == "match" for law in laws.values() for _, new in law.then)
    needs += [
        ("won", [tile for tile in _tiles_tested(law) if not (tile in made or makes_any)])
        for law in laws.values()
        if (("outcome",), ("const", "won")) in law.then
    ]
    fluid = sorted({new[2] for law in laws.values() for _, new in law.then if new[0] == "with"})
    return (
        "def search_aims(state):\n"
        f"    needs = {needs!r}\n"
        f"    return [aim for aim, tiles in needs if in_sight(state, tiles, {fluid!r})]"
    )


def _distance(guesses: Named, laws: dict[str, Law], ground: Any) -> str:
    """Estimate the way to the aims that need tiles cleared, perhaps by pushing them onto others."""
    aims = {name: guess["tile"] for name, guess in guesses.items() if guess["aim"] == "clear"}
    sinks = []
    for law in laws.values():
        known = {term: other[1] for term, how, other in law.when if (how, other[0]) == EQUALS}
        cleared = [term[1] for term, n in known.items() if (term[0], n) == ("remaining", 0)]
        if cleared and (("outcome",), ("const", "won")) in law.then:
            aims["won"] = cleared[0]
        if ("cell", "beyond") in dict(law.then) and known.get(("cell", "beyond"), ground) != ground:
            sinks.append(known["cell", "beyond"])
    return (
        "def search_distance(state, aim):\n"
        f"    tiles = {aims!r}\n"
        f"    return work_left(state, tiles[aim], {tuple(sinks)!r}) if aim in tiles else None"
    )


def _tiles_tested(law: Law) -> list[Any]:
    """The whole tiles, of several channels, that a law needs to meet or to hold."""
    return [
        other[1]
        for term, how, other in law.when
        if term[0] in ("entered", "cell", "after")
        and term[-1] != LOOK
        and (how, other[0]) == ("is", "const")
        and isinstance(other[1], tuple)
    ]


def _credits(kinds: dict[str, Named]) -> str:
    by_action = {data["action"]: [name] for name, data in kinds["move"].items()}
    drifts = {data["tile"]: [name] for name, data in kinds["drift"].items()}
    lines = [
        "def credits(s):",
        f"    names = {[*kinds['view'], *kinds['avatar'], *kinds['tally']]!r}",
        f"    names += {by_action!r}.get(s.action, [])",
        f"    names += {list(kinds['heading'])!r} if s.heading else []",
        *([f"    names += {drifts!r}.get(s.entered, []) if s.moves else []"] if drifts else []),
        f"    return names if s.rules else names + {list(kinds['default'])!r}",
    ]
    return "\n".join(lines)


def _hint_arguments(laws: dict[str, Law], controls: Controls) -> str:
    """Work out the arguments of `Hints`: which values tick, and what each verb is good for."""
    moving = [verb for verb, _ in controls.moves.values()]
    clocks, turns, useful = [], [], list(moving)
    for law in laws.values():
        verbs = [other[1] for term, _, other in law.when if term == ("verb",)]
        is_routine = set(verbs) <= set(moving) and not any(
            how == "is" and root(term)[0] in ("cell", "beside") for term, how, _ in law.when
        )
        for target, new in law.then:
            if new[0] == "plus" and is_routine:
                clocks.append(target[1])
            elif new[0] == "turn":
                turns += verbs
            elif target[0] != "unknown" and target != ("value", controls.value):
                useful += verbs
    lists = {"clocks": clocks, "turns": turns, "useful": useful}
    return ", ".join(f"{name}={tuple(dict.fromkeys(items))!r}" for name, items in lists.items())
