"""Terms: the expressions that rules are made of. One table gives each operator's meaning, its
Python and its English, so that the three cannot drift apart.

A term is a tuple of an operator's name and further terms. Its leaves are constants, and the roots
`old`, `args` and `new`: the state before, the action, and the state as earlier rules have left it.
"""

import json
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields.runtime import (
    FAILURES,
    UNKNOWN,
    days_between,
    every,
    find,
    later,
    without,
)

Term: TypeAlias = tuple[Any, ...]
Scope: TypeAlias = Mapping[str, Json]
"""The value of each root."""

OLD, ARGS, NEW = ("old",), ("args",), ("new",)
KEEP, DROP, UNSURE = ("keep",), ("drop",), ("unknown",)
"""Effects that are not values: leave the field alone, remove it, or admit not knowing."""
OUTCOME = ("outcome",)

ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "ABSENT"})()
"""The value of a term that cannot be worked out, such as a field that is not there."""


class Operator(NamedTuple):
    apply: Callable[..., Json]
    python: str
    english: str
    bits: float = 2.0
    """What using it adds to the length of a description."""


OPERATORS = {
    "at": Operator(operator.getitem, "{}[{}]", "{} for {}"),
    "count": Operator(lambda x, key: x.get(key, 0), "{}.get({}, 0)", "{} for {} (0 if absent)"),
    "find": Operator(find, "find({}, {}, {})", "the item whose {1} is {2}"),
    "str": Operator(str, "str({})", "{}"),
    "len": Operator(len, "len({})", "the number of items in {}"),
    "sum": Operator(sum, "sum({})", "the sum of {}"),
    "values": Operator(lambda x: list(x.values()), "{}.values()", "the values in {}"),
    "each": Operator(
        lambda x, key: [i[key] for i in x], "[i[{1}] for i in {0}]", "each {1} in {0}"
    ),
    "+": Operator(operator.add, "{} + {}", "{} plus {}", 1),
    "-": Operator(operator.sub, "{} - {}", "{} minus {}", 1),
    "*": Operator(operator.mul, "{} * {}", "{} times {}"),
    "/": Operator(operator.truediv, "{} / {}", "{} divided by {}", 4),
    "//": Operator(operator.floordiv, "{} // {}", "{} divided by {}, rounded down", 4),
    "%": Operator(operator.mod, "{} % {}", "the remainder of {} divided by {}", 6),
    "min": Operator(min, "min({}, {})", "the lesser of {} and {}"),
    "max": Operator(max, "max({}, {})", "the greater of {} and {}"),
    "negative": Operator(operator.neg, "-{}", "minus {}"),
    "places": Operator(round, "round({}, {})", "{}, rounded to {} places", 0),
    "round": Operator(round, "round({})", "{}, rounded"),
    "floor": Operator(math.floor, "math.floor({})", "{}, rounded down"),
    "ceil": Operator(math.ceil, "math.ceil({})", "{}, rounded up", 3),
    "not": Operator(operator.not_, "not {}", "the opposite of {}", 4),
    "table": Operator(lambda key, pairs: dict(pairs)[key], "{1}[{0}]", "what {} calls for ({})"),
    "text": Operator(lambda a, x, b: f"{a}{x}{b}", "{} + str({}) + {}", "{}, {} and {}, joined"),
    "later": Operator(later, "later({}, {})", "{1} days after {0}"),
    "days": Operator(days_between, "days_between({}, {})", "the number of days from {} to {}"),
    "append": Operator(lambda x, item: [*x, item], "[*{}, {}]", "{} with {} at the end", 1),
    "prepend": Operator(lambda x, item: [item, *x], "[{1}, *{0}]", "{} with {} at the start"),
    "join": Operator(lambda x, more: [*x, *more], "[*{}, *{}]", "{} followed by {}", 3),
    "sorted": Operator(sorted, "sorted({})", "{}, sorted"),
    "without": Operator(without, "without({}, {})", "{} without the first {}"),
    "purged": Operator(
        lambda x, item: [i for i in x if i != item],
        "[i for i in {} if i != {}]",
        "{} without {}",
        3,
    ),
    "rest": Operator(lambda x: x[1:], "{}[1:]", "{} without its first item"),
    "most": Operator(lambda x: x[:-1], "{}[:-1]", "{} without its last item"),
    "last": Operator(lambda x, n: x[-n:], "{}[-{}:]", "the last {1} items of {0}"),
    "fill": Operator(
        lambda x, key, value: every(x, key, lambda _: value),
        "every({}, {}, lambda _: {})",
        "{} with every {} set to {}",
    ),
    "raise": Operator(
        lambda x, key, amount: every(x, key, lambda old: old + amount),
        "every({}, {}, lambda value: value + ({}))",
        "{} with every {} raised by {}",
    ),
    "lower": Operator(
        lambda x, key, amount: every(x, key, lambda old: old - amount),
        "every({}, {}, lambda value: value - ({}))",
        "{} with every {} lowered by {}",
    ),
    "==": Operator(operator.eq, "{} == {}", "{} is {}"),
    "!=": Operator(operator.ne, "{} != {}", "{} is not {}"),
    "<": Operator(operator.lt, "{} < {}", "{} is less than {}"),
    "<=": Operator(operator.le, "{} <= {}", "{} is at most {}"),
    ">": Operator(operator.gt, "{} > {}", "{} is more than {}"),
    ">=": Operator(operator.ge, "{} >= {}", "{} is at least {}"),
    "in": Operator(lambda item, x: item in x, "{} in {}", "{} is in {}"),
    "not in": Operator(lambda item, x: item not in x, "{} not in {}", "{} is not in {}"),
}
OPPOSITES = {"==": "!=", "<": ">=", ">": "<=", "in": "not in"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}


def constant(value: Json) -> Term:
    return "const", json.dumps(value, sort_keys=True)


def at(container: Term, key: str | int) -> Term:
    return "at", container, constant(key)


@lru_cache(maxsize=4096)
def literal(term: Term) -> Json:
    """A constant's value. It is shared, so it must not be changed."""
    return json.loads(term[1])


def evaluate(term: Term, scope: Scope) -> Json:
    """Raises one of `FAILURES` where the term makes no sense."""
    match term[0]:
        case "const":
            return literal(term)
        case "old" | "args" | "new":
            return scope[term[0]]
        case "unknown":
            return UNKNOWN
        case "record":
            return {literal(key): evaluate(value, scope) for _, key, value in term[1:]}
        case "maybe":
            return attempt(term[1], scope) is True
        case name:
            return OPERATORS[name].apply(*[evaluate(part, scope) for part in term[1:]])


def attempt(term: Term, scope: Scope) -> Json:
    try:
        return evaluate(term, scope)
    except FAILURES:
        return ABSENT


def parts(term: Term) -> Iterator[Term]:
    """A term and all the terms inside it."""
    yield term
    if term[0] != "const":
        for part in term[1:]:
            yield from parts(part)


def within(several: Iterable[Term]) -> Iterator[Term]:
    """The parts of each."""
    for term in several:
        yield from parts(term)


def renewed(place: Term) -> Term:
    """The same place in the new state."""
    return NEW if place == OLD else (place[0], renewed(place[1]), place[2])


def fixed_path(place: Term) -> list[str]:
    """The keys that lead to a place, as far as they are constants."""
    keys: list[str] = []
    while place[0] == "at":
        _, place, key = place
        keys = [literal(key), *keys] if key[0] == "const" and isinstance(literal(key), str) else []
    return keys


def thawed(data: Json) -> Any:
    """Terms, from the lists that JSON made of them."""
    return tuple(map(thawed, data)) if isinstance(data, list | tuple) else data
