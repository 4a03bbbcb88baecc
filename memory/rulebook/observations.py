"""Comparing observations, which are any JSON: predicted with actual, and before with after."""

import glob
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple, TypeAlias

from minutebook.events.encoding import Json, encode
from minutebook.events.types.acting import Match
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

Path: TypeAlias = tuple[str | int, ...]

_SHOWN = 4
_LONGEST_VALUE = 60


class Difference(NamedTuple):
    path: Path
    old: Json
    new: Json

    @property
    def where(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".") or "the observation"


def differences(old: Json, new: Json, path: Path = ()) -> Iterator[Difference]:
    """The smallest parts in which two values differ. NaN equals NaN."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from differences(old[key], new[key], (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, index))
    elif encode(old) != encode(new):
        yield Difference(path, old, new)


def match(predicted: Json, predicted_outcome: Json, actual: Json, outcome: str) -> Match:
    """Grade a prediction. If its whole observation is unknown, its outcome is not judged."""
    if predicted == UNKNOWN != actual:
        return "unknown"
    gaps = [_is_gap(difference) for difference in differences(predicted, actual)]
    if predicted_outcome not in (outcome, UNKNOWN) or not all(gaps):
        return "wrong"
    return "unknown" if gaps or predicted_outcome == UNKNOWN else "right"


def _is_gap(difference: Difference) -> bool:
    """Whether the difference is only that a value, or part of a text, was predicted as unknown."""
    _, said, actual = difference
    if not (isinstance(said, str) and UNKNOWN in said):
        return False
    pattern = "*".join(map(glob.escape, said.split(UNKNOWN)))
    return said == UNKNOWN or (isinstance(actual, str) and fnmatchcase(actual, pattern))


def leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """The scalars and empty containers in a value."""
    if value and isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, (*path, key))
    else:
        yield path, value


def describe_miss(predicted: Json, predicted_outcome: Json, actual: Json, outcome: str) -> str:
    if predicted == UNKNOWN:
        return "there was no prediction"
    found = sorted(differences(predicted, actual), key=lambda d: d.old == UNKNOWN)
    parts = [_missed(difference) for difference in found[:_SHOWN]]
    if predicted_outcome != outcome:
        parts.insert(0, f"the outcome was {brief(outcome)}, not {brief(predicted_outcome)}")
    return _joined(parts, len(found) - _SHOWN)


def describe_change(before: Json, after: Json) -> str:
    found = differences(before, after)
    parts = [_changed(difference) for difference in islice(found, 2 * _SHOWN)]
    return _joined(parts, sum(1 for _ in found)) or "no change"


def patch(before: Json, after: Json) -> list[Json]:
    """Return the `[path, value]` pairs that turn `before` into `after`."""
    return [[list(d.path), d.new] for d in differences(before, after)]


def patched(before: Json, changes: list[Json]) -> Json:
    root = [deepcopy(before)]
    for path, value in changes:
        steps, target = [0, *path], root
        for step in steps[:-1]:
            target = target[step]
        target[steps[-1]] = value
    return root[0]


def brief(value: Json) -> str:
    return _clipped(compact(value))


def _missed(difference: Difference) -> str:
    if told := _by_members(difference, "had", "lacked"):
        return told
    return f"{difference.where} was {brief(difference.new)}, not {brief(difference.old)}"


def _changed(difference: Difference) -> str:
    if told := _by_members(difference, "gained", "lost"):
        return told
    return f"{difference.where} {brief(difference.old)} → {brief(difference.new)}"


def _by_members(difference: Difference, came: str, went: str) -> str | None:
    """Describe a change to a long list or object by the members added and removed."""
    _, old, new = difference
    if type(old) is not type(new) or not isinstance(old, list | dict):
        return None
    if max(len(encode(old)), len(encode(new))) <= _LONGEST_VALUE:
        return None
    before, after = (Counter(map(compact, members)) for members in (old, new))
    parts = [
        f"{verb} {_clipped(', '.join(members.elements()))}"
        for verb, members in ((came, after - before), (went, before - after))
        if members
    ]
    return f"{difference.where} {' and '.join(parts)}"


def compact(value: Json) -> str:
    return encode(value).decode()


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"


def _joined(parts: list[str], more: int) -> str:
    return "; ".join([*parts, f"and {more} more"] if more > 0 else parts)
