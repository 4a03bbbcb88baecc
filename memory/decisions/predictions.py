"""What a handler or a rerun asks the rulebook about a tool's call, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from minutebook.events.encoding import Json
from minutebook.memory.decisions.decision import Call

RAISES = "raises"
"""An exception is the result `{"error": its message, "raises": its class}`."""


@dataclass(frozen=True, slots=True)
class ToolQuery:
    name: str
    request: Json
    """The arguments, as a call records them."""
    earlier: Sequence[Call] | None = None
    """In a rerun, the decision's calls so far. Otherwise they are read from its record."""
    simulating: bool = False
    """Whether the answer is to stand in for the call. Only a well predicted tool then has one."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """What a call would return, by the agent's rulebook."""

    known: bool = False
    """Whether the whole result is known. If only some is, the rest of it is "<unknown>"."""
    result: Json = None
    fails: bool | None = None
    """None if the rulebook cannot tell."""
    rules: list[str] = field(default_factory=list)
    """The names of the rules that decide it."""
    right: int = 0
    wrong: int = 0
    """How this tool's predictions have fared since the rulebook was adopted."""
    used: list[int] = field(default_factory=list)
    """The revisions that it rests on."""
    as_text: bool = False
    """For a simulation: whether the tool gives its result as JSON in a string."""


@dataclass(frozen=True, slots=True)
class Simulated:
    """A call that a rerun did not make, and that the rulebook answered."""

    name: str
    request: Json
    result: Json
    fails: bool
    right: int
    wrong: int

    @classmethod
    def of(cls, query: ToolQuery, answer: Prediction) -> "Simulated":
        outcome = answer.result, bool(answer.fails), answer.right, answer.wrong
        return cls(query.name, query.request, *outcome)

    @property
    def record(self) -> str:
        """Say how well the tool has been predicted."""
        return f"{self.name} (right {self.right} of {self.right + self.wrong} times since adoption)"
