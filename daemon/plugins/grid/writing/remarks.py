"""Remarks on the examples: how each tile behaves, what the goal may be, and what is untried."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from minutebook.daemon.plugins.grid.induction.dynamics import Dynamics
from minutebook.daemon.plugins.grid.reading.examples import Example, Reading
from minutebook.daemon.plugins.grid.runtime.perception import EDGE, LOOK, Tile, frozen
from minutebook.daemon.plugins.grid.runtime.scene import TALLY
from minutebook.memory.rulebook.inducer.english import listed, show

MAX_GUESSES = 6
MAX_LISTED = 16
ROLES = {
    "goal": "Stepping on these has won, like a goal",
    "hazard": "Stepping on these has lost, like a hazard",
    "portal": "These carry the avatar elsewhere, like a teleporter",
    "box": "These can be pushed, like a box",
    "item": "These can be taken, like a key or a coin",
    "switch": "These change distant tiles, like a switch",
    "door": "These can be changed, like a door",
    "floor": "These can be walked on",
    "wall": "These have only ever blocked the way, like a wall",
}
"""A tile is listed under the first role that it has played."""


def describe_tiles(reading: Reading) -> str:
    played: dict[Tile, set[str]] = defaultdict(set)
    for example in reading.examples:
        for tile, role in _roles(example, reading):
            played[tile].add(role)
    tiles = defaultdict(list)
    for tile, roles in played.items():
        if tile not in (None, EDGE, reading.ground):
            tiles[next(role for role in ROLES if role in roles)].append(tile)
    lines = [f"{words}: {_some(tiles[role])}." for role, words in ROLES.items() if tiles[role]]
    return " ".join([f"Open ground is {show(reading.ground)}.", *lines])


def describe_unknowns(reading: Reading, dynamics: Dynamics) -> str:
    scenes = [example.scene for example in reading.examples]
    outcomes = {scene.after.outcome for scene in scenes}
    effective = {
        scene.action
        for scene in scenes
        if scene.moves
        or scene.after.outcome != "playing"
        or scene.after.grid.tiles != scene.state.grid.tiles
        or any(
            scene.after.values[k] != v for k, v in scene.values.items() if k not in reading.clocks
        )
    }
    idle = [action for action in reading.task.actions if frozen(action) not in effective]
    met = {scene.ahead for scene in scenes if scene.action in reading.controls.moves}
    unmet = _most_at_once(reading).keys() - met - {scene.here for scene in scenes}
    gaps = {
        "how to win": "won" not in outcomes,
        "whether an episode can be lost": "lost" not in outcomes,
        f"whether action {_some(idle, 'or')} ever does anything": idle,
        f"what moving onto tile {_some(unmet, 'or')} does": unmet,
        "why some steps went as they did": dynamics.unexplained,
    }
    if not any(gaps.values()):
        return "Every action and tile has been tried, though not in every combination."
    return f"Still unknown: {'; '.join(gap for gap, is_open in gaps.items() if is_open)}."


def unreached(reading: Reading) -> list[Tile]:
    """The rarest tiles that the avatar has never stood on."""
    entered = {example.scene.entered for example in reading.examples} | {reading.ground}
    most = _most_at_once(reading)
    grid = reading.examples[0].scene.state.grid if most else None
    rare = [t for t in most if t not in entered and grid and most[t] <= grid.width + grid.height]
    return sorted(rare, key=most.__getitem__)[:MAX_GUESSES]


def uncleared(reading: Reading) -> list[Tile]:
    """The tiles that have dwindled, but never run out."""
    gone: Counter[Tile] = Counter()
    cleared: set[Tile] = set()
    for example in reading.examples:
        after = example.scene.after
        if not example.messy:
            gone |= after.start.grid.counts - after.grid.counts
        cleared |= after.start.grid.kinds - after.grid.kinds
    tiles = [t for t in gone if t not in cleared and (t != reading.ground or gone[t] > 3)]
    return tiles[:MAX_GUESSES]


def _roles(example: Example, reading: Reading) -> Iterator[tuple[Tile, str]]:
    scene = example.scene
    before, after = scene.state.grid.tiles, scene.after.grid.tiles
    ignored = {LOOK, TALLY, reading.controls.value, *reading.clocks}
    gains = any(scene.after.values[k] != v for k, v in scene.values.items() if k not in ignored)
    pushed = scene.cell("beyond") in example.changes
    if scene.action in reading.controls.moves:
        yield scene.ahead, "floor" if scene.moves else "wall"
        if scene.moves and scene.to not in scene.cells:
            yield scene.ahead, "portal"
    if scene.moves and scene.after.outcome != "playing" and not (pushed or gains):
        yield scene.entered, "goal" if scene.after.outcome == "won" else "hazard"
    if pushed:
        yield scene.ahead, "box"
    for cell in example.changes if not (pushed or example.messy) else ():
        taken = gains or scene.moves
        yield (
            before[cell],
            "item" if taken and after[cell] == reading.ground and _only_gains(example) else "door",
        )
    for scope, tile in example.sweeps if not example.messy else ():
        yield tile, "door"
        if scope == "all" and not example.changes:
            yield scene.ahead, "switch"


def _only_gains(example: Example) -> bool:
    """Whether the step cost nothing, as taking an item does, and unlike opening a door."""
    before, after = example.scene.values, example.scene.after.values
    changed = [
        (old, after[name]) for name, old in before.items() if name != LOOK and old != after[name]
    ]
    return not changed or any(
        not isinstance(old, int) or not isinstance(new, int) or new > old for old, new in changed
    )


def _most_at_once(reading: Reading) -> Counter[Tile]:
    most: Counter[Tile] = Counter()
    for census in dict.fromkeys(example.scene.after.grid.census for example in reading.examples):
        for tile, count in sorted(census, key=repr):
            most[tile] = max(most[tile], count)
    return most


def _some(tiles: Iterable[Tile], word: str = "and") -> str:
    names = sorted(map(show, tiles), key=lambda name: (len(name), name))
    return listed(names[:MAX_LISTED] + ["others"] * (len(names) > MAX_LISTED) or [""], word)
