"""A first guess at which cell each action clicks, for a search that starts from nothing.

Where the actions are in no order, the search settles for lists of the cells that each has changed,
and then cannot learn what depends on the tile that was clicked.
"""

from collections import defaultdict
from typing import Any

from minutebook.daemon.plugins.pieces.induction.click_edits import LEAST_KEYS
from minutebook.daemon.plugins.pieces.reading.examples import Example
from minutebook.daemon.plugins.pieces.runtime.world import Key

Place = tuple[int, int]


def guess_addresses(examples: list[Example]) -> dict[Key, Any]:
    """Give each action the cell that it changes most, and no cell to two, if enough have one."""
    votes: dict[tuple[Any, Place], float] = defaultdict(float)
    for example in examples:
        for cell in example.changed:
            place = divmod(cell, example.before.grid.width)
            votes[example.action, place] += 1 / len(example.changed)
    places: dict[Any, Place] = {}
    for action, place in sorted(votes, key=votes.__getitem__, reverse=True):
        if votes[action, place] >= 1 and action not in places and place not in places.values():
            places[action] = place
    if len(places) < LEAST_KEYS:
        return {}
    return {("action", action): ("click", *place) for action, place in places.items()}
