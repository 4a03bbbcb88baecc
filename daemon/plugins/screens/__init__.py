"""The screens family: levels drawn in a few colours, played by keys and by pointing.

The evidence is folded as the explorer folds it, and rules are read off the result:
gauges, rewrites, routes and a guess at the goal. Steps on which they would err are listed as
cases, so that a new rulebook never does worse than the last.

An observation is `{"frame": rows, "level": 1}`. Routes and the goal are memory, which a frozen run
follows. The explorer's graph is working state, folded from the history so that decisions replay.
It cannot see animations or forecast things that move by themselves, and is lost where the view
scrolls or a counter is drawn in digits.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping

from minutebook.daemon.plugins.screens import runtime
from minutebook.daemon.plugins.screens.items import NAME, hexed, rule_item, rule_items
from minutebook.daemon.plugins.screens.runtime import World, step_key
from minutebook.daemon.plugins.screens.sandboxed import pixels, scenes
from minutebook.daemon.plugins.screens.sandboxed.knowledge import Knowledge, is_learnable
from minutebook.daemon.plugins.screens.sandboxed.pixels import Screen, changes
from minutebook.daemon.plugins.screens.sandboxed.scenes import Move
from minutebook.events.encoding import Json
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.bundling import bundle, dict_code
from minutebook.memory.rulebook.inducer.english import show
from minutebook.memory.rulebook.inducer.family import InductionTask, RuleItem, Theory

__all__ = ["NAME", "applies", "theories", "write"]

EXCLUSIVE = True
_Graded = tuple[Transition, str]
"""A transition, and how the general rules fare on it."""


def applies(task: InductionTask) -> bool:
    return all(is_learnable(start, steps) for start, steps in _episodes(task))


def theories(task: InductionTask) -> Iterator[Theory]:
    found = list(rule_items(Knowledge().extended(_episodes(task))))
    world = World({f"{n}": one.data for n, one in enumerate(found) if one.data})
    cases, unexplained = {}, 0
    for key, alike in _graded(task, world).items():
        first = alike[0][0]
        must_predict = any(task.baseline(t) == "right" or t.outcome == "won" for t, _ in alike)
        if all(match == "right" for _, match in alike):
            continue
        if must_predict:
            cases[key] = _recalled(next((t for t, _ in alike if t.outcome == "won"), first))
            continue
        unexplained += len(alike)
        if any(match == "wrong" for _, match in alike):
            cases[key] = None
    yield Theory([*found, _cases(cases)], 0, unexplained, len(found) + len(cases))


def write(rules: Mapping[str, Json]) -> str | None:
    if not rules:
        return None
    imports, body = bundle(pixels, scenes, runtime)
    return "\n".join(
        [
            f"{imports}\n\n{body}\n\n",
            dict_code("RULES", json.loads(show(rules))),
            "WORLD = World(RULES)",
            "init, sync, step = WORLD.init, WORLD.sync, WORLD.step",
            "render, outcome, explain = WORLD.render, WORLD.outcome, WORLD.explain",
            "search_outline, search_lore = WORLD.outline, WORLD.hints\n",
        ]
    )


def _episodes(task: InductionTask) -> list[tuple[Json, list[tuple[Json, Json, str]]]]:
    return [
        (e.start, [(t.action, t.after, t.outcome) for t in e.transitions]) for e in task.episodes
    ]


def _graded(task: InductionTask, world: World) -> dict[str, list[_Graded]]:
    """By the screen and the action."""
    graded = defaultdict(list)
    for episode in task.episodes:
        state = world.init(episode.start)
        for t in episode.transitions:
            assert state.screen
            after = world.step(state, t.action)
            match = observations.match(world.render(after), after.outcome, t.after, t.outcome)
            graded[step_key(state.screen, Move.of(t.action))].append((t, str(match)))
            state = world.sync(after, t.after)
    return graded


def _recalled(transition: Transition) -> Json:
    before, after = Screen.of(transition.before), Screen.of(transition.after)
    patches = [[list(box), hexed(after.cut(box))] for box in changes(before, after)]
    return {"changes": patches, "outcome": transition.outcome}


def _cases(cases: dict[str, Json]) -> RuleItem:
    recalled = sum(case is not None for case in cases.values())
    text = (
        f"The other rules fall short on {len(cases)} steps that have been seen. "
        f"This rule's data recalls {recalled} of them exactly, and marks the rest as unknown."
    )
    return rule_item("cases", text, "cases", cases=cases)
