"""Runs the built-in policy in its sandbox. Acting and replaying both go through it."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from minutebook.events.encoding import Json
from minutebook.events.types.meetings import MeetingHeld
from minutebook.memory.rulebook.evidence import Episode, action_name
from minutebook.memory.rulebook.sandboxed.arguments import is_offered
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.sandboxed.team import INDUCTIVE
from minutebook.memory.sandbox import Limits, Process, Sandbox, SandboxError

# Searches are bounded by nodes. The time limit only catches an executable that never returns.
_LIMITS = Limits(seconds=300, memory_bytes=3 << 30)


@dataclass(frozen=True, slots=True)
class Choice:
    """The policy's answer: an action, the plan that it starts, and a prediction of the result."""

    action: Json
    mode: str
    reason: str
    plan: tuple[Json, ...]
    observation: Json
    """The predicted observation. `outcome` is the predicted outcome."""
    outcome: Json
    rules: tuple[str, ...]
    member: int = 1
    dissent: tuple[int, ...] = ()
    persists: bool = False
    """It is part of a team's batch, which goes on even after a miss."""
    agenda: Json = None
    """If it opens a team's meeting: the fields of `MeetingCalled` that the policy knows."""
    stuck: Json = None
    """If it has no plan and makes no progress: what it `searched`, and the `best` that it found.

    If it only lacks actions, also how many it `needs`.
    """


class _BeginArguments(NamedTuple):
    """The arguments of the policy's `begin`."""

    observation: Json
    actions: list[Json]
    seed: int
    learning: bool


class PolicyClient:
    """A proxy for the sandboxed policy. The same calls always give the same choices."""

    def __init__(
        self,
        sandbox: Sandbox,
        modules: Mapping[str, str],
        history: Iterable[Episode],
        *,
        learning: bool,
        entry: str = "policy",
    ) -> None:
        self._entry, self._streak = entry, 0
        self._sandbox, self._modules, self._learning = sandbox, modules, learning
        self._history = [episode.as_json() for episode in history]
        self._episode: Json = None
        self._begin_arguments = _BeginArguments(None, [], 0, learning)
        self._executable: Json = None
        self._disabled: Json = None
        self._stack = ExitStack()
        self._process: Process | None = None
        self._episodes_sent = 0
        self._steps_sent: int | None = None
        """Of the present episode. None if the process has not been sent its start."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def begin(self, observation: Json, actions: Iterable[Json], seed: int) -> None:
        if self._learning and self._episode and self._episode["steps"]:
            self._history.append(self._episode)
        self._episode = {"start": observation, "steps": []}
        self._begin_arguments = _BeginArguments(observation, list(actions), seed, self._learning)
        self._steps_sent, self._disabled, self._streak = None, None, 0

    def observe(self, action: Json, observation: Json, outcome: str, *, right: bool) -> None:
        self._streak = self._streak + 1 if right else 0
        self._episode["steps"].append([action, observation, outcome])

    def disable(self, executable: Json) -> None:
        """Restart the sandbox after a fault, and skip this executable until the episode ends."""
        self._stack.close()
        self._process, self._disabled = None, executable

    def withdraw(self, action: Json) -> bool:
        """Stop offering actions of this name in this episode. Return whether any are left."""
        name = action_name(action)
        left = [other for other in self._begin_arguments.actions if action_name(other) != name]
        self._begin_arguments, self._steps_sent = self._begin_arguments._replace(actions=left), None
        return bool(left)

    def instead(self, choice: Choice, action: Json) -> Choice:
        """Return the choice with another action, and with the prediction for that action."""
        if action == choice.action:
            return choice
        choice = replace(choice, action=action, observation=UNKNOWN, outcome="playing", rules=())
        with suppress(SandboxError):  # The next decision meets the same fault, and records it.
            match self._up_to_date().call("predict", action):
                case {"observation": observation, "outcome": outcome, "rules": list(rules)}:
                    return replace(
                        choice, observation=observation, outcome=outcome, rules=_names(rules)
                    )
        return choice

    def decide(self, executable: Json, budget: int) -> Choice:
        """Raises `SandboxError` if the sandbox ends, or its answer makes no sense."""
        process = self._up_to_date()
        executable = None if executable == self._disabled else executable
        if executable != self._executable:
            process.call("load", executable)
            self._executable = executable
        arguments = (budget, self._streak) if self._entry == "team" else (budget,)
        return self._choice(process.call("decide", *arguments))

    def overrule(self, choice: Choice, held: MeetingHeld) -> Choice:
        """Return the first action of the batch that a meeting chose, or `choice` if none."""
        if held.chosen is None:
            return choice
        motions = [*choice.agenda["motions"], *(motion.model_dump() for motion in held.motions)]
        role = motions[held.chosen]["role"]
        ruling = {
            "actions": list(held.actions),
            "mode": "plan" if role == INDUCTIVE else "probe",
            "reason": f"The leader chose motion {held.chosen + 1}, from the {role}.",
            "persists": held.persists,
        }
        return self._choice(self._up_to_date().call("overrule", ruling))

    def _choice(self, answer: Json) -> Choice:
        match answer:
            case {
                "action": action,
                "mode": str(mode),
                "reason": str(reason),
                "plan": list(plan),
                "prediction": {
                    "observation": observation,
                    "outcome": outcome,
                    "rules": list(rules),
                },
            } if is_offered(action, self._begin_arguments.actions):
                return Choice(
                    action=action,
                    mode=mode,
                    reason=reason,
                    plan=tuple(plan),
                    observation=observation,
                    outcome=outcome,
                    rules=_names(rules),
                    member=answer.get("member", 1),
                    dissent=tuple(answer.get("dissent", ())),
                    persists=answer.get("persists", False),
                    agenda=answer.get("agenda"),
                    stuck=answer.get("stuck"),
                )
        raise SandboxError("error", "the policy chose no valid action")

    def _up_to_date(self) -> Process:
        """Start the process if need be, send it the steps that it lacks, and return it."""
        if self._process is None:
            started = self._sandbox.start(self._modules, self._entry, _LIMITS)
            self._process = self._stack.enter_context(started)
            self._executable, self._episodes_sent, self._steps_sent = None, 0, None
        process = self._process
        if unsent := self._history[self._episodes_sent :]:
            process.call("remember", unsent)
        if self._steps_sent is None:
            process.call("begin", *self._begin_arguments)
        for step in self._episode["steps"][self._steps_sent :]:
            process.call("observe", *step)
        self._episodes_sent, self._steps_sent = len(self._history), len(self._episode["steps"])
        return process


def _names(rules: list[Json]) -> tuple[str, ...]:
    return tuple(name for name in rules if isinstance(name, str))
