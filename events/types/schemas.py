"""Events of the schema bank: episodes, the hooks that they move, and the bank's upkeep."""

from typing import Literal, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.types.base import Erasable, Event
from minutebook.events.types.learning import Figures

Arm: TypeAlias = Literal["none", "static", "rag", "reflexion", "passive", "ism"]
"""The experimental condition: what a solver is given besides its problem."""

Outcome: TypeAlias = Literal["right", "wrong", "undecided"]

Maintenance: TypeAlias = Literal[
    "audit", "correct", "promote", "reinforce", "merge", "antipattern", "prune"
]
"""The scheduled mechanisms, in the order in which they run when several are due."""

Mechanism: TypeAlias = Literal[Maintenance, "evolve", "exemplify", "reflexion"]
"""The last two are how the rag and reflexion arms learn."""


class StreamStarted(Event, name="stream.started"):
    """`solve` starts on a file of problems, or resumes it."""

    arm: Arm
    lap: int
    """The number of this run. It goes up each time that the arm is asked to start afresh."""
    tuning: Figures
    without: tuple[str, ...]
    model: Erasable[str] = ""


class EpisodeGraded(Event, name="episode.graded"):
    """The grade of the answer of the decision that caused it. It alone holds the gold answer."""

    arm: Arm
    outcome: Outcome
    learning: bool
    """Whether it is evidence. A probe is not, nor an episode of a frozen stream."""
    number: int
    """Counts the episodes that the arm's memory has learned from. 0 where it is not evidence."""
    size: int
    """How many items the arm had to choose from."""
    used: str | None = None
    """The key of the schema that it was given."""
    stream: int | None = None
    ticket: str | None = None
    """A keyed hash of its place in a stream, so that no problem is solved twice."""
    probe: bool = False
    """Whether it is a problem met before, solved again to measure transfer."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    problem: Erasable[str] = ""
    task: Erasable[str] = ""
    solution: Erasable[str] = ""
    answer: Erasable[str] = ""
    gold: Erasable[str | None] = None
    note: Erasable[str] = ""
    features: Erasable[Json] = None
    embedder: Erasable[str] = ""
    vector: Erasable[str] = ""
    """The problem's embedding: little-endian half floats, in hexadecimal."""


class HookMoved(Event, name="hook.moved"):
    """A schema's hook, as the weight of each episode in it. The schema's statistics point here.

    It holds no vector, so erasing an episode takes its embedding out of every hook there has been.
    """

    episodes: tuple[int, ...]
    weights: tuple[float, ...]


class UpkeepPlanned(Event, name="upkeep.planned"):
    number: int
    """The number of the episode that the schedules have reached."""
    mechanisms: tuple[Mechanism, ...]


class MechanismRan(Event, name="mechanism.ran"):
    mechanism: Mechanism
    number: int
    figures: Figures = {}
    shown: tuple[int, ...] = ()
    """The episodes that its proposer saw."""
