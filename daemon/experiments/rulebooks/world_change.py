"""Detects that an agent has been put in another world, where its evidence does not hold."""

from collections.abc import Iterable, Sequence

from minutebook.events.encoding import Json
from minutebook.events.types.acting import EpisodeStarted
from minutebook.memory.rulebook.evidence import action_name


def is_another_world(last: EpisodeStarted, actions: Sequence[Json], observation: Json) -> bool:
    """Whether these actions and this first observation plainly differ from the last episode's."""
    if all(type(action) is int for action in (*last.actions, *actions)):
        return last.actions != tuple(actions) or _outline(last.observation) != _outline(observation)
    # Named actions, their arguments and a state's fields may all come and go in one world.
    if _share_nothing(map(action_name, last.actions), map(action_name, actions)):
        return True
    if isinstance(observation, dict) and isinstance(last.observation, dict):
        return _share_nothing(observation, last.observation)
    return False


def _share_nothing(some: Iterable[Json], others: Iterable[Json]) -> bool:
    """False if either is empty, since any world may start with an empty state."""
    first, second = set(some), set(others)
    return bool(first and second) and first.isdisjoint(second)


def _outline(observation: Json) -> object:
    """Return an observation's field names, or else its depth. Sizes may vary in one world."""
    if isinstance(observation, dict):
        return sorted(observation)
    return [_outline(first) for first in observation[:1]] if isinstance(observation, list) else None
