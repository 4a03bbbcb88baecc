"""Detects that a tool's behaviour has changed, from a run of missed predictions."""

from itertools import islice

from minutebook.events.encoding import encode
from minutebook.events.types.tools import ToolChanged, ToolObserved
from minutebook.projections.rulebook import tools
from minutebook.projections.store import Transaction

_RECENT, _MISSES, _WELL_PREDICTED = 6, 3, 10
"""A tool has changed if 3 of its last 6 predictions miss, after 10 of which at most one did."""


def check(tx: Transaction, miss: ToolObserved) -> None:
    """Record an alert if a miss shows that a tool has changed."""
    alerts = tx.log.scan(ToolChanged, backwards=True, facts_only=True)
    since = next((alert.position for alert in alerts if alert.event.tool == miss.tool), 1)
    latest = tx.log.scan(ToolObserved, first=since, backwards=True, facts_only=True)
    own = (
        r for r in islice(latest, tools.MAX_CALLS) if r.event.tool == miss.tool and r.event.adopted
    )
    predicted = list(islice(own, _RECENT + _WELL_PREDICTED))
    misses = [one for one in predicted[:_RECENT] if one.event.match == "wrong"]
    whole = [one.event for one in tx.log.many([one.position for one in misses], ToolObserved)]
    episodes, asked = {one.episode for one in whole}, {encode(one.arguments) for one in whole}
    if len(episodes) < _MISSES or (miss.arguments and len(asked) < _MISSES):
        return
    earlier = predicted[predicted.index(misses[-1]) + 1 :][:_WELL_PREDICTED]
    held = sum(one.event.match != "wrong" for one in earlier)
    if held >= _WELL_PREDICTED - 1:
        reason = (
            f"The tool {miss.name} has changed: its predictions held in {held} of {len(earlier)} "
            f"calls, and have now missed {len(misses)} times."
        )
        alert = ToolChanged(tool=miss.tool, version=miss.version, since=misses[-1].position)
        tx.append(alert.model_copy(update={"reason": reason}), cause=misses[0].position)
