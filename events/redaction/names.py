"""Decides whether a value is a secret, from the name that it goes by and from how it looks."""

import re
from enum import IntEnum
from functools import lru_cache

REDACTED = "[redacted]"


class SecretRule(IntEnum):
    """Says which values under a name are secrets. A vaguer name needs more evidence."""

    ANY = 1
    """Every value except a placeholder, as under `password`."""
    NOT_WORDS = 2
    """Values that are not plain words, as under `authorization`, which may be "approved"."""
    RANDOM = 3
    """Values that look randomly generated, as under `token`, which may be "pawn"."""


KEYWORDS = (
    *("key", "token", "secret", "passw", "passphrase", "passcode", "_pass", "pwd"),
    *("authorization", "cookie", "credential"),
)
"""Every secret's name holds one of these."""
SUFFIX = r"s?(?:[-_]?(?:\d{1,2}|confirm(?:ation)?|base|value|string))?"
"""What may follow the word that makes a name a secret's."""
SCHEME = re.compile(r"(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|bot|key) +", re.I)

# These match a name in snake case. The first that matches decides.
_ORDINARY_NAME = re.compile(
    r"(?:^|_)(?:(?:has|is|use|needs?|requires?|forgot|show|enable|allow|num|max|min|total)_"
    r"(?:api_)?[a-z]+"
    r"|(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|scroll|sync|delta"
    r"|resume|start|starting|idempotency|eos|bos|pad|stop)_?tokens?"
    r"|(?:partition|sort|tenant|cache|public|publishable|idempotency|primary|foreign|hash|range"
    r"|shard|routing|object|s_3|row|group|dedupe?|project|site)_?keys?)$"
)
_NAMES = {
    SecretRule.ANY: (
        r"passw(?:or)?d|passphrase|passcode|(?:db|smtp|mail|ftp|redis|admin|user|auth)_pass"
        r"|(?:api|private|secret|secret_access)_?key"
        r"|(?:client|app|api|consumer|webhook|signing|jwt|shared|session|totp)_?secret"
        r"|(?:access|auth|refresh|session|bearer|api|bot|private|security|(?:^|_)id)_?token"
    ),
    SecretRule.NOT_WORDS: r"authorization|cookie|(?:^|_)pwd|secret",
    SecretRule.RANDOM: (
        r"token|credential"
        r"|(?:access|account|admin|app|auth|encryption|license|master|service|signing|subscription)"
        r"_?key"
    ),
}
_RULES = {re.compile(f"(?:{words}){SUFFIX}$"): rule for rule, words in _NAMES.items()}
_METADATA = re.compile(
    r"(?:^|_)(?:id|type|name|title|description|format|pattern|ref|scope|status|version|url|at|date"
    r"|created|updated|expires|algorithm|encoding|hex|required|enum|examples?|properties)$"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LONGEST_NAME = 64
_COMMON = {"password", "postgres", "minutebook", "redacted", "required", "optional", "disabled"}

_PLACEHOLDER = re.compile(
    r"|[A-Za-z_/-]*(?:\$?\{.*\}|<.*>|\$\(.*\)|%(?:\(\w+\))?s|\.\.\.|…)"
    r"|\$[A-Z][A-Z_]*\d?|%[A-Z_]+%|\[[A-Za-z _-]+\]+"
    r"|[\w-]{0,13}(?:[*•]{3,}+|[xX]{6,}+)|x{3,}|\*{3}[A-Za-z]+\*{3}"
    r"|(?:[A-Za-z]+[-_]){0,3}(?i:your|insert|replace)[-_ A-Z][A-Za-z_ -]*"
)
_DESCRIPTION = re.compile(r"(?=[A-Z][a-z]* \S+ ).*\b(?i:password|key|token|secret|required)\b")
_WORDLIKE = re.compile(
    r"(?:[a-z]{1,16}|[A-Z]{1,4}[a-z]{2,15})(?:[A-Z]{1,4}[a-z]{3,15}|[A-Z][a-z]{2})*[A-Z]?\d{0,4}"
    r"|[A-Z][a-z]?\d{0,4}|[A-Z]{1,15}\d{0,2}|\d{1,10}[A-Za-z]{0,4}"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LOCATION = re.compile(r"\w+://|0x[0-9a-fA-F]{40}$|[~.]{0,2}/(?!(?=.*[A-Z])[A-Za-z0-9+/]{39,}=*$)")


def snake_case(name: str) -> str:
    return "_".join(_WORD.findall(name[-_LONGEST_NAME:])).lower()


@lru_cache(maxsize=4096)
def _rule(name: str) -> SecretRule | None:
    if not any(map(name.lower().__contains__, KEYWORDS)) or is_ordinary(name := snake_case(name)):
        return None
    return next((rule for pattern, rule in _RULES.items() if pattern.search(name)), None)


def is_ordinary(name: str) -> bool:
    """Whether a name in snake case, such as `next_page_token`, only sounds like a secret's."""
    return bool(_ORDINARY_NAME.search(name))


def rule_for(name: object, outer: SecretRule | None = None) -> SecretRule | None:
    """Return the rule for the value under `name`, in a dict whose own rule is `outer`."""
    if not isinstance(name, str):
        return None
    own = _rule(name[-_LONGEST_NAME:])
    if own or not outer:
        return own
    if name == "value":
        return outer
    if outer is SecretRule.RANDOM or _METADATA.search(snake_case(name)):
        return None
    return SecretRule(outer + 1)


def is_secret(value: str, rule: SecretRule) -> bool:
    if scheme := SCHEME.match(value):
        value = value[scheme.end() :]
        rule = rule if " " in value and "=" not in value else SecretRule.ANY
    if is_placeholder(value) or _DESCRIPTION.match(value):
        return False
    if rule is SecretRule.ANY:
        return True
    if is_location(value):
        return False
    if rule is SecretRule.NOT_WORDS and re.match(
        r"[\w.-]+=\S|(?=\S+$).*(?:\d|\w[!@#$%^&*+])", value
    ):
        return True
    return looks_random(value)


def is_placeholder(value: str) -> bool:
    """Whether a value, such as `${TOKEN}` or `<password>`, only shows where a secret would go."""
    return len(value) < 200 and bool(_PLACEHOLDER.fullmatch(value))


def is_location(value: str) -> bool:
    """Whether a value is a URL, a path or a blockchain address."""
    return bool(_LOCATION.match(value))


def looks_random(value: str) -> bool:
    """Whether a value is one token, of which much is not words or numbers. A slug is not."""
    if not re.fullmatch(r"[\w.~+/=:%|!@#$^&*-]{12,}", value, re.ASCII):
        return False
    runs = re.findall(r"[A-Za-z0-9]+", value)
    noise = [len(run) for run in runs if not _WORDLIKE.fullmatch(run)]
    mostly_noise = 2 * sum(noise) > sum(map(len, runs))
    return mostly_noise or max(noise, default=0) >= 16 or bool(_UUID.search(value))


def is_distinctive(secret: str) -> bool:
    """Whether text that equals a secret is very likely to be that secret."""
    shortest = 8 if secret.isalpha() else 6
    return len(secret) >= shortest and secret.lower() not in _COMMON and REDACTED not in secret
