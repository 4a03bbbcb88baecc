"""What a prediction is excused: fields that operators ignore, and the tolerances that they set.

A field is named by its keys, joined by dots. `*` stands for any one key, and the items of a list
go by the name of the list. What is said of a field holds for all that is inside it.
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

    def forgiven(self, predicted: Json, actual: Json, path: tuple[str, ...] = ()) -> Json:
        """The prediction, with the actual value in place of each part that is excused."""
        if predicted == actual or (path and self.ignores(field_name(path))):
            return actual
        if isinstance(predicted, dict) and isinstance(actual, dict):
            excused = {k for k in {*predicted, *actual} if self.ignores(field_name((*path, k)))}
            return {
                key: self.forgiven(part, actual[key], (*path, key)) if key in actual else part
                for key, part in predicted.items()
                if key not in excused
            } | {key: part for key, part in actual.items() if key in excused}
        if (
            isinstance(predicted, list)
            and isinstance(actual, list)
            and len(predicted) == len(actual)
        ):
            return [self.forgiven(p, a, path) for p, a in zip(predicted, actual, strict=True)]
        return actual if close(predicted, actual, self.tolerance(field_name(path))) else predicted

    def stripped(self, value: Json, path: tuple[str, ...] = ()) -> Json:
        """An observation without its ignored fields."""
        if self.ignored and isinstance(value, dict):
            return {
                key: self.stripped(part, (*path, key))
                for key, part in value.items()
                if not self.ignores(field_name((*path, key)))
            }
        if self.ignored and isinstance(value, list):
            return [self.stripped(part, path) for part in value]
        return value


def close(one: Json, other: Json, tolerance: float = 0.0) -> bool:
    """Whether two numbers agree. Floats are always excused the error of their own arithmetic."""
    kinds = {type(one), type(other)}
    if not kinds <= {int, float}:
        return False
    if float not in kinds:
        return bool(abs(one - other) <= tolerance)
    try:
        return bool(abs(one - other) <= tolerance + max(1e-9, 1e-12 * abs(other)) < math.inf)
    except OverflowError:
        return False
