"""Picks out the text that identifies a subject, and recognises it elsewhere. No I/O."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from minutebook.events.encoding import Json

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_CODE = re.compile(r"\w+(?:[-./]\w+)*")
_PHONE = re.compile(r"(?<![\w.-])(?:\(\d+\) ?|\d+[ -])(?:\d+[ -]){1,5}\d+")
_NUMBERED = re.compile(r"(?i)(?:\b(?:order|ticket|invoice|account)(?:_?id)?\W{1,3}|#)(\d{4})\b")
_QUANTITY = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[-./]\d\d?[-./]\d+|\d+\.\d+|\d+000|\d+[a-z]{1,3}")
_CAPITAL = r"[A-ZÀ-ÞĀ-ſΑ-ΩА-Я][^\W\dA-Z_][\w'’-]*"  # noqa: RUF001
_PAIR = re.compile(rf"(?<!\w)(?=({_CAPITAL} {_CAPITAL}))")
_STREET = re.compile(
    rf"\b\d+\w? ((?:{_CAPITAL} ){{1,3}}(?i:street|st|road|rd|avenue|ave|lane|drive|way|court|"
    r"boulevard|place|square|close|terrace|crescent|row))\b"
    r"|\b(\w+(?:straße|strasse|weg|gasse|straat) \d+)"
)
_INTRODUCED = re.compile(
    r"(?i:\b(?:i am|i'm|name is|name:|this is|customer:?|mrs?\.?|ms\.?|dr\.?|regards,|thanks,))\s+"
    rf"({_CAPITAL} {_CAPITAL})|\b({_CAPITAL} {_CAPITAL}) (?:here|lives|prefers)\b"
)
_CATALOGUED = re.compile(r"(?i)(?:err(?:or)?|sku|iso|rfc|cve|http)[-_./]?\d.*|v\d+\.\d.*")
"""Codes of errors, products, standards and versions, which identify nobody."""
_PERSONAL_KEY = re.compile(
    r"(?i)(?:full|legal|display|real|billing|shipping|contact|customer|user|client|member|patient"
    r"|guest|passenger|recipient|sender|buyer|owner|employee|(?:card|account_?)?holder)_?name"
)
_UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
_SEAM = re.compile(rf"(?<={_UNSPACED})(?=[A-Za-z0-9])|(?<=[A-Za-z0-9])(?={_UNSPACED})")
"""Where an id meets a script that puts no space around it, as Chinese and Korean do."""
_CONTACT = frozenset({"email", "phone", "address"})
_ROLE = r"(?:customer|user|subject|client|account|member|patient)(?:[ _]id)?\W{1,3}"
_ORDINARY = re.compile(
    r"(?i).{1,2}|\d{1,4}|\d+000|admin|all|anonymous|april|art|bill|customer|default|demo|general"
    r"|grace|grant|guest|june|mark|max|may|none|system|test|unknown|user|will"
)
"""Subjects' names that are also common words or numbers."""


class Identifier(NamedTuple):
    text: str
    sort: Literal["email", "number", "street", "name", "capitals"]
    """"capitals" means two capitalised words, which may or may not be a person's name."""

    def pattern(self) -> re.Pattern[str]:
        exact = self.sort in ("name", "capitals")
        return re.compile(_whole(self.text), re.NOFLAG if exact else re.IGNORECASE)


def name_pattern(subject: str, *, on_record: bool) -> re.Pattern[str]:
    """Return a pattern for a subject's name. A common word must follow "customer" or the like."""
    name = prepared(subject.strip())
    ambiguous = _ORDINARY.fullmatch(name) or (name.isalpha() and not on_record)
    return re.compile((_ROLE if ambiguous else "") + _whole(name), re.IGNORECASE)


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def text_of(value: Json) -> str:
    """Return a value's keys, strings and numbers as lines. Each value follows its key."""
    return prepared("\n".join(_lines(value)))


def found_in(text: str) -> set[Identifier]:
    numbers = [*_CODE.findall(text), *_PHONE.findall(text)]
    return {
        *(Identifier(email, "email") for email in _EMAIL.findall(text)),
        *(Identifier(number, "number") for number in filter(_is_reference, numbers)),
        *(Identifier(number, "number") for number in _NUMBERED.findall(text)),
        *(Identifier("".join(groups), "street") for groups in _STREET.findall(text)),
        *(Identifier(_bare("".join(groups)), "name") for groups in _INTRODUCED.findall(text)),
        *(Identifier(_bare(pair), "capitals") for pair in _PAIR.findall(text)),
    }


def prepared(text: str) -> str:
    """Normalise a text to the form that the patterns expect."""
    return _SEAM.sub(" ", unicodedata.normalize("NFC", text))


def _lines(value: Json, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        if "first_name" in value and "last_name" in value:
            yield f"name: {value['first_name']} {value['last_name']}"
        for name, inner in value.items():
            yield name  # It may be an id.
            yield from _lines(inner, _label(name, value))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _lines(inner, key)
    elif value is not None:
        yield f"{key}: {value}"


def _label(key: str, holder: dict[str, Json]) -> str:
    """Return the label for a key: "name" for a person's name, and "title" for a thing's."""
    if _PERSONAL_KEY.fullmatch(key) or (key == "name" and not _CONTACT.isdisjoint(holder)):
        return "name"
    return "title" if key.lower().endswith("name") else key


def _is_reference(code: str) -> bool:
    """Whether it reads as the number of an order or a phone, and not as a date or an amount."""
    digits = sum(map(str.isdigit, code))
    least = 3 if any(map(str.isalpha, code)) else 5 if code.isdigit() else 7
    impersonal = _QUANTITY.fullmatch(code) or _CATALOGUED.fullmatch(code)
    return digits >= least and len(code) >= 5 and not impersonal


def _bare(name: str) -> str:
    return re.sub(r"['’]s?$", "", name)  # noqa: RUF001


def _whole(text: str) -> str:
    """`c-4` is in `c-4-refunds`, and not in `c-41` or `c-4-b`. `ann` is not in `mary-ann`."""
    spaced = r"\s+".join(map(re.escape, text.split()))
    if text[-1].isdigit():
        return rf"(?<![^\W_])(?<!\d[-.,]){spaced}(?![^\W_]|[-._]\d|[.@]\w|-\w\b)"
    return rf"(?<!\w)(?<!\w[-.+@]){spaced}(?!\w|[-.@]\w)"
