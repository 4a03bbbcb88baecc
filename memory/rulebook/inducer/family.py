"""What every family of hypotheses is given, and what it answers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from minutebook.events.encoding import Json, encode
from minutebook.events.types.acting import Match
from minutebook.memory.items import Item
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.observations import differences
from minutebook.memory.rulebook.proposer import Brief, Miss
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN


class RuleItem(NamedTuple):
    """A rule as a family writes it. Its name is a suggestion, and need not be unique."""

    name: str
    text: str
    data: Json = None
    """What `Family.write` makes code from. None for a remark, which has no code."""


@dataclass(frozen=True)
class Theory:
    """A whole rulebook, and how it fares on the evidence."""

    items: list[RuleItem]
    broken: int
    """Transitions on which it does worse than the rulebook in force."""
    unexplained: int
    """Transitions that it does not predict exactly."""
    cost: float
    """The length of its description, in conditions."""

    @property
    def rank(self) -> tuple[int, int, float]:
        return self.broken, self.unexplained, self.cost


class InductionTask:
    """What a family is to explain: the evidence, and how the rulebook in force does on it."""

    def __init__(self, brief: Brief) -> None:
        self.actions = brief.evidence.actions
        self.episodes = [episode for episode in brief.evidence.episodes if episode.transitions]
        self.transitions = list(brief.evidence.transitions())
        self.leniency = brief.evidence.leniency
        self.played = not brief.evidence.logged
        self.member = brief.member
        self.rules = brief.rulebook.rules
        self.inherited = brief.inherited
        self._default: Match = "right" if brief.rulebook.executable else "wrong"
        self._misses = {miss.transition.position: _grade(miss) for miss in brief.misses}

    def data(self, family: str) -> dict[str, Json]:
        """The data of one family's rules in force, by name."""
        return data_of(self.rules, family)

    def baseline(self, transition: Transition) -> Match:
        """How the rulebook in force does on a transition. A new one may not do worse.

        Where the evidence contradicts itself it counts as wrong, so that any prediction is allowed.
        """
        if transition.position in self.contradicted:
            return "wrong"
        return self._misses.get(transition.position, self._default)

    @cached_property
    def contradicted(self) -> set[int]:
        """Positions of the transitions whose observation and action have had several results."""
        alike = defaultdict(list)
        for transition in self.transitions:
            alike[encode([transition.before, transition.action])].append(transition)
        return {
            transition.position
            for first, *others in alike.values()
            if any((t.after, t.outcome) != (first.after, first.outcome) for t in others)
            for transition in (first, *others)
        }


class Family(Protocol):
    """A module that explains one kind of world. Plug-ins are in the group `minutebook.families`."""

    NAME: str
    """It puts this under `family` in the data of each of its rules."""
    EXCLUSIVE: bool
    """Where it applies, no other family is tried."""

    def applies(self, task: InductionTask) -> bool:
        """Whether the observations and actions have a form that it can read."""
        ...

    def theories(self, task: InductionTask) -> Iterator[Theory]:
        """Yield the explanations worth comparing. Called only if the family applies."""
        ...

    def write(self, rules: Mapping[str, Json], /) -> str | None:
        """Write an executable from any rules' data, by name; None if they are too few to run."""
        ...


def data_of(rules: Iterable[Item], family: str) -> dict[str, Json]:
    """The data of those rules that belong to a family, in order of name."""
    return {
        rule.name: rule.data
        for rule in sorted(rules, key=lambda rule: rule.name)
        if isinstance(rule.data, dict) and rule.data.get("family") == family
    }


def _grade(miss: Miss) -> Match:
    """A miss is "unknown" if every part that it predicted is right."""
    parts = [difference.old for difference in differences(miss.observation, miss.transition.after)]
    is_sound = miss.outcome in (miss.transition.outcome, UNKNOWN)
    return "unknown" if is_sound and all(part == UNKNOWN for part in parts) else "wrong"
