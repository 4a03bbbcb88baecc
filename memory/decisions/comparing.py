"""Compares a handler's values with its record, and describes a difference without secrets."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from os.path import commonprefix

from minutebook.events.encoding import Json
from minutebook.events.redaction import REDACTED, environment_secrets, redact, secrets_in
from minutebook.memory.decisions import codec
from minutebook.memory.rulebook.observations import Difference, brief, differences

_CONTEXT, _MIN_SKIPPED = 20, 10
"""How many characters to show before a text's first change, and the fewest worth skipping."""


@dataclass(frozen=True, slots=True)
class SecretTolerance:
    """Says which differences in secrets to ignore."""

    redacted: bool = False
    """The record's secrets are unavailable, so each placeholder matches anything."""
    rotated: bool = False
    """A secret of this process's environment may have replaced the one on record."""


_ANY_SECRET = SecretTolerance(redacted=True)


def same(recorded: Json, now: Json, tolerance: SecretTolerance = SecretTolerance()) -> bool:
    if recorded == now or not any(_differences(recorded, now, tolerance)):
        return True
    # Only this compares a dict that has a secret for a key.
    return tolerance.redacted and not any(differences(recorded, redact(now)))


def same_types(recorded: Json, now: Json, tolerance: SecretTolerance) -> bool:
    """Compare two sidecars. One that is missing or redacted matches any other."""
    if None in (recorded, now) or tolerance.redacted:
        return True
    return same(recorded, now, tolerance) or codec.same_types(recorded, now)


def describe_difference(
    recorded: Json, now: Json, tolerance: SecretTolerance, secrets: Callable[[], Collection[str]]
) -> str | None:
    """Describe the first difference between two values, if there is one. Hide `secrets()`."""
    if same(recorded, now, tolerance):
        return None
    known = secrets_in(recorded).union(secrets_in(now), secrets())
    recorded, now = redact(recorded, known), redact(now, known)
    for difference in _differences(recorded, now, _ANY_SECRET):
        old, new = _from_first_change(difference.old, difference.new)
        place = difference.where if difference.path else "it"
        return f"{place} is {brief(new)}, and was {brief(old)}"
    return "a secret in it is not the one on record"


def without_environment(value: Json) -> Json:
    """Redact a value if it holds an environment's secret, so that rotation does not change it."""
    return redact(value) if environment_secrets(value) else value


def _differences(recorded: Json, now: Json, tolerance: SecretTolerance) -> Iterator[Difference]:
    for difference in differences(recorded, now):
        _, old, new = difference
        if tolerance.redacted and _matches_redacted(old, new):
            continue
        if tolerance.rotated and isinstance(new, str) and _matches_redacted(_masked(new), old):
            continue
        yield difference


def _masked(text: str) -> str | None:
    """Replace the environment's secrets with placeholders. Return None if there are none."""
    secrets = environment_secrets(text)
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text if secrets else None


def _matches_redacted(pattern: Json, value: Json) -> bool:
    """Whether filling in the placeholders of a text, or of a dict's keys, can give a value."""
    if pattern == REDACTED:
        return True
    if isinstance(pattern, dict) and isinstance(value, dict):
        hidden = [key for key in pattern if key not in value]
        renamed = {
            key
            if key in pattern
            else next((h for h in hidden if _matches_redacted(h, key)), key): field
            for key, field in value.items()
        }
        return renamed.keys() == pattern.keys() and same(pattern, renamed, _ANY_SECRET)
    if not (isinstance(pattern, str) and isinstance(value, str) and REDACTED in pattern):
        return False
    first, *middle, last = pattern.split(REDACTED)
    start, end = len(first), len(value) - len(last)
    for piece in middle:
        if (found := value.find(piece, start, end)) < 0:
            return False
        start = found + len(piece)
    return start <= end and value.startswith(first) and value.endswith(last)


def _from_first_change(old: Json, new: Json) -> tuple[Json, Json]:
    """Cut off the beginning that two long texts share."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return old, new
    start = len(commonprefix([old, new])) - _CONTEXT  # noqa: RUF071 - they are no paths.
    return (old, new) if start < _MIN_SKIPPED else (f"…{old[start:]}", f"…{new[start:]}")
