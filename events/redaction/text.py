"""Finds secrets in text: by their format, or by the name that stands before them.

Nothing is parsed, so one scan serves JSON at any depth of escaping, reprs, headers, query strings
and settings files. The text may also be source code or a manual, which must come through whole.
"""

import re
import string
from collections.abc import Iterator
from typing import TypeAlias

from minutebook.events.redaction import names
from minutebook.events.redaction.hints import any_of
from minutebook.events.redaction.names import SCHEME, SecretRule

Span: TypeAlias = tuple[int, int]

_PREFIXES = (
    *("sk-", "sk_", "rk-", "rk_", "AKIA", "ASIA", "AIza", "hf_", "gsk_", "whsec_", "xox", "eyJ"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"),
)
HINTS = (*names.KEYWORDS, "bearer", "://", *map(str.lower, _PREFIXES))
"""Text in lower case that holds none of these has no secret that a name or a format gives away."""
_has_hint = any_of(HINTS)

_PREFIX = re.compile("|".join(_PREFIXES))
_FORMAT = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
    r"(?:[sr]k[-_](?P<key_or_slug>[\w-]{20,})"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{35}(?![\w+-])"
    r"|(?:gh[pousr]|hf|gsk|whsec)_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|xox[abprs]-\d[\w-]{9,}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    re.ASCII,
)
_PEM = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[\w\s+/=\\:,]|-(?!--)){6,}+-----END [A-Z ]{0,30}-----"
    r"|(?:(?:\s|\\+[nr])*+[\w+/=]{16,})++)"
)
_BEARER = re.compile(r"Bearer ([\w.~+/-]{15,}[\w~+/-]=*)", re.ASCII)
_URL_PASSWORD = re.compile(r'://[^\s:/@"]*:([^\s/"]+)@')

_QUOTE = r"""(?:\\{0,15}["'])"""
# The end of a name N, and what leads to its value V. The first form is `name: N, value: V`.
_NAME_END = re.compile(
    rf"(?:{'|'.join(names.KEYWORDS)})(?:ord|d)?{names.SUFFIX}(?P<separator>"
    rf"{_QUOTE}?,?(?:\s|\\{{1,8}}n){{0,40}}{_QUOTE}?value{_QUOTE}?[ \t]?[:=][ \t]?"
    rf"|(?:: [a-z.\[\]]{{1,30}}(?: \| none)? | :)= (?={_QUOTE})"  # N: str = "V", N := "V"
    rf"|(?:{_QUOTE}\]?|\*\*)?[ \t]{{0,40}}(?:=>|=(?!=)|:(?![:=])(?:\*\*(?= ))?)"
    r"[ \t]{0,40}`?"  # N=V, "N": V, **N:** `V`
    rf"|(?P<pair>{_QUOTE},\s{{0,40}})"  # ("N", V)
    r"|(?P<tag>>)|(?P<prose> is:? `?)|(?P<option> ))"  # <N>V, N is V, --N V
)
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"
_TWO_WORDS = re.compile(r"\b(?:api|secret|access|client) (?:key|token|secret)$", re.I)
_STRING = r"""[bfu]?(\\{0,15})(["'])"""
_FIRST_STRING = re.compile(rf"(?:\[\s*|Secret\w{{0,5}}\()?{_STRING}")
_NEXT_STRING = re.compile(rf"{_QUOTE},\s*{_STRING}")
_CLOSING = {quote: re.compile(rf"(?<!\\)(\\*+){quote}|\n|\Z") for quote in "\"'"}
_PAIR_START = re.compile(rf"(?:(?<!\w)|getenv|environ\.get)[\[(]\s*b?{_QUOTE}$")
_PAIR_END = re.compile(rf"{_QUOTE}\s*[\])]")
_BARE = re.compile(r"""(?:[^\s"'`\\&,;<>()\[\]{}]|[&,;](?=\w)(?![\w.\[\]-]{1,40}=))++""")
_COOKIES = re.compile(r"""[\w.-]++=[^\s"'`\\;]++(?:; ?[\w.-]++=[^\s"'`\\;]*+)*+""")
_EARLIER_FIELD = re.compile(r"(?:;|=[^\s,]+ )$")

# What stands where a secret would, in code and manuals.
_BETWEEN_STRINGS = re.compile(r"""[\s"']|[,)\]};.+%](?:\s|$|\w+\()|\+\w+\+$""")
_EXPRESSION = re.compile(
    r"[*&@$]*[A-Za-z_]\w*(?:[.?!:]+[A-Za-z_]\w*)+|[$@][A-Za-z_]+|[a-z\d_]*_[a-z]+\d?"
    r"|(?:password|key|token|secret|pw|u?int|[uif]|base|sha|utf-?|OAuth)(?:\d|16|32|64|256)"
    r"|[\d.]{,3}"
)
_EXAMPLE = re.compile(
    r"(?:x_[a-z_]+|[a-z_]*api_?|(?:(?:my|the|an?|some|user|db|access|auth|client|private|refresh"
    r"|session|example|sample|dummy|fake|placeholder)_?)*)"
    r"(?:(?:secret_)?key|token|pass(?:word|wd|phrase)?|pwd?|client_secret|authorization|cookie"
    r"|credentials?|bearer|basic)(?:_here)?"
    r"|str|string|none|null|true|false|required|optional|example|dummy|placeholder|redacted"
)

_MAX_REMEMBERED = 200_000
_clean: set[int] = set()
"""The hashes of texts with no secret, since each turn of a conversation repeats the earlier ones.

It holds no text, so erasure need not reach it.
"""


def find(text: str) -> list[Span]:
    """Return the start and end of each secret in a text. They may overlap."""
    if hash(text) in _clean:
        return []
    lower = text.encode("ascii", "replace").decode().lower()  # It keeps every position.
    if _has_hint(lower) and (spans := [*_by_format(text), *_by_name(text, lower)]):
        return spans
    if len(_clean) >= _MAX_REMEMBERED:
        _clean.clear()
    _clean.add(hash(text))
    return []


def _by_format(text: str) -> Iterator[Span]:
    end = 0
    for prefix in _PREFIX.finditer(text):
        if prefix.start() >= end and (found := _FORMAT.match(text, prefix.start())):
            end = found.end()
            if not (names.is_placeholder(found[0]) or _is_slug(found["key_or_slug"])):
                yield found.span()
    yield from (found.span() for found in _PEM.finditer(text))
    for pattern, rule in ((_BEARER, SecretRule.NOT_WORDS), (_URL_PASSWORD, SecretRule.ANY)):
        for found in pattern.finditer(text):
            if names.is_secret(found[1], rule) and not _is_example(found[1]):
                yield found.span(1)


def _is_slug(text: str | None) -> bool:
    """Whether what follows `sk-` is words, as in a branch's name or a product's address."""
    if text is None or names.looks_random(text):
        return False
    return len(re.findall(r"[a-z][A-Z]", text)) < 3


def _by_name(text: str, lower: str) -> Iterator[Span]:
    position = 0
    while found := _NAME_END.search(lower, position):
        position = found.end()
        before, name = _split_name(text[max(found.start() - 64, 0) : found.start("separator")])
        if not (rule := _rule(found, before, name)):
            continue
        if opening := _FIRST_STRING.match(text, position):
            spans = list(_strings(text, opening))
            is_pair = found["pair"] and not name.startswith("--")
            if is_pair and not (spans and _PAIR_END.match(text, spans[0][1])):
                continue
            position = spans[-1][0] if spans else position
        else:
            start, position = _bare(text, position, name)
            rule = _rule_without_quotes(rule, found, before, name, text, position)
            spans = [(start, position)]
        for start, end in spans:
            secret = scheme.end() if (scheme := SCHEME.match(text, start, end)) else start
            if (
                rule
                and names.is_secret(text[start:end], rule)
                and not _is_example(text[secret:end])
            ):
                yield secret, end


def _split_name(text: str) -> tuple[str, str]:
    """Split the name off the end of some text."""
    start = len(text.rstrip(_NAME_CHARACTERS))
    start += text[:start].endswith("\\")  # The n of an escaped newline.
    if two_words := _TWO_WORDS.search(text):
        start = two_words.start()
    return text[:start], text[start:]


def _rule(found: re.Match[str], before: str, name: str) -> SecretRule | None:
    """Return the rule for the text after a name, or None if that is not the name's value."""
    if (
        (found["option"] and not name.startswith("--"))
        or (found["tag"] and not before.endswith("<"))
        or (found["pair"] and not (name.startswith("--") or _PAIR_START.search(before)))
    ):
        return None
    rule = names.rule_for(name)
    return rule and (max(rule, SecretRule.NOT_WORDS) if found["pair"] or found["prose"] else rule)


def _rule_without_quotes(
    rule: SecretRule, found: re.Match[str], before: str, name: str, text: str, end: int
) -> SecretRule | None:
    """Tighten the rule for an unquoted value, which may be a variable or an ordinary word."""
    value, after = text[found.end() : end], text[end : end + 2]
    assigned = found["separator"] == "="
    if found["tag"]:
        return rule if after == "</" else None
    if assigned and (before.endswith(("?", "&")) or after.startswith("&")):  # A query or a form.
        return rule
    if after.startswith(("(", "[", "{", "<")) or (value.isdigit() and "token" in found[0]):
        return None
    if re.fullmatch(r"\w+ +[a-z]+", value):  # A scheme, and the next word.
        return None
    if _EXPRESSION.fullmatch(value) or (found["prose"] and (value.islower() or value.isupper())):
        return SecretRule.RANDOM
    if assigned and (name.isupper() or _EARLIER_FIELD.search(before)):  # A list of settings.
        return rule
    return max(rule, SecretRule.NOT_WORDS)


def _strings(text: str, opening: re.Match[str]) -> Iterator[Span]:
    """Yield the string that begins at an opening quote, and any that follow it in a list."""
    in_list = opening[0].startswith("[")
    while (end := _end_of_string(text, opening)) is not None:
        start = opening.end()
        # In code such as `"password=" + x + "&"`, the first quote closed a string.
        if not _BETWEEN_STRINGS.match(text, start, end):
            yield start, end
        if not (in_list and (following := _NEXT_STRING.match(text, end))):
            return
        opening = following


def _end_of_string(text: str, opening: re.Match[str]) -> int | None:
    """Find the closing quote. Each level of escaping doubles the backslashes and adds one."""
    escapes = len(opening[1])
    for closing in _CLOSING[opening[2]].finditer(text, opening.end()):
        if not closing[0] and " " not in text[opening.end() :]:  # The text was cut short.
            return len(text)
        if closing[1] is None or len(closing[1]) < escapes:
            break
        if len(closing[1]) % (2 * escapes + 2) == escapes:
            return closing.end() - 1 - escapes
    return None


def _bare(text: str, start: int, name: str) -> Span:
    """Return the span of the unquoted value at `start`, with its scheme if it has one."""
    if name.lower().endswith("cookie") and (cookies := _COOKIES.match(text, start)):
        return cookies.span()
    scheme = SCHEME.match(text, start) if name.lower().endswith("authorization") else None
    if not (value := _BARE.match(text, scheme.end() if scheme else start)):
        return start, start
    full_stop = value[0].endswith((".", ":")) and not value[0].endswith("...")
    return start, value.end() - full_stop


def _is_example(value: str) -> bool:
    """Whether a value is what code and manuals write for a secret, as in `user:password@host`."""
    return (
        names.is_placeholder(value)
        or bool(re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value))
        or (len(value) < 40 and bool(_EXAMPLE.fullmatch(re.sub(r"[- ]", "_", value.lower()))))
    )
