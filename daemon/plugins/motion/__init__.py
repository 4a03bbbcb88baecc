"""The family of worlds whose objects move in pixels, and one of which obeys the actions.

An observation is `{"objects": [[colour, x, y, width, height], ...], "reward": number}`. The
moving objects are found first (`tracks`), then the one that obeys (`driving`), the one that flies
and those that chase it (`flying`), and what happens when they meet (`rebounding`, `zones`).

Laws that are fitted afresh are never better at every step, and the replay gate lets no step get
worse. So `exceptions` keeps the old prediction for such steps, and bears on no choice of action.
The gate judges only predictions, and cannot tell whether the controller will play well.

The controller's values assume two things: an exit that was never seen is as good as the largest
reward or penalty so far, and a slow rally that goes on is worth 0.6 of the best reward. The score's
digits, the next serve and the end of a game are not predicted.
"""

from collections.abc import Iterator, Mapping
from pprint import pformat

from minutebook.daemon.plugins.motion import driving, flying, items, rebounding
from minutebook.daemon.plugins.motion.exceptions import regressions
from minutebook.daemon.plugins.motion.items import NAME, Law
from minutebook.daemon.plugins.motion.runtime import bodies, laws, rewards, world
from minutebook.daemon.plugins.motion.tracks import Tracks
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.bundling import bundle
from minutebook.memory.rulebook.inducer.family import InductionTask, Theory

__all__ = ["NAME", "applies", "theories", "write"]

EXCLUSIVE = True
_EXPORTS = """\
init, step, render, outcome = world.init, world.step, world.render, world.outcome
sync, explain, search_outline = world.sync, world.explain, world.outline
actions, control_horizon, control_worth = world.actions, world.horizon, world.worth
"""


def applies(task: InductionTask) -> bool:
    seen = [*(episode.start for episode in task.episodes), *(t.after for t in task.transitions)]
    return all(map(_is_scene, seen)) and all(type(t.action) in (int, str) for t in task.transitions)


def theories(task: InductionTask) -> Iterator[Theory]:
    tracks = Tracks.of(task.episodes)
    learned = list(items.rule_items(tracks.bodies, _laws(tracks)))
    listed, unexplained = regressions({one.name: one.data for one in learned}, task)
    if listed:
        learned.append(items.exceptions(listed))
    yield Theory(learned, broken=0, unexplained=unexplained, cost=len(learned))


def write(rules: Mapping[str, Json]) -> str | None:
    if not rules:
        return None
    imports, runtime = bundle(bodies, laws, rewards, world)
    table = pformat(dict(rules), width=100, compact=True)
    return f"{imports}\n\nRULES = {table}\n\n\n{runtime}\n\n\nworld = World(RULES)\n{_EXPORTS}"


def _is_scene(observation: Json) -> bool:
    match observation:
        case {"objects": list(objects), "reward": int() | float(), **others} if not others:
            shape = [str, int, int, int, int]
            return all(type(one) is list and list(map(type, one)) == shape for one in objects)
    return False


def _laws(tracks: Tracks) -> list[Law]:
    if (drive := driving.drive(tracks)) is None:
        return []
    if (flight := flying.flight(tracks, drive)) is None:
        return [drive]
    chases = list(flying.chases(tracks, drive, flight))
    rebounds = rebounding.rebounds(tracks, drive, flight, [drive.body, *(c.body for c in chases)])
    # What turns the flier on a side that a body guards is that body, and not a wall.
    guarded = {law.side for law in rebounds}
    walls = [None if s in guarded else w for s, w in zip((-1, 1), flight.walls_across, strict=True)]
    exits = flying.exits(tracks, drive, flight)
    return [drive, flight._replace(walls_across=walls), *chases, *rebounds, *exits]
