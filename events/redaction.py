"""Takes secrets out of values before they are recorded or compared.

Three sorts are found: the secrets in this process's environment and settings, strings in
well-known credential formats, and strings stored under keys such as "password".
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from urllib.parse import unquote

from minutebook.events.encoding import Json, encode

REDACTED = "[redacted]"

_SECRET_VARIABLE = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PGPASSWORD)$")
_KEY_FILES = ("MINUTEBOOK_SIGNING_KEY", "MINUTEBOOK_SEALING_KEY")  # Errors must name these paths.
_SHORTEST_SECRET = 8
_SECRET_KEY = re.compile(
    r"(?:^|[-_])(?:api[-_]?key|(?:access|auth|refresh|session)[-_]?token|authorization|password"
    r"|passwd|(?:private|secret|secret[-_]access)[-_]?key|client[-_]?secret)$",
    re.IGNORECASE,
)
_FORMATS = (
    r"\b(?:sk|rk)[-_](?=[\w-]{0,200}\d)[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    r"\bAIza[\w-]{35}",
    r"\b(?:gh[pousr]_|github_pat_|hf_|gsk_)[A-Za-z0-9_]{30,}",
    r"\bxox[abprs]-[\w-]{10,}",
    r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r"(?<=\bBearer )[\w.~+/-]{16,}=*",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\:,]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s/@]+(?=@)")
# In a setting: after the user, in the query, or among libpq's keywords.
_SETTING_PASSWORD = re.compile(
    r"://[^:/@]*:([^/@]+)@|[?&](?:ssl)?password=([^&]+)"
    r"|(?:^|\s)(?:ssl)?password\s*=\s*(?:'((?:\\.|[^'\\])*)'|(\S+))"
)
# Such a password, like "postgres", is also a word in users' text and in our own stored code.
_PLAIN_WORD = re.compile(r"[a-z_]{,15}")
# Any secret in one of the forms above holds one of these, so most values need no closer look.
_HINTS = (
    *("sk-", "sk_", "rk-", "rk_", "akia", "asia", "aiza", "hf_", "xox", "eyj", "://"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    *("bearer", "key", "token", "authorization", "passw", "secret"),
)


class Redactor:
    def __init__(self, environment: Mapping[str, str], known: Collection[str] = ()) -> None:
        self.environment = environment
        found = (secret for variable in environment.items() for secret in _secrets_in(*variable))
        secrets = {secret for secret in found if len(secret) >= _SHORTEST_SECRET}
        self.secrets = secrets = secrets | set(known)
        longest_first = sorted(secrets, key=len, reverse=True)
        self._pattern = re.compile("|".join([*map(re.escape, longest_first), *_FORMATS]))
        self._hints = (*_HINTS, *(encode(secret).decode()[1:-1].lower() for secret in secrets))

    def suspects(self, encoded: bytes) -> bool:
        """Whether an encoded value might hold a secret."""
        return any(map(encoded.decode().lower().__contains__, self._hints))

    def redact(self, value: Json) -> Json:
        hidden: Json = value
        if isinstance(value, str):
            hidden = _URL_PASSWORD.sub(rf"\1{REDACTED}", self._pattern.sub(REDACTED, value))
        elif isinstance(value, list | tuple):
            hidden = type(value)(self.redact(element) for element in value)
        elif isinstance(value, dict):
            hidden = {}
            for key, field in value.items():
                name = self.redact(key)
                if name is not key and (name in hidden or name in value):
                    name = f"{name}#{len(hidden)}"
                hidden[name] = self._field(key, field)
        return value if hidden == value else hidden

    def _field(self, key: object, value: Json) -> Json:
        if value and isinstance(value, str) and _SECRET_KEY.search(str(key)):
            return REDACTED
        return self.redact(value)


_settings: dict[str, str] = {}


def know(variables: Mapping[str, str]) -> None:
    """Treat settings as variables, since a file may have given them."""
    if variables != _settings:
        _settings.clear()
        _settings.update(variables)
        redactor.cache_clear()


@cache
def redactor() -> Redactor:
    """The redactor for this process. Call `redactor.cache_clear()` on changing its environment."""
    return Redactor(_settings | {name: value for name, value in os.environ.items() if value})


def redact(value: Json, known: Collection[str] = ()) -> Json:
    """Replace the secrets in a value with `REDACTED`. `known` are further literal secrets."""
    chosen = Redactor(redactor().environment, known) if known else redactor()
    return chosen.redact(value) if chosen.suspects(encode(value)) else value


def redact_body(body: dict[str, Json], known: Collection[str] = ()) -> dict[str, Json]:
    """Redact an event's body, except for its subject."""
    return {name: v if name == "subject" else redact(v, known) for name, v in body.items()}


def environment_secrets(value: Json) -> list[str]:
    """The secrets of this process's environment and settings that occur in a value."""
    text = encode(value)
    return sorted(secret for secret in redactor().secrets if encode(secret)[1:-1] in text)


def secrets_in(value: Json) -> set[str]:
    """The secrets in a value that are distinctive enough to be hidden wherever they recur."""
    if isinstance(value, str):
        return set(redactor()._pattern.findall(value))
    if isinstance(value, dict):
        texts = {k: v for k, v in value.items() if isinstance(v, str) and v != REDACTED}
        keyed = {
            v for k, v in texts.items() if len(v) >= _SHORTEST_SECRET and _SECRET_KEY.search(k)
        }
        return keyed | secrets_in([*value, *value.values()])
    return set().union(*map(secrets_in, value)) if isinstance(value, list | tuple) else set()


def without_password(url: str) -> str:
    """A service's URL, fit to print, however short or plain its password is."""
    return _SETTING_PASSWORD.sub(_blanked, url)


def _blanked(found: re.Match[str]) -> str:
    start, end = (index - found.start() for index in found.span(found.lastindex or 0))
    return found[0][:start] + REDACTED + found[0][end:]


def _secrets_in(name: str, value: str) -> Iterator[str]:
    if _SECRET_VARIABLE.search(name) and name not in _KEY_FILES:
        yield value
    elif name.endswith("_URL"):
        for found in _SETTING_PASSWORD.finditer(value):
            if not _PLAIN_WORD.fullmatch(password := found[found.lastindex or 0]):
                yield from (password, unquote(password))
