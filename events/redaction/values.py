"""Walks over a JSON value, and hides the secrets in it."""

import operator
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import count, pairwise
from urllib.parse import quote, quote_plus, unquote_plus

from minutebook.events.encoding import Json, encode
from minutebook.events.redaction import names, text
from minutebook.events.redaction.names import REDACTED, SecretRule
from minutebook.events.redaction.text import Span

_MAX_SUBSTRING_SEARCHES = 200
"""Secrets beyond this many are matched only as whole words, which keeps the time linear."""
_WORD = re.compile(r"""[^\s"'\\,;=&()\[\]{}<>]+""")
_SMALLEST_NUMBER = 1000
"""A number under a secret's name is a count or a flag if it is below this."""


class Walk:
    """One walk over a value. It hides the secrets that it is given, and those that it finds."""

    def __init__(
        self,
        always: Iterable[str],
        known: Iterable[str],
        spans: dict[str, list[Span]] | None = None,
    ) -> None:
        spellings = spellings_of(known)
        self._anywhere = [*always, *spellings[:_MAX_SUBSTRING_SEARCHES]]
        self._as_words = set(spellings[_MAX_SUBSTRING_SEARCHES:])
        self.spans = spans or {}
        """The result of `text.find` for each string."""
        self.found: set[str] = set()
        """The distinctive secrets among those that were found."""

    def hide(self, value: Json, rule: SecretRule | None = None) -> Json:
        """Return the value with its secrets hidden. `rule` is that of the value's key."""
        if isinstance(value, str):
            return (
                self._whole(value) if rule and names.is_secret(value, rule) else self._text(value)
            )
        if isinstance(value, dict):
            return self._dict(value, rule)
        if isinstance(value, list | tuple):
            items = [self.hide(item, rule) for item in value]
            for index, (name, item) in enumerate(pairwise(value), 1):
                is_option = isinstance(name, str) and name.startswith("--")
                if (is_option or len(value) == 2) and _is_secret_pair(name, item):
                    items[index] = self._whole(item)
            if _same(items, value):
                return value
            return items if isinstance(value, list) else tuple(items)
        is_long = isinstance(value, int | float) and abs(value) >= _SMALLEST_NUMBER
        if is_long and (rule is SecretRule.ANY or str(value) in self._anywhere):
            return self._whole(str(value))
        return value

    def _dict(self, value: dict[Json, Json], rule: SecretRule | None) -> dict[Json, Json]:
        keys, fields = [], []
        for key, field in value.items():
            inner = names.rule_for(key, rule)
            if key in ("value", "Value"):  # As in {"name": "Authorization", "value": ...}.
                labels = (value.get(label) for label in ("name", "key", "Name", "Key"))
                inner = next(filter(None, map(names.rule_for, labels)), inner)
            if inner and isinstance(field, int) and str(key).lower().endswith("tokens"):
                inner = None
            keys.append(self._text(key) if isinstance(key, str) else key)
            fields.append(self.hide(field, inner))
        if not _same(keys, value):
            return dict(zip(_distinct(keys, value), fields, strict=True))
        return value if _same(fields, value.values()) else dict(zip(keys, fields, strict=True))

    def _whole(self, secret: str) -> str:
        self._note(secret)
        return REDACTED

    def _text(self, value: str) -> str:
        if value not in self.spans:
            self.spans[value] = text.find(value)
            for start, end in self.spans[value]:
                # A plain word that a manual gives as a password is a word elsewhere in it too.
                if not re.fullmatch(r"[A-Za-z][a-z_]{,11}", secret := value[start:end]):
                    self._note(secret)
        if not (spans := [*self.spans[value], *self._occurrences(value)]):
            return value
        hidden = _blanked(value, spans)
        hidden = _blanked(hidden, text.find(hidden))  # A placeholder may have set another apart.
        return value if hidden == value else hidden

    def _occurrences(self, value: str) -> Iterator[Span]:
        for secret in filter(value.__contains__, self._anywhere):
            for start, end in _places(value, secret):
                edges = value[max(start - 1, 0) : start] + value[end : end + 1]
                if not (secret.isdigit() and re.search(r"[\da-f]", edges)):  # A longer number.
                    yield start, end
        if self._as_words:
            for found in _WORD.finditer(value):
                if (word := found[0].rstrip(".:")) in self._as_words:
                    yield found.start(), found.start() + len(word)

    def _note(self, secret: str) -> None:
        """Remember a secret, and the parts of it that may turn up alone."""
        scheme = names.SCHEME.match(secret)
        cookies = filter(names.looks_random, re.findall(r"=([^;\s]+)", secret))
        forms = [secret[scheme.end() if scheme else 0 :], *cookies]
        if "%" in secret:
            forms.append(unquote_plus(secret))
        self.found.update(filter(names.is_distinctive, forms))


def _is_secret_pair(name: Json, value: Json) -> bool:
    """Whether two items are a name and its secret. ["password", "email"] are just two names."""
    if not (isinstance(value, str) and (rule := names.rule_for(name))):
        return False
    return names.is_secret(value, SecretRule.NOT_WORDS if rule is SecretRule.ANY else rule)


def _same(new: Iterable[Json], old: Iterable[Json]) -> bool:
    return all(map(operator.is_, new, old))


def _distinct(keys: list[Json], originals: Collection[Json]) -> Iterator[Json]:
    """Number the redacted keys that would otherwise merge with another."""
    taken, numbers = set(originals), count(2)
    for key, original in zip(keys, originals, strict=True):
        name = key
        while key is not original and name in taken:
            name = f"{key} ({next(numbers)})"
        taken.add(name)
        yield name


def spellings_of(secrets: Iterable[str]) -> list[str]:
    """Return each secret as it is, and as JSON, `repr` and URLs would escape it."""
    ordered = sorted(filter(None, secrets))
    forms = list(ordered)
    for secret in ordered:
        raw, escaped = secret.encode(errors="replace"), as_in_json(secret)
        forms += (escaped, as_in_json(escaped), repr(secret)[1:-1], quote(raw), quote_plus(raw))
    return list(dict.fromkeys(forms))


def as_in_json(secret: str) -> str:
    return encode(secret).decode()[1:-1]


def _places(value: str, part: str) -> Iterator[Span]:
    end = 0
    while (start := value.find(part, end)) >= 0:
        yield start, (end := start + len(part))


def _blanked(value: str, spans: list[Span]) -> str:
    """Put one placeholder for each run of overlapping spans, and never one inside another."""
    pieces, position = [], 0
    for start, end in sorted([*spans, *_places(value, REDACTED)]):
        if start >= position:
            pieces += [value[position:start], REDACTED]
        position = max(position, end)
    return "".join(pieces) + value[position:]
