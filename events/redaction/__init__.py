"""Takes secrets out of values before they are recorded, shown or compared.

A secret is found by its name (`names`), by its format (`text`), or because this process's
environment holds it (`environment`). Once found, it is hidden wherever else the value has it.

Redaction keeps the size and order of lists and dicts, and returns the very object where it has
nothing to hide. Sealing relies on both.

Left alone are keys that open nothing (`PUBLIC_KEY`, `next_page_token`), placeholders (`${TOKEN}`),
and the subject of an event or item. Not found are a password in a `PGPASSFILE` or in a bare pair,
and a plain word after `password:` with no quotes. A URL's password that is short or a plain word is
hidden only within a URL.
"""

import os
from collections.abc import Collection, Mapping
from functools import cache

from minutebook.events.encoding import Json, encode, encode_quickly
from minutebook.events.redaction import text
from minutebook.events.redaction.environment import secrets_among
from minutebook.events.redaction.environment import without_password as without_password
from minutebook.events.redaction.hints import any_of
from minutebook.events.redaction.names import REDACTED as REDACTED
from minutebook.events.redaction.values import Walk, as_in_json, spellings_of

_LONGEST_HINT = 64


class Redactor:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.secrets = secrets_among(environment)
        self._spellings = spellings_of(self.secrets)
        self.encoded = {one: list(map(as_in_json, spellings_of([one]))) for one in self.secrets}
        """The forms that each secret may take in an encoded value."""
        # A secret's start is hint enough. Encoders differ on whether to escape the character DEL.
        starts = (
            as_in_json(secret.partition("\x7f")[0])[:_LONGEST_HINT] for secret in self._spellings
        )
        self.may_hold_secret = any_of({*text.HINTS, *starts})
        """Whether an encoded value might hold a secret."""
        self.last_clean: int | None = None
        """The hash of the last value with no secret. A body is sealed, and then checked again."""

    def redact(self, value: Json, known: Collection[str] = ()) -> Json:
        first = Walk(self._spellings, known)
        hidden = first.hide(value)
        if first.found.issubset(known):
            return hidden
        return Walk(self._spellings, first.found.union(known), first.spans).hide(value)


_settings: dict[str, str] = {}


def register_settings(variables: Mapping[str, str]) -> None:
    """Look for secrets in these settings too, since they may have come from a file."""
    if variables != _settings:
        _settings.clear()
        _settings.update(variables)
        redactor.cache_clear()


@cache
def redactor() -> Redactor:
    """Return this process's redactor. Call `cache_clear()` after changing the environment."""
    return Redactor(_settings | {name: value for name, value in os.environ.items() if value})


def redact(value: Json, known: Collection[str] = ()) -> Json:
    """Replace the secrets in a value with `REDACTED`. `known` are further literal secrets."""
    own = redactor()
    if known:
        return own.redact(value, known)
    encoded = encode_quickly(value)
    if not own.may_hold_secret(encoded) or hash(encoded) == own.last_clean:
        return value
    encode(value)  # Unlike `encode_quickly`, it refuses bytes and sets, which no walk searches.
    if (hidden := own.redact(value)) is value:
        own.last_clean = hash(encoded)
    return hidden


def redact_body(body: dict[str, Json], known: Collection[str] = ()) -> dict[str, Json]:
    """Redact an event's fields as one value. Its subject stays, since recall and erasure use it."""
    # By number, so that a field's name is neither redacted nor taken for a secret's.
    fields = {i: value for i, (name, value) in enumerate(body.items()) if name != "subject"}
    hidden = redact(fields, known)
    return {name: hidden.get(i, value) for i, (name, value) in enumerate(body.items())}


def environment_secrets(value: Json) -> list[str]:
    """Return the secrets of this process's environment and settings that occur in a value."""
    if not (secrets := redactor().encoded):
        return []
    holds = encode(value).decode().__contains__
    return sorted(secret for secret, forms in secrets.items() if any(map(holds, forms)))


def secrets_in(value: Json) -> set[str]:
    """Return a value's secrets that are distinctive enough to hide wherever they recur."""
    if not redactor().may_hold_secret(encode_quickly(value)):
        return set()
    search = Walk((), ())
    search.hide(value)
    return search.found.union(environment_secrets(value))
