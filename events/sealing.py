"""Sealing: an event is redacted, and what was hidden is kept beside it, encrypted.

A seal is a patch for each field that redaction changed. It holds only the differences, so bodies
still share their parts, and it does not depend on how the secrets were found. A patch is one of:

    {"value": v}             the original is v
    {"gaps": [text, ...]}    a string: what stood at each placeholder
    {"items": [[i, p], ...]} a list, or a dict's keys and values in turn: patch p for item i
"""

from collections.abc import Collection
from typing import TypeVar

from minutebook.events.encoding import Json, decode, encode
from minutebook.events.keyring import Keyring
from minutebook.events.redaction import REDACTED, redact_body
from minutebook.events.types.base import Sealable

S = TypeVar("S", bound=Sealable)

_BLOCK = 64
"""A seal is padded to a multiple of this, so that its size does not give a password's length."""


def seal(event: S, keyring: Keyring, known: Collection[str] = ()) -> S:
    """Redact an event's body, and put what was hidden in `sealed`. `known` are further secrets."""
    if event.sealed:
        return event
    _, body = event.split()
    return _with_seal(event, body, {}, keyring, known)


def amend(event: S, fields: dict[str, Json], keyring: Keyring) -> S:
    """Replace some body fields and seal them. The other fields keep their sealed secrets."""
    earlier = decode(keyring.decrypt(event.sealed)) if event.sealed else {}
    kept = {name: patch for name, patch in earlier.items() if name not in fields}
    return _with_seal(event.model_copy(update={**fields, "sealed": None}), fields, kept, keyring)


def unseal(event: S, keyring: Keyring) -> S:
    """Return the event as it was before `seal`. Raise `SealedError` if the key is not here."""
    if not event.sealed:
        return event
    _, body = event.split()
    patches = decode(keyring.decrypt(event.sealed))
    restored = {name: _apply(patch, body[name]) for name, patch in patches.items()}
    return event.model_validate({**dict(event), **restored, "sealed": None})


def hidden_texts(event: Sealable, keyring: Keyring) -> set[str]:
    """Decrypt an event's seal, and return the strings in it."""
    found: set[str] = set()
    patches = list(decode(keyring.decrypt(event.sealed)).values()) if event.sealed else []
    while patches:
        patch = patches.pop()
        patches += (inner for _, inner in patch.get("items", ()))
        found.update(t for t in (*patch.get("gaps", ()), patch.get("value")) if isinstance(t, str))
    return found


def _with_seal(
    event: S,
    fields: dict[str, Json],
    patches: dict[str, Json],
    keyring: Keyring,
    known: Collection[str] = (),
) -> S:
    """Redact some of an event's fields, and seal their patches together with others."""
    hidden = redact_body(fields, known)
    changed = {name: value for name, value in hidden.items() if value is not fields[name]}
    if not (changed or patches):
        return event
    text = encode(patches | {name: _diff(fields[name], value) for name, value in changed.items()})
    sealed = keyring.encrypt(text + b" " * (-len(text) % _BLOCK))
    return event.model_validate({**dict(event), **changed, "sealed": sealed})


def _diff(original: Json, hidden: Json) -> Json:
    """Return the patch that restores `original`. Redaction keeps the shape of lists and dicts."""
    if isinstance(hidden, dict | list | tuple):
        pairs = enumerate(zip(_items(original), _items(hidden), strict=True))
        return {"items": [[i, _diff(old, new)] for i, (old, new) in pairs if old is not new]}
    if isinstance(original, str) and _fill(hidden, gaps := _gaps(original, hidden)) == original:
        return {"gaps": gaps}
    return {"value": original}


def _apply(patch: Json, hidden: Json) -> Json:
    if "value" in patch:
        return patch["value"]
    if "gaps" in patch:
        return _fill(hidden, patch["gaps"])
    items = _items(hidden)
    for index, inner in patch["items"]:
        items[index] = _apply(inner, items[index])
    if isinstance(hidden, dict):
        return dict(zip(items[::2], items[1::2], strict=True))
    return type(hidden)(items)


def _items(container: Json) -> list[Json]:
    if isinstance(container, dict):
        return [part for pair in container.items() for part in pair]
    return list(container)


def _gaps(original: str, hidden: str) -> list[str]:
    """Return the parts of `original` that `hidden` replaced with placeholders."""
    kept = hidden.split(REDACTED)
    gaps, start = [], len(kept[0])
    for piece in kept[1:-1]:
        end = original.find(piece, start)
        gaps.append(original[start:end])
        start = end + len(piece)
    return [*gaps, original[start : len(original) - len(kept[-1])]]


def _fill(hidden: str, gaps: list[str]) -> str:
    first, *kept = hidden.split(REDACTED)
    return first + "".join(gap + piece for gap, piece in zip(gaps, kept, strict=False))
