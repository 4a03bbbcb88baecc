"""Parts a quantity into its number and its unit."""

import re

from .words import VARIABLES

DEGREES, PERCENT = "degree", "percent"

_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
# Abbreviations, and short words that would otherwise pass for variables.
_SHORT = {
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "km": "kilometer",
    "in": "inch",
    "ft": "foot",
    "feet": "foot",
    "yd": "yard",
    "mi": "mile",
    "mg": "milligram",
    "g": "gram",
    "kg": "kilogram",
    "oz": "ounce",
    "lb": "pound",
    "lbs": "pound",
    "ml": "milliliter",
    "l": "liter",
    "gal": "gallon",
    "usd": "dollar",
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "hrs": "hour",
    "mph": "mile per hour",
    "kph": "kilometer per hour",
    "deg": DEGREES,
    "rad": "radian",
    "sq": "square",
    "cu": "cubic",
    "inches": "inch",
    "per": "per",
    "day": "day",
    "of": "of",
}
# These change or qualify a value, so a phrase that holds one is not a unit.
_NOT_UNITS = re.compile(
    r"\b(?:or|and|not|no|if|but|unless|than|more|less|fewer|least|most|over|under|plus|minus"
    r"|below|above|pi|maybe|wrong|incorrect|false|factorial|root|power|doubled?|tripled?|negative|half|halves"
    r"|(?:third|quarter|four|fif|six|seven|eigh|nin|ten|hundred|thousand|million)(?:th)?s)\b"
    r"|^(?:squared|cubed|third|[a-z]+th(?<!month))$"
)
_TAIL = re.compile(
    r"(?P<number>.*?[^a-zA-Z\\ ]|.*?\\pi)(?P<gap> ?)"
    r"(?P<unit>(?:\\text\{[^{}]*(?:\{\d\})?\}|[a-zA-Z]|[ ./-](?=[a-zA-Z\\])|\^\{[23]\})+)"
)


def separate(text: str) -> tuple[str, str]:
    """The number, and the unit in one spelling. A base, as in `101_2`, counts as a unit."""
    if found := re.fullmatch(r"(.+?) ?\\%", text):
        return found[1], PERCENT
    if found := re.fullmatch(
        r"((?:(?!\\(?:sin|cos|tan|cot|sec|csc))[^^])+?) ?\^\\circ ?(?:\\text\{ ?)?([CF]?)\}?", text
    ):
        return found[1], f"{DEGREES} {found[2].lower()}".strip()
    if found := re.fullmatch(r"\(?(-?\d[\dA-F.]*)\)?(?:_\{?| \(?base )(\d+)[})]?", text):
        return found[1], "" if found[2] == "10" else f"base {found[2]}"
    if found := re.fullmatch(r"(\d+) ?\^?\{?(?:\\text\{)?(?:st|nd|rd|th)\}*", text):
        return found[1], ""
    found = _TAIL.fullmatch(text)
    if not found or not re.search(r"(?:[\d})]|\\pi)$", found["number"]):
        return text, ""
    number, phrase = found["number"], found["unit"]
    words = re.findall(r"[a-z]+|[23]", phrase.replace(r"\text", " ").replace("/", " per ").lower())
    if not words or _NOT_UNITS.search(" ".join(words)) or re.search(r"[^\w\s\\{}^./-]", phrase):
        return text, ""
    if re.search(r"(?<!\^)(?<!\^\{)\d", phrase) or not _is_unit(words, phrase, found):
        return text, ""
    while words and words[0] in _SCALES:
        number = rf"({number.replace(',', '')})\cdot {_SCALES[words.pop(0)]}"
    return number, _spelling(words)


def agree(first: str, second: str) -> bool:
    """One may say less, as "apple" does beside "apple in all". But a rate is not a length."""
    short, long = sorted((first.split(), second.split()), key=len)
    return not short or (long[: len(short)] == short and "per" not in long[len(short) :])


def _is_unit(words: list[str], phrase: str, found: re.Match[str]) -> bool:
    """Bare letters may be variables: `2 xy` and `5m` have no unit, but `2 cats` and `5 m` do."""
    first = words[0]
    if phrase.startswith(r"\text"):
        return len(first) > 1 or first in _SHORT or phrase[6:].strip()[0].isupper()
    if len(first) == 1:
        return first in "mgl" and bool(found["gap"]) and not re.search("[a-z]$", found["number"])
    is_word = len(first) > 2 and re.search("[aeiouy]", first) and not VARIABLES.fullmatch(first)
    return first in _SHORT or bool(is_word and found["gap"])


def _spelling(words: list[str]) -> str:
    powers = {"2": "square", "squared": "square", "3": "cubic", "cubed": "cubic"}
    if words and words[-1] in powers:
        words = [powers[words[-1]], *words[:-1]]
    spelled = (_SHORT.get(word) or word.removesuffix("s") for word in words)
    unit = " ".join(spelled).replace("metre", "meter").replace("litre", "liter")
    return "" if unit.endswith("unit") else unit.replace("celsiu", "c").replace("fahrenheit", "f")
