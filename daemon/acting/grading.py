"""Compares a decision's prediction with what the environment then did."""

from dataclasses import dataclass

from minutebook.daemon.environments.base import Step
from minutebook.events.types.acting import CounterexampleFound, Match
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.policy_client import Choice
from minutebook.memory.rulebook.sandboxed.misses import is_nearly_right


@dataclass(frozen=True, slots=True)
class Grade:
    match: Match
    counterexample: CounterexampleFound | None = None
    is_small_miss: bool = False


def grade(choice: Choice, step: Step, leniency: Leniency, version: int) -> Grade:
    """Grade the prediction in `choice`, which was made on `version` of memory.

    Even a right prediction is a counterexample for any member that predicted something else.
    """
    predicted = leniency.excuse(choice.observation, step.observation)
    compared = predicted, choice.outcome, step.observation, step.outcome
    if (match := observations.match(*compared)) != "right":
        summary = observations.describe_miss(*compared)
        found = CounterexampleFound(version=version, match=match, summary=summary)
        prediction = {"observation": predicted, "outcome": choice.outcome}
        return Grade(match, found, is_nearly_right(prediction, step.observation, step.outcome))
    if not choice.dissent:
        return Grade(match)
    members = choice.dissent
    summary = f"not what rulebook {' or '.join(map(str, members))} predicted"
    found = CounterexampleFound(version=version, match="wrong", members=members, summary=summary)
    return Grade(match, found)
