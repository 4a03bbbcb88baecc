"""Shortens a decision's values to fit a prompt, keeping the end of a conversation."""

import json

from minutebook.events.encoding import Json

_MIN_ROOM = 200


def excerpt(value: Json, room: int = 2000) -> str:
    """Return a value as JSON of about `room` characters at most."""
    return _json(_shortened(value, room))


def _shortened(value: Json, room: int) -> Json:
    """A text keeps both its ends. A list keeps its last elements, and a dict all of its keys."""
    if len(text := _json(value)) <= room:
        return value
    if isinstance(value, list) and room > _MIN_ROOM:
        kept: list[Json] = []
        for element in reversed(value):
            kept.insert(0, _shortened(element, room * 2 // 3))
            room -= len(_json(kept[0])) + 2
            if room < _MIN_ROOM:
                break
        left_out = len(value) - len(kept)
        return [f"({left_out} earlier ones are left out)", *kept] if left_out else kept
    if isinstance(value, dict) and room > 20 * len(value):
        shortened = {}
        for done, key in enumerate(sorted(value, key=lambda key: len(_json(value[key])))):
            shortened[key] = _shortened(value[key], max(room // (len(value) - done), 20))
            room -= len(_json({key: shortened[key]}))
        return {key: shortened[key] for key in value}
    text = value if isinstance(value, str) else text
    return f"{text[: room // 3]} … {text[len(text) - room * 2 // 3 :]}"


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
