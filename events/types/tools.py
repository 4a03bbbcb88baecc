"""Events of an agent's tools as its world: each call, and what its rulebook predicted."""

from minutebook.events.encoding import Json
from minutebook.events.types.acting import Match
from minutebook.events.types.base import Erasable, Event


class ToolObserved(Event, name="tool.observed"):
    """A tool's call and its result, as evidence. Caused by the decision that made the call."""

    episode: int
    """The position of its conversation's first decision."""
    tool: str
    """A hash of the tool's name."""
    version: int
    adopted: int | None = None
    """The version that admitted the executable which made a prediction, if one did."""
    match: Match = "unknown"
    tested: tuple[str, ...] = ()
    """Keys of the rules that the prediction rested on."""
    as_text: bool = False
    """Whether the result came as JSON in a string."""
    name: Erasable[str] = ""
    arguments: Erasable[Json] = None
    result: Erasable[Json] = None
    predicted: Erasable[Json] = None
    """The prediction, if it was not just the result."""
    rules: Erasable[tuple[str, ...]] = ()


class ToolCallsRead(Event, name="tools.read"):
    """The calls of every decision that had ended by a position are now evidence."""

    up_to: int
    calls: int
    """How many that has added."""
    tallies: tuple[tuple[int, str, bool, int], ...] = ()
    """Their predictions, counted by version, key and whether they missed. One event for all keeps
    the agent's lock short."""


class ToolChanged(Event, name="tool.changed"):
    """An alert: a tool that was well predicted has begun to miss."""

    tool: str
    version: int
    since: int
    """The position of the first miss. Its earlier calls no longer test a rule."""
    reason: Erasable[str] = ""
