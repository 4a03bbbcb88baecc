"""Runs the policy again over what a run recorded, with no environment and no model.

The searches are done again, not read back, so a rerun can disagree with the record.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

from minutebook.daemon.audit import meetings
from minutebook.events.agents import END
from minutebook.events.encoding import Json
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.types import Event, acting
from minutebook.events.types.housekeeping import CodeStored
from minutebook.events.types.meetings import MeetingCalled, Motion
from minutebook.memory.decisions.reruns import Rerun, erased
from minutebook.memory.rulebook import observations, programs
from minutebook.memory.rulebook.policy_client import Choice, PolicyClient
from minutebook.memory.sandbox import Sandbox, SandboxError
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import evidence, workspaces

_READ = (
    acting.EpisodeStarted,
    acting.PolicyFailed,
    acting.ChoiceDropped,
    acting.DecisionMade,
    acting.PredictionMade,
    acting.ActionWithheld,
    acting.ObservationMade,
)


class _Loader:
    """Finds the programs for each choice, and goes without those that failed in the run."""

    def __init__(self, memory: Memory, run: acting.RunStarted, policy: PolicyClient) -> None:
        self._at = lru_cache(maxsize=4)(partial(workspaces.policy_programs, memory, run=run))
        self._policy = policy
        self.failed_at: int | None = None
        """The observation at which the policy failed, until the next choice."""

    def programs(self, version: int, seen: int | None) -> workspaces.PolicyPrograms:
        in_force = self._at(version)
        if self.failed_at is not None and self.failed_at == seen:
            self._policy.disable(in_force.loaded)
        self.failed_at = None
        return in_force

    def choose_and_drop(self, dropped: Record[acting.ChoiceDropped]) -> bool:
        """Return False if the choice cannot be made, because its programs are erased."""
        in_force = self.programs(dropped.event.version, dropped.cause)
        if in_force.erased:
            return False
        try:
            self._policy.decide(in_force.loaded, dropped.event.budget)
        except SandboxError:
            self._policy.disable(None)
        return True


@dataclass(frozen=True)
class PolicyRerunner:
    memory: Memory
    sandbox: Sandbox
    version: int | None = None
    """Decide from this version, and not from each decision's own."""
    modules: Mapping[str, str] | None = None
    """Run this policy, and not the stored one."""

    def one(self, position: int) -> Rerun:
        log = self.memory.log
        run = log.latest(acting.RunStarted, last=position)
        episode = log.latest(acting.EpisodeStarted, last=position)
        assert run is not None
        assert episode is not None
        # A plan outlives the decision that made it, so the episode is decided from its start.
        *_, rerun = self._run(run, episode.position, position + 1)
        return rerun

    def every(self) -> Iterator[Rerun]:
        runs = list(self.memory.log.scan(acting.RunStarted))
        ends = [*(run.position for run in runs[1:]), END]
        for run, end in zip(runs, ends, strict=False):
            yield from self._run(run, 0, end)

    def _run(self, run: Record[acting.RunStarted], first: int, last: int) -> Iterator[Rerun]:
        """Rerun a run's decisions between two positions. Episodes before them are only recalled."""
        log = self.memory.log
        modules = self.modules or log.get(run.event.code, CodeStored).event.modules
        history = evidence.read(log, run.event.history).episodes
        seen: Json = None
        observed = intact = False  # Whether the episode's observations, and all its events, remain.
        learning, entry = run.event.learning, programs.entry(run.event)
        with PolicyClient(self.sandbox, modules, history, learning=learning, entry=entry) as policy:
            loader = _Loader(self.memory, run.event, policy)
            record: Record[Event]
            for record in log.scan(*_READ, first=run.position, last=last):
                event = record.event
                starts = isinstance(event, acting.EpisodeStarted)
                unseen = record.erased and (starts or isinstance(event, acting.ObservationMade))
                observed = (observed or starts) and not unseen
                intact = (intact or starts) and not record.erased
                match event:
                    case acting.EpisodeStarted() if intact:
                        policy.begin(seen := event.observation, event.actions, event.seed)
                    case acting.ObservationMade() if observed:
                        seen, right = event.observation, event.match == "right"
                        policy.observe(event.action, seen, event.outcome, right=right)
                    case acting.PolicyFailed() if self.version is None:
                        loader.failed_at = record.cause
                    case acting.ChoiceDropped() if self.version is None and record.position > first:
                        intact = intact and loader.choose_and_drop(record.holding(event))
                    case acting.DecisionMade():
                        decision = record.holding(event)
                    case acting.ActionWithheld(ground="refused" | "unasked") if observed:
                        policy.withdraw(decision.event.action)
                    case acting.PredictionMade() if record.position > first:
                        version = decision.event.version if self.version is None else self.version
                        in_force = loader.programs(version, decision.cause)
                        if in_force.erased or not intact:
                            intact = False
                            yield erased(decision_id(decision.position))
                        else:
                            source = in_force.loaded
                            yield self._decide(run, policy, source, decision, event, seen)

    def _decide(
        self,
        run: Record[acting.RunStarted],
        policy: PolicyClient,
        source: Json,
        decision: Record[acting.DecisionMade],
        prediction: acting.PredictionMade,
        seen: Json,
    ) -> Rerun:
        identifier, difference = decision_id(decision.position), None
        try:
            choice = policy.decide(source, decision.event.budget)
            if choice.agenda and (meeting := decision.event.meeting):
                called, held = meetings.meeting_events(self.memory.log, meeting)
                if called.erased or (held and held.erased):
                    return erased(identifier)
                if self.version in (None, decision.event.version):
                    difference = _meeting_difference(called.event, choice.agenda)
                    if held and not difference:
                        choice = policy.overrule(choice, held.event)
                elif held and choice.agenda["open"]:
                    return Rerun(identifier, "unknown", "Its meeting needs new model calls.")
        except SandboxError as error:
            policy.disable(None)
            return Rerun(identifier, "unreplayable", f"The policy does not run here: {error}")
        difference = difference or _difference(decision.event, prediction, choice, seen)
        if self.version is not None and choice.action == decision.event.action:
            difference = None  # Another memory may well have other reasons for the same action.
        if difference is None:
            return Rerun(identifier, "identical", result=choice.action)
        if self.version is None and (what := self._erased_input(run, decision)):
            return Rerun(identifier, "erased", f"{what} have been erased.")
        return Rerun(identifier, "diverged", difference, choice.action)

    def _erased_input(
        self, run: Record[acting.RunStarted], decision: Record[acting.DecisionMade]
    ) -> str | None:
        own = [(run.position, decision.position)] if run.event.learning else []
        if evidence.any_erased(self.memory.log, (*run.event.history, *own), since=run.position):
            return "Episodes that it remembered"
        used = decision.event.used
        return "Items that it used" if len(self.memory.written(used)) < len(used) else None


def _difference(
    decision: acting.DecisionMade, prediction: acting.PredictionMade, choice: Choice, seen: Json
) -> str | None:
    pairs = {
        "action": (decision.action, choice.action),
        "plan": (list(decision.plan), list(choice.plan)),
        "rulebook drawn": (decision.member, choice.member),
        "mode": (decision.mode, choice.mode),
        "prediction": (prediction.patch, observations.patch(seen, choice.observation)),
        "predicted outcome": (prediction.outcome, choice.outcome),
    }
    for name, (recorded, again) in pairs.items():
        if any(observations.differences(redact(recorded), redact(again))):
            now, then = observations.brief(again), observations.brief(recorded)
            return f"The {name} is {now}, and was {then}."
    return None


def _meeting_difference(called: MeetingCalled, agenda: Json) -> str | None:
    """Describe how a recomputed agenda differs from the record. The model is not asked again."""
    motions = [Motion(**motion) for motion in redact(agenda["motions"])]
    if [(m.actions, m.wins) for m in motions] != [(m.actions, m.wins) for m in called.motions]:
        return "The standing motions of its meeting are not those on record."
    if (agenda["chosen"], agenda["open"]) != (called.chosen, called.open):
        return "The leader's rule settles its meeting otherwise."
    return None
