"""Tells a small miss, such as a cell or two of a large frame, from one that may change a plan."""

from typing import Any

VALUES_PER_ERROR = 500
"""A small miss has at most one wrong value in this many: 8 cells of a 64x64 frame."""


def is_small_miss(predicted: Any, observed: Any) -> bool:
    """Whether nearly all of an observation's values were predicted. An unknown one is wrong."""
    return _errors(predicted, observed) * VALUES_PER_ERROR <= _size(observed)


def is_nearly_right(prediction: dict[str, Any], observed: Any, outcome: str) -> bool:
    """Whether a prediction has the right outcome, and at worst a small miss."""
    return prediction["outcome"] == outcome and is_small_miss(prediction["observation"], observed)


def _errors(predicted: Any, observed: Any) -> int:
    """Count the wrong values. A part that has another shape is wrong as a whole."""
    if predicted == observed:
        return 0
    if isinstance(predicted, dict) and isinstance(observed, dict):
        shared = predicted.keys() & observed.keys()
        unmatched = (part for side in (predicted, observed) for part in side.items())
        return sum(_errors(predicted[key], observed[key]) for key in shared) + sum(
            _size(part) for key, part in unmatched if key not in shared
        )
    are_lists = isinstance(predicted, list | tuple) and isinstance(observed, list | tuple)
    if are_lists and len(predicted) == len(observed):
        return sum(map(_errors, predicted, observed))
    return max(_size(predicted), _size(observed))


def _size(value: Any) -> int:
    """Count the values. An empty list or object is one."""
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(_size, value)) or 1 if isinstance(value, list | tuple) else 1
