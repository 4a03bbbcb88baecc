"""Finds the secrets among environment variables and settings."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from minutebook.events.redaction import names
from minutebook.events.redaction.names import REDACTED, SecretRule

_SHORTEST = 8
# In a setting: after the user, in the query, or among libpq's keywords.
_SETTING_PASSWORD = re.compile(
    r"://[^:/@]*:([^/@]+)@|[?&](?:ssl)?password=([^&]+)"
    r"|(?:^|\s)(?:ssl)?password\s*=\s*(?:'((?:\\.|[^'\\])*)'|(\S+))"
)
# Such a password, like "postgres", is also a word in users' text and in our own stored code.
_PLAIN_WORD = re.compile(r"[a-z_]{,15}")


def secrets_among(variables: Mapping[str, str]) -> set[str]:
    found = (secret for name, value in variables.items() for secret in _secrets(name, value))
    return {secret for secret in found if len(secret) >= _SHORTEST and names.is_distinctive(secret)}


def without_password(url: str) -> str:
    """Return a service's URL with its password hidden, however short or plain that is."""
    return _SETTING_PASSWORD.sub(_blanked, url)


def _blanked(found: re.Match[str]) -> str:
    start, end = (index - found.start() for index in found.span(found.lastindex or 0))
    return found[0][:start] + REDACTED + found[0][end:]


def _secrets(name: str, value: str) -> Iterator[str]:
    name = names.snake_case(name)
    last_word = name.rpartition("_")[2]
    if last_word in ("url", "uri", "dsn"):
        for found in _SETTING_PASSWORD.finditer(value):
            if not _PLAIN_WORD.fullmatch(password := found[found.lastindex or 0]):
                yield from (password, unquote(password))
    elif not names.is_ordinary(name) and not (last_word == "key" and names.is_location(value)):
        # A variable's name says more than a field's: `SHOP_TOKEN` is never a word of a sentence.
        rule = names.rule_for(name)
        if rule and last_word in ("key", "token", "secret"):
            rule = SecretRule.ANY
        elif not rule and re.search(r"(?:^|_)key$|_(?:api_key|token|secret|password)_", name):
            rule = SecretRule.RANDOM
        if rule and names.is_secret(value, rule):
            yield value
