"""What a proposer of rulebooks is told, and what it answers.

Each method runs in a job of its own, perhaps on another host, so a proposer keeps no state.
"""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from minutebook.events.encoding import Json
from minutebook.memory.items import Item
from minutebook.memory.replies import ReplyError
from minutebook.memory.rulebook.evidence import Evidence, Transition

RULE = "rule"
EXECUTABLE = "executable"

Owner: TypeAlias = Literal["observer", "simulator"]
"""The roles of a team that own a part of the rulebook."""


def is_induced(rule: Item) -> bool:
    """Whether the inducer can compile it. A team's rule has data too, which only names a role."""
    return rule.data is not None and not (isinstance(rule.data, dict) and "role" in rule.data)


@dataclass(frozen=True, slots=True)
class Rulebook:
    rules: tuple[Item, ...] = ()
    """Items of kind `RULE`, in order of name."""
    executable: str | None = None


@dataclass(frozen=True, slots=True)
class Miss:
    """A transition that an executable did not predict in full."""

    transition: Transition
    observation: Json
    """As predicted. Any part of it, or all, may be `UNKNOWN`."""
    outcome: str


@dataclass(frozen=True, slots=True)
class FailedDraft:
    """An earlier try at the same counterexamples, and why it failed."""

    feedback: str
    rulebook: Rulebook | None = None
    """None if the try failed before it had written any rules."""
    misses: tuple[Miss, ...] = ()


@dataclass(frozen=True, slots=True)
class Impasse:
    """A point in an episode at which the agent found no plan."""

    position: int
    start: Json
    actions: tuple[Json, ...]
    steps: tuple[tuple[Json, Json, str], ...]
    """Each action so far, with its observation and outcome."""
    budget: int
    searched: str
    best: Json

    @property
    def present(self) -> Json:
        return self.steps[-1][1] if self.steps else self.start


@dataclass(frozen=True, slots=True)
class Brief:
    """Everything that a proposer is given for one lesson."""

    rulebook: Rulebook
    """The one in force."""
    evidence: Evidence
    misses: tuple[Miss, ...]
    """Where the rulebook in force fails on the evidence, oldest first. Empty during a revert."""
    attempts: tuple[FailedDraft, ...] = ()
    """Oldest first."""
    diagnosis: str = ""
    """When compiling: the reasoning of the reflection that asked for it."""
    member: int = 1
    """Which member of the population this rulebook belongs to."""
    others: tuple[Item, ...] = ()
    """For a rival: the first member's rules, which it is to differ from."""
    inherited: frozenset[str] = frozenset()
    """The names of rules from before this epoch, which the current evidence did not produce."""
    partial: bool = False
    """Whether `evidence` is only a selection from a long history."""
    impasse: Impasse | None = None

    @property
    def present(self) -> Json:
        """What the agent sees now. None if it has seen nothing."""
        if self.impasse:
            return self.impasse.present
        return self.evidence.episodes[-1].present if self.evidence.episodes else None


@dataclass(frozen=True, slots=True)
class Reflection:
    """A proposer's answer to a brief."""

    choice: Literal["keep", "revise", "repair"]
    """Change nothing; change the rules; or leave the rules and correct only their code."""
    reasoning: str
    rules: tuple[Item, ...]
    """The whole rulebook as it should now read."""
    executable: str | None = None
    """If it was written together with the rules, so that they need no compiling."""
    owners: tuple[Owner, ...] = ()
    notes: tuple[Item, ...] = ()
    retired: tuple[str, ...] = ()
    """The names of notes to take out of memory."""


@dataclass(frozen=True, slots=True)
class Judgement:
    faithful: bool
    reason: str


class ProposerError(ReplyError):
    """The proposer's answer is unusable. The message names the cause, and feeds the next try."""


class Proposer(Protocol):
    def reflect(self, brief: Brief) -> Reflection: ...

    def compile(self, rules: tuple[Item, ...], brief: Brief) -> str:
        """Write the source of an executable that does what the rules say."""
        ...
