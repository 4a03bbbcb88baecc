"""Actions whose arguments the agent chooses.

A world offers one as `{"name": "press", "x": {"from": 0, "to": 63}}`, and takes any whole number
in the range, as in `{"name": "press", "x": 12}`.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from .screens.pixels import Screen, is_screen, spots

VALUES_TRIED = 8
"""Of each range, where nothing suggests better ones."""


def ranges(offered: Any) -> dict[str, range]:
    """The arguments that are left open."""
    fields = offered.items() if isinstance(offered, dict) else ()
    return {
        name: range(span["from"], span["to"] + 1)
        for name, span in fields
        if isinstance(span, dict) and span.keys() == {"from", "to"}
        if type(span["from"]) is type(span["to"]) is int
    }


def is_offered(action: Any, actions: Iterable[Any]) -> bool:
    return any(_fits(action, offered) for offered in actions)


def is_pointer(offered: Any) -> bool:
    return ranges(offered).keys() == {"x", "y"}


def concrete(actions: Sequence[Any], observation: Any) -> list[Any]:
    """The actions worth trying. On a screen, a pointer is aimed at each thing in sight."""
    found = []
    for offered in actions:
        spans = ranges(offered)
        if not spans:
            found.append(offered)
        elif is_pointer(offered) and is_screen(observation):
            screen = Screen.of(observation)
            places = (divmod(spot, screen.width) for spot in spots(screen))
            aimed = (offered | {"x": x, "y": y} for y, x in places)
            found += [action for action in aimed if _fits(action, offered)]
        else:
            samples = (span[:: -(-len(span) // VALUES_TRIED) or 1] for span in spans.values())
            found += [
                offered | dict(zip(spans, values, strict=True))
                for values in itertools.product(*samples)
            ]
    return found


def _fits(action: Any, offered: Any) -> bool:
    spans = ranges(offered)
    if not (spans and isinstance(action, dict)):
        return bool(action == offered)
    return action.keys() == offered.keys() and all(
        type(value) is int and value in spans[name] if name in spans else value == offered[name]
        for name, value in action.items()
    )
