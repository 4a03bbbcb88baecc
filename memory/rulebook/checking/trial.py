"""Runs an executable on the evidence in the sandbox, and grades its predictions outside it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from minutebook.events.encoding import Json
from minutebook.events.types.acting import Match
from minutebook.memory.rulebook import observations, programs
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.sandbox import Limits, Process, Sandbox, SandboxError

_BATCH = 256
_LIMITS = Limits(seconds=10)


@dataclass(slots=True)
class Trial:
    leniency: Leniency = field(default_factory=Leniency)
    matches: dict[int, Match] = field(default_factory=dict)
    """By position. What was not reached, because the executable failed, is "unknown"."""
    misses: list[Miss] = field(default_factory=list)
    support: Counter[str] = field(default_factory=Counter)
    """For each rule, by name, how many right predictions rested on it."""
    failure: str | None = None
    """The first thing that went wrong with the code itself."""

    def mark(self, transition: Transition, prediction: Json) -> Match:
        """Grade one prediction, and record the result."""
        match prediction:
            case {"observation": observation, "outcome": outcome, "rules": list(rules)}:
                observation = self.leniency.excuse(observation, transition.after)
                result = observations.match(
                    observation, outcome, transition.after, transition.outcome
                )
            case _:
                error = prediction.get("error") if isinstance(prediction, dict) else None
                self.failure = self.failure or f"{error}, predicting position {transition.position}"
                observation, outcome, rules, result = UNKNOWN, "playing", [], "wrong"
        self.matches[transition.position] = result
        if result == "right":
            self.support.update({name for name in rules if isinstance(name, str)})
        else:
            self.misses.append(Miss(transition, observation, outcome))
        return result

    def missed_values(self) -> int:
        """How many values, over all transitions, it did not get right."""
        return sum(
            sum(1 for _ in observations.leaves(difference.new))
            for miss in self.misses
            for difference in observations.differences(miss.observation, miss.transition.after)
        )


def run_trial(sandbox: Sandbox, executable: str | None, evidence: Evidence) -> Trial:
    trial = Trial(evidence.leniency)
    if executable is not None:
        try:
            with sandbox.start(programs.harness(), "harness", _LIMITS) as process:
                syncs = process.call("install", executable)
                for episode in evidence.episodes:
                    _play(process, episode, trial, batch=1 if syncs else _BATCH)
        except SandboxError as error:
            trial.failure = str(error)
    for transition in evidence.transitions():
        if transition.position not in trial.matches:
            trial.mark(transition, {"observation": UNKNOWN, "outcome": "playing", "rules": []})
    return trial


def _play(process: Process, episode: Episode, trial: Trial, *, batch: int) -> None:
    """Predict in batches until a miss invalidates the rest of one, and then step by step."""
    status, observation, done = "start", episode.start, 0
    while steps := episode.transitions[done : done + batch]:
        predictions = process.call("play", [step.action for step in steps], status, observation)
        for step, prediction in _paired(steps, predictions):
            done += 1
            right = trial.mark(step, prediction) == "right"
            # What was only excused must not be built on: the errors would add up.
            if not right or any(observations.differences(prediction["observation"], step.after)):
                raised = not isinstance(prediction, dict) or "error" in prediction
                status, observation, batch = "start" if raised else "missed", step.after, 1
                break
            status, observation = ("right", step.after) if batch == 1 else ("none", None)


def _paired(steps: tuple[Transition, ...], predictions: Json) -> Iterator[tuple[Transition, Json]]:
    if not isinstance(predictions, list) or not predictions:
        raise SandboxError("error", "the executable interfered with the gate's harness")
    return zip(steps, predictions, strict=False)
