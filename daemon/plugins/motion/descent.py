"""Coordinate descent, by which the numbers of a law are fitted."""

from collections.abc import Callable

_ROUNDS = 9


def descend(
    cost: Callable[[list[float]], float], numbers: list[float], strides: list[float]
) -> tuple[list[float], float]:
    """Step each number in turn while that helps, and halve its stride when it does not."""
    least = cost(numbers)
    for _ in range(_ROUNDS):
        for index in (index for index, stride in enumerate(strides) if stride):
            for stride in (strides[index], -strides[index]):
                tried = [*numbers[:index], numbers[index] + stride, *numbers[index + 1 :]]
                if (error := cost(tried)) < least:
                    numbers, least, strides[index] = tried, error, stride
                    break
            else:
                strides[index] /= 2
    return numbers, least
