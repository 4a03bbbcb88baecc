"""Actions whose arguments the agent chooses.

A world offers one as `{"name": "press", "x": {"from": 0, "to": 63}}`, and takes any whole number
in the range, as in `{"name": "press", "x": 12}`.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from .plugins import PolicyPlugin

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


def concrete(
    actions: Sequence[Any], observation: Any, plugins: Sequence[PolicyPlugin]
) -> list[Any]:
    """The actions worth trying. Open arguments get a plug-in's values, or else an even sample."""
    found = []
    for offered in actions:
        spans = ranges(offered)
        if not spans:
            found.append(offered)
            continue
        suggestions = (plugin.arguments(spans.keys(), observation) for plugin in plugins)
        if (suggested := next((s for s in suggestions if s is not None), None)) is not None:
            found += [offered | values for values in suggested if _fits(offered | values, offered)]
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
