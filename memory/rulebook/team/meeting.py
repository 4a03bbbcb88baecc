"""The model calls of a meeting: the explorers propose batches of actions, and the leader picks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field

from pydantic import Field

from minutebook.events.encoding import Json, encode
from minutebook.events.types.meetings import MeetingCalled, Motion
from minutebook.memory.items import Item
from minutebook.memory.model import Model
from minutebook.memory.replies import ReplyError, python_answer
from minutebook.memory.rulebook.evidence import Episode
from minutebook.memory.rulebook.llm.edits import Named
from minutebook.memory.rulebook.proposer import Brief, ProposerError
from minutebook.memory.rulebook.sandboxed.team import BATCH, INDUCTIVE, TRANSDUCTIVE
from minutebook.memory.rulebook.team import workspace
from minutebook.memory.rulebook.team.rehearser import Rehearser
from minutebook.memory.rulebook.team.roles import Roles
from minutebook.memory.rulebook.team.workspace import Library, NoteEdits


class _Probe(NoteEdits):
    reason: str
    actions: list[Json] = []


class _Plan(_Probe):
    strategy: Named | None = None


class _Ruling(NoteEdits):
    reason: str
    motion: int = Field(ge=1)
    take: int = Field(default=BATCH, ge=1)
    persist: bool = False


@dataclass
class Minutes:
    """What a meeting produced."""

    motions: list[Motion] = field(default_factory=list)
    """Those that the model added."""
    chosen: int | None = None
    actions: tuple[Json, ...] = ()
    persists: bool = False
    reason: str = ""
    strategy: Item | None = None
    notes: list[Item] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)

    def add(self, other: "Minutes") -> None:
        self.motions += other.motions
        self.notes += other.notes
        self.retired += other.retired
        self.strategy = other.strategy or self.strategy


class Meeting:
    """The episode under way is the last in the brief's evidence."""

    def __init__(
        self,
        model: Model,
        rehearser: Rehearser,
        brief: Brief,
        library: Library,
        called: MeetingCalled,
    ) -> None:
        self._roles, self._rehearser, self._called = Roles(model, brief, library), rehearser, called
        self._episode: Episode = brief.evidence.episodes[-1]
        self._can_plan = brief.rulebook.executable is not None

    def hold(self) -> Minutes:
        """Ask for a probe in the probing phase, and for a plan if there is an executable."""
        explorers: list[Callable[[], Minutes]] = []
        if self._called.phase == "probing":
            explorers.append(self._probe)
        if self._can_plan or not explorers:
            explorers.append(self._plan)
        minutes = Minutes()
        with ThreadPoolExecutor() as pool:
            for said in [pool.submit(copy_context().run, explorer) for explorer in explorers]:
                minutes.add(said.result())
        motions = (*self._called.motions, *minutes.motions)
        if len({encode(motion.actions[:BATCH]) for motion in motions if motion.actions}) == 1:
            self._accept_sole_batch(minutes)
            return minutes
        try:
            self._ask_leader(minutes, motions)
        except ReplyError as error:
            minutes.reason = f"The leader's reply could not be used: {error}."
        return minutes

    def _probe(self) -> Minutes:
        motion = Motion(role=TRANSDUCTIVE, origin="model")
        try:
            answer, _ = self._roles.ask("probe", _Probe, **self._agenda(self._called.motions))
            return self._rehearsed(motion, answer, answer.actions[:BATCH])
        except ReplyError as error:
            return _unusable(motion, error)

    def _plan(self) -> Minutes:
        motion = Motion(role=INDUCTIVE, origin="model")
        try:
            answer, reply = self._roles.ask("plan", _Plan, **self._agenda(self._called.motions))
            if answer.strategy is None:
                return self._rehearsed(motion, answer, answer.actions)
            program = python_answer(reply, defines="plan")
            written = workspace.strategy(answer.strategy, program, INDUCTIVE)
            said = self._rehearsed(
                motion.model_copy(update={"strategy": written.name}), answer, program
            )
        except ReplyError as error:
            return _unusable(motion, error)
        said.strategy = written
        return said

    def _rehearsed(self, motion: Motion, answer: _Probe, idea: str | list[Json]) -> Minutes:
        motion = motion.model_copy(update={"reason": answer.reason})
        rehearsed = self._rehearser.rehearse(motion, self._episode, idea)
        return Minutes([rehearsed], notes=answer.items(motion.role), retired=answer.retire)

    def _accept_sole_batch(self, minutes: Minutes) -> None:
        """Take the only batch proposed, without the leader. A probe goes on after a miss."""
        moved = [index for index, motion in enumerate(minutes.motions) if motion.actions]
        if not moved:
            minutes.reason = "The explorers added no usable motion."
            return
        motion = minutes.motions[moved[-1]]
        minutes.chosen = len(self._called.motions) + moved[-1]
        minutes.actions, minutes.persists = motion.actions[:BATCH], motion.role == TRANSDUCTIVE
        minutes.reason = "Every motion proposes the same batch, so the leader was not asked."

    def _ask_leader(self, minutes: Minutes, motions: tuple[Motion, ...]) -> None:
        ruling, _ = self._roles.ask("lead", _Ruling, **self._agenda(motions))
        if ruling.motion > len(motions) or not motions[ruling.motion - 1].actions:
            raise ProposerError(f"there is no motion {ruling.motion} with actions")
        minutes.add(Minutes(notes=ruling.items("leader"), retired=ruling.retire))
        minutes.chosen, minutes.persists = ruling.motion - 1, ruling.persist
        minutes.actions = motions[minutes.chosen].actions[: min(ruling.take, BATCH)]
        minutes.reason = ruling.reason

    def _agenda(self, motions: tuple[Motion, ...]) -> dict[str, object]:
        taken = len(self._episode.transitions)
        return {"meeting": self._called, "motions": motions, "batch": BATCH, "taken": taken}


def _unusable(motion: Motion, error: ReplyError) -> Minutes:
    objection = f"The reply could not be used: {error}."
    return Minutes([motion.model_copy(update={"objection": objection})])
