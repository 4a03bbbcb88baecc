"""Warns of values in transitions that look mistyped. The values are kept as they are."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from minutebook.events.encoding import Json

_OPAQUE = {
    "numbers in quotes": re.compile(r"-?\d+\.\d+"),
    "dates that are not written as 2026-01-31": re.compile(
        r"\d\d?[./-]\d\d?[./-]\d{4}|\d{4}/\d\d/\d\d|\d\d? \w{3} \d{4}"
    ),
}
_SHORTEST_WORD = 3
"""Below this, letter case often carries meaning, as with "k" and "K" in chess."""


def warnings_about(
    transitions: Sequence[dict[str, Json]], ignores: Callable[[str], bool]
) -> Iterator[str]:
    """Yield a warning for each field or argument that looks mistyped."""
    fields: defaultdict[str, list[Json]] = defaultdict(list)
    for transition in transitions:
        action = transition["action"]
        named = action if isinstance(action, dict) else {"name": action}
        for part in (transition["before"], transition["after"], {"action": named}):
            for name, value in _fields(part):
                fields[name].append(value)
    for name, values in fields.items():
        if not ignores(name) and (problem := _problem(values)):
            yield f"{name or 'The observation'} holds {problem}"
    yield from _occasional_arguments([transition["action"] for transition in transitions])


def _fields(value: Json, name: str = "") -> Iterator[tuple[str, Json]]:
    """Yield each scalar with its dotted name. In a list, only objects count: it may be a tuple."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _fields(part, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for part in value:
            if isinstance(part, dict):
                yield from _fields(part, name)
    else:
        yield name, value


def _problem(values: Sequence[Json]) -> str | None:
    texts = list(dict.fromkeys(value for value in values if isinstance(value, str)))
    if not texts:
        return None
    for what, form in _OPAQUE.items():
        if all(map(form.fullmatch, texts)):
            return f"{what}. The inducer cannot compute with those."
    if numbers := [value for value in values if type(value) in (int, float)]:
        return f"both numbers and text, such as {numbers[0]} and {texts[0][:40]!r}."
    spellings: dict[str, str] = {}
    for text in texts:
        word = unicodedata.normalize("NFKC", text).casefold().strip(" .\t\0")
        if len(word) >= _SHORTEST_WORD and (first := spellings.setdefault(word, text)) != text:
            return f"both {first[:40]!a} and {text[:40]!a}, which count as different values."
    return None


def _occasional_arguments(actions: Sequence[Json]) -> Iterator[str]:
    """Warn of an argument that only some actions have, such as a remark put inside one."""
    totals: Counter[Json] = Counter()
    holding: Counter[tuple[Json, str]] = Counter()
    for action in actions:
        name = action["name"] if isinstance(action, dict) else action
        totals[name] += 1
        if isinstance(action, dict):
            holding.update((name, key) for key in action if key != "name")
    for (name, key), count in holding.items():
        if count < totals[name]:
            yield (
                f"Only {count:,} of {totals[name]:,} {name!r} actions have {key!r}. "
                "It counts as an argument."
            )
