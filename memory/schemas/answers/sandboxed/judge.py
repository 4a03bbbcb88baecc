"""Compares tidied answers, from their outer form inwards.

Text that cannot be read raises, which the checker reports as "undecided".
"""

import re

import sympy

from . import units, words
from .forms import cells, collection, labelled, listed, members, signs
from .notation import GROUPED, bracketed, split, ungroup
from .quantities import same_quantity
from .relations import RELATION, region, same_region, same_relation, variables
from .values import EndlessError, read

_REGION = re.compile(r"[<>]|\\(?:le|ge|ne|cup|cap|in|infty|emptyset|mathbb|setminus)(?![a-z])")
_MAX_WORDS = 8


def equal(gold: str, answer: str) -> bool:
    try:
        return _equal(words.stated(gold), words.stated(answer))
    except EndlessError:
        return False


def is_sane(answer: str) -> bool:
    answer = words.stated(answer)
    if len(parts := cells(answer)) > 1:
        return all(map(is_sane, parts))
    number, _ = units.separate(answer)
    if words.is_words(number):
        gives_up = re.search(r"(?i)cannot|can't|unable|unknown|sorry|not sure|n't know", number)
        return not gives_up and len(number.split()) <= _MAX_WORDS
    return bool(_REGION.search(number)) or not read(signs(number)[0]).has(sympy.nan, sympy.zoo)


def _equal(gold: str, answer: str) -> bool:
    if not gold or not answer:
        return False
    if gold == answer or words.same_choice(gold, answer):
        return True
    if _REGION.search(f"{gold} {answer}") and (verdict := _equal_regions(gold, answer)) is not None:
        return verdict
    expected, given = listed(gold), listed(answer)
    if len(expected) > 1 or len(given) > 1:
        return _equal_lists(gold, answer, expected, given)
    if re.search(r"=|\\approx", gold + answer):
        return _equal_statements(gold, answer)
    if (verdict := _equal_collections(gold, answer)) is not None:
        return verdict
    return same_quantity(ungroup(gold), ungroup(answer))


def _equal_regions(gold: str, answer: str) -> bool | None:
    """As intervals or inequalities. None if they are not such."""
    if len(variables(gold) | variables(answer)) <= 1:
        expected, given = region(gold), region(answer)
        if expected is not None and given is not None:
            return same_region(expected, given)
    sides = [text for text in (gold, answer) if len(listed(text)) == 1]
    related = [text for text in sides if len(split(text, RELATION)) > 1]
    if len(related) == 2:
        return same_relation(gold, answer)
    return False if related and "=" not in related[0] else None


def _equal_lists(gold: str, answer: str, expected: list[str], given: list[str]) -> bool:
    """A bare list has no order, unless it is compared with a tuple or names its variables."""
    if len(given) == 1 and GROUPED.fullmatch(answer):
        given = answer.split(",")
    if len(expected) == 1 and not bracketed(labelled(gold)[1]):
        # "49/8 or 6.125" offers one value; "3 or 4" hedges.
        offers_one = re.search(r"\bor\b", answer) and not words.is_words(gold)
        return all(_equal(gold, each) for each in given) if offers_one else _as_words(gold, answer)
    ordered = _names_variables(expected) != _names_variables(given)
    for text, parts in ((gold, expected), (answer, given)):
        if len(parts) == 1 and (found := bracketed(labelled(text)[1])):
            if found[0] not in ("()", "{}", "[]") or (found[0] == "[]" and text is gold):
                return False
            parts[:] = members(found[1])
            ordered = ordered or found[0] == "()"
    if ordered and len(split(answer, r"\bor\b")) > 1:
        return False
    if ordered:
        expected, given = (_by_name(parts) for parts in (expected, given))
    return _in_order(expected, given) if ordered else _in_any_order(expected, given)


def _as_words(gold: str, answer: str) -> bool:
    return words.is_words(gold) and words.same_words(gold, answer)


def _names_variables(parts: list[str]) -> bool:
    return len({labelled(part)[0].partition("_")[0] for part in parts} - {""}) > 1


def _by_name(parts: list[str]) -> list[str]:
    return sorted(parts, key=lambda part: labelled(part)[0]) if _names_variables(parts) else parts


def _in_order(expected: list[str], given: list[str]) -> bool:
    return len(expected) == len(given) and all(map(_equal, expected, given))


def _in_any_order(expected: list[str], given: list[str]) -> bool:
    if len(expected) != len(given):
        return False
    left = list(given)
    for part in expected:
        match = part if part in left else next((each for each in left if _equal(part, each)), None)
        if match is None:
            return False
        left.remove(match)
    return True


def _equal_statements(gold: str, answer: str) -> bool:
    """As equations, or as values that either side names."""
    (gold_name, expected), (name, given) = labelled(gold), labelled(answer)
    if len(split(gold, "=")) == len(split(answer, "=")) == 2:
        functions = {gold_name, name} == {"y", "f(x)"}
        if not (gold_name and (gold_name == name or functions)):
            return not bracketed(expected) and same_relation(gold, answer)
    if len(steps := split(given, "=")) > 1:
        return _is_worked_out(steps) and _equal(expected, steps[-1])
    if len(split(expected, "=")) > 1:
        return False
    if (expected, given) == (gold, answer):  # The sign is inside brackets.
        return bool(_equal_collections(gold, answer))
    return _equal(expected, given)


def _is_worked_out(steps: list[str]) -> bool:
    """Whether a sum is worked to its result, as `g + h = 2 - 5 = -3` is and `2x = 6` is not."""
    return not variables(steps[-2]) and _equal(steps[-2], steps[-1])


def _equal_collections(gold: str, answer: str) -> bool | None:
    """As tuples, sets or matrices. None if they are not such."""
    expected, given = collection(gold), collection(answer)
    if not expected and not given:
        return None
    if "matrix" in gold + answer and not (expected and given):
        return None  # One may be a multiple or a product of matrices.
    kind, parts = expected or ("{}", [gold])
    other, others = given or ("{}", [answer])
    if kind == other == "{}":
        return _in_any_order(parts, others)
    is_vector = {kind, other} in ({"()", f"{len(parts)}x1"}, {"()", f"1x{len(parts)}"})
    is_triple = {kind, other} == {"()", "[]"} and len(parts) > 2
    return (kind == other or is_vector or is_triple) and _in_order(parts, others)


# The parser builds its tables on first use, which should not count against an answer's time.
equal(r"\frac{1}{2}\sqrt{3}x^{2}", r"\sin(\pi)+1")
