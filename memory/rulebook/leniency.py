"""The errors that a prediction is allowed: ignored fields, and tolerances on numbers.

A field is named by its keys, joined by dots. `*` stands for any one key, and the items of a list go
by the name of the list. A pattern for a field also covers every field inside it.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from minutebook.events.encoding import Json


def field_name(path: Iterable[str | int]) -> str:
    return ".".join(step for step in path if isinstance(step, str))


def covers(pattern: str, name: str) -> bool:
    wanted, keys = pattern.split("."), name.split(".")
    pairs = zip(wanted, keys, strict=False)
    return len(wanted) <= len(keys) and all(step in ("*", key) for step, key in pairs)


@dataclass(frozen=True, slots=True)
class Leniency:
    ignored: tuple[str, ...] = ()
    tolerances: Mapping[str, float] = field(default_factory=dict)

    def ignores(self, name: str) -> bool:
        return any(covers(pattern, name) for pattern in self.ignored)

    def tolerance(self, name: str) -> float:
        """Return a field's tolerance: that of the deepest pattern, with the fewest `*`."""
        patterns = [pattern for pattern in self.tolerances if covers(pattern, name)]
        best = max(patterns, key=lambda one: (one.count("."), -one.count("*")), default=None)
        return self.tolerances[best] if best is not None else 0.0

    def excuse(self, predicted: Json, actual: Json, path: tuple[str, ...] = ()) -> Json:
        """The prediction, with the actual value in place of each part that is excused."""
        if predicted == actual or (path and self.ignores(field_name(path))):
            return actual
        if isinstance(predicted, dict) and isinstance(actual, dict):
            excused = {k for k in {*predicted, *actual} if self.ignores(field_name((*path, k)))}
            return {
                key: self.excuse(part, actual[key], (*path, key)) if key in actual else part
                for key, part in predicted.items()
                if key not in excused
            } | {key: part for key, part in actual.items() if key in excused}
        if (
            isinstance(predicted, list)
            and isinstance(actual, list)
            and len(predicted) == len(actual)
        ):
            return [self.excuse(p, a, path) for p, a in zip(predicted, actual, strict=True)]
        return (
            actual if is_close(predicted, actual, self.tolerance(field_name(path))) else predicted
        )

    def without_ignored(self, value: Json, path: tuple[str, ...] = ()) -> Json:
        """An observation without its ignored fields."""
        if self.ignored and isinstance(value, dict):
            return {
                key: self.without_ignored(part, (*path, key))
                for key, part in value.items()
                if not self.ignores(field_name((*path, key)))
            }
        if self.ignored and isinstance(value, list):
            return [self.without_ignored(part, path) for part in value]
        return value


def is_close(one: Json, other: Json, tolerance: float = 0.0) -> bool:
    """Whether two numbers differ by at most `tolerance`, allowing for floating-point error."""
    kinds = {type(one), type(other)}
    if not kinds <= {int, float}:
        return False
    if float not in kinds:
        return bool(abs(one - other) <= tolerance)
    try:
        return bool(abs(one - other) <= tolerance + max(1e-9, 1e-12 * abs(other)) < math.inf)
    except OverflowError:
        return False
