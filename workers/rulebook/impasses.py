"""Where an agent is stuck, and whether an executable would get it moving."""

from collections.abc import Sequence

from minutebook.events.log import Log
from minutebook.events.types.acting import AgentStuck, EpisodeStarted, ObservationMade
from minutebook.memory.rulebook import programs
from minutebook.memory.rulebook.policy_client import Choice, PolicyClient
from minutebook.memory.rulebook.proposer import Impasse
from minutebook.memory.sandbox import Sandbox, SandboxError

_GAINS = {"plan": "finds a plan that wins", "guess": "tests a guess", "try": "names an experiment"}


def without_others(log: Log, failures: Sequence[int], member: int) -> list[int]:
    """Leave out the impasses of a population's other members, which share one queue."""
    others = {r.position for r in log.many(failures, AgentStuck) if r.event.member != member}
    return [position for position in failures if position not in others]


def latest(log: Log, failures: Sequence[int], member: int) -> Impasse | None:
    """Return a member's last impasse among some failures, if one has not been erased."""
    for record in reversed(log.many(without_others(log, failures, member), AgentStuck)):
        stuck = record.event
        started = log.get(stuck.episode, EpisodeStarted)
        steps = list(log.scan(ObservationMade, first=stuck.episode, last=record.position))
        if not any(one.erased for one in (record, started, *steps)):
            return Impasse(
                record.position,
                started.event.observation,
                started.event.actions,
                tuple((s.event.action, s.event.observation, s.event.outcome) for s in steps),
                stuck.budget,
                stuck.searched,
                stuck.best,
            )
    return None


def gain(sandbox: Sandbox, impasse: Impasse, incumbent: str | None, candidate: str) -> str | None:
    """Say what a candidate now does at an impasse, if that is of use and new."""
    if (now := _choice(sandbox, impasse, candidate)) is None or now.mode not in _GAINS:
        return None
    before = _choice(sandbox, impasse, incumbent)
    repeats = before and (before.mode, before.action, before.plan) == (
        now.mode,
        now.action,
        now.plan,
    )
    return None if repeats else f"Where the agent was stuck, it {_GAINS[now.mode]}."


def _choice(sandbox: Sandbox, impasse: Impasse, source: str | None) -> Choice | None:
    with PolicyClient(sandbox, programs.policy(), (), learning=True) as policy:
        policy.begin(impasse.start, impasse.actions, seed=0)
        for step in impasse.steps:
            policy.observe(*step, right=True)
        try:
            return policy.decide(source, impasse.budget)
        except SandboxError:
            return None
