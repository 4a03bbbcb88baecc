"""Events of an agent acting in an environment."""

from typing import Literal, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.ranges import Ranges
from minutebook.events.types.base import Erasable, Event

Outcome: TypeAlias = Literal["playing", "won", "lost"]
Match: TypeAlias = Literal["right", "unknown", "wrong"]
"""How a prediction fared: true in full; true as far as it went; or false."""


class RunStarted(Event, name="run.started"):
    """A run lasts until the next one starts: one process at a time drives an agent."""

    code: int
    """Position of the policy's stored source."""
    learning: bool
    """False for a frozen run, whose observations are not evidence."""
    history: Ranges
    """Where the evidence lies that the policy was given to start from."""
    population: int = 1
    team: bool = False
    environment: Erasable[str] = ""
    model: Erasable[str] = ""


class EpisodeStarted(Event, name="episode.started"):
    seed: int
    actions: Erasable[tuple[Json, ...]] = ()
    observation: Erasable[Json] = None


class Decision(Event):
    """Any event that a decision's id names."""

    version: int
    used: tuple[int, ...] = ()
    """The revisions that it read. It also used whatever they were derived from."""


class DecisionMade(Decision, name="decision.made"):
    """The built-in policy's. Caused by the observation that it answers."""

    budget: int
    member: int = 1
    """The rulebook that predicts, in a population."""
    dissent: tuple[int, ...] = ()
    """The members that predict something else."""
    meeting: int | None = None
    """In a team, the event of the meeting that chose the batch."""
    action: Erasable[Json] = None
    mode: Erasable[str] = ""
    reason: Erasable[str] = ""
    plan: Erasable[tuple[Json, ...]] = ()


class PolicyFailed(Event, name="policy.failed"):
    """The sandbox ended while deciding. The episode goes on without the executable."""

    fault: str
    error: Erasable[str] = ""


class AgentStuck(Event, name="agent.stuck"):
    """The policy has no plan, and makes no progress. Caused by the observation that it is at."""

    episode: int
    budget: int
    member: int = 1
    """The rulebook in which it found no plan, in a population."""
    searched: Erasable[str] = ""
    best: Erasable[Json] = None
    """The best state that the search reached: the `actions` to it, and its `observation`."""


class ChoiceDropped(Event, name="choice.dropped"):
    """The policy chose, a lesson then changed its programs, and it chose again.

    Choosing changes the policy's state, so a replay makes this choice too.
    """

    version: int
    budget: int


class PredictionMade(Event, name="prediction.made"):
    """Caused by its decision, and committed with it, before the action."""

    patch: Erasable[Json] = None
    """What will change in the observation, as `[path, value]` pairs."""
    outcome: Erasable[Json] = None
    rules: Erasable[tuple[str, ...]] = ()


class ObservationMade(Event, name="observation.made"):
    """What followed an action. Caused by the decision to take it."""

    episode: int
    outcome: Outcome
    reward: float
    version: int
    """The version that made the prediction."""
    match: Match
    tested: tuple[str, ...]
    """Keys of the rules that the prediction rested on."""
    action: Erasable[Json] = None
    observation: Erasable[Json] = None


class CounterexampleFound(Event, name="counterexample.found", version=2):
    """Caused by a failure: an observation that memory missed, bad feedback or a wrong answer."""

    version: int
    match: Match
    members: tuple[int, ...] = ()
    """The members of a population that missed, if the one that was followed did not."""
    learners: tuple[str, ...] = ()
    """Those in whose queues the failure waits. It is then this event's one source."""
    summary: Erasable[str] = ""

    @classmethod
    def upcast(cls, fields: dict[str, Json], version: int) -> dict[str, Json]:
        """In version 1, only bad feedback had a source, and it was queued for notes alone."""
        return fields | {"learners": ["notes"] if fields.get("sources") else []}


class EpisodeEnded(Event, name="episode.ended"):
    won: bool
    reward: float
    actions: int
    mispredictions: int


class ActionApproved(Event, name="action.approved"):
    """Caused by the decision to take it, and committed before it is taken."""

    beforehand: bool
    """The operator allowed such actions on starting the run, and was not asked again."""


class ActionWithheld(Event, name="action.withheld"):
    """The decision that caused this was not carried out."""

    ground: Literal["shadow", "refused", "unasked"]


class WorldDeclared(Event, name="world.declared"):
    """What operators say of the agent's world. It replaces the last such event."""

    ignored: Erasable[tuple[str, ...]] = ()
    tolerances: Erasable[dict[str, float]] = {}
    needs_approval: Erasable[tuple[str, ...]] = ()


class IngestionMade(Event, name="ingestion.made"):
    """The next so many events are transitions from a file, committed with this one."""

    transitions: int
    file: Erasable[str] = ""


class TransitionLogged(Event, name="transition.logged"):
    """A step that some other system took. Caused by its ingestion."""

    outcome: Outcome
    episode: Erasable[Json] = None
    """The file's own label."""
    before: Erasable[Json] = None
    action: Erasable[Json] = None
    after: Erasable[Json] = None


class LessonRequested(Event, name="lesson.requested"):
    """An operator asks for the rulebook to be brought into line with the evidence."""
