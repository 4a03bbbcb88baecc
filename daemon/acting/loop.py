"""The agent loop: decide and predict, commit, act, observe, and learn from a miss."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from minutebook.daemon import stopping
from minutebook.daemon.acting.approval import Approver
from minutebook.daemon.acting.grading import grade
from minutebook.daemon.acting.meetings import Meetings
from minutebook.daemon.acting.memory_view import MemoryView
from minutebook.daemon.acting.reports import EpisodeReport, Withheld
from minutebook.daemon.acting.requester import LessonRequester
from minutebook.daemon.environments.base import Environment, Step
from minutebook.events.agents import Agent
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.events.types import Event, acting
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.policy_client import Choice, PolicyClient
from minutebook.memory.sandbox import SandboxError
from minutebook.projections.decisions import decision_id
from minutebook.projections.store import Store
from minutebook.workers.spans import traced

_LONGEST_EPISODE = 10_000
"""For worlds that set no limit of their own."""
_MAX_LESSONS = 4
"""The most lessons before one decision, even if the agent is still stuck after each."""


@dataclass(frozen=True, slots=True)
class _Observed:
    position: int
    observation: Json


@dataclass
class Loop:
    """Plays episodes in one environment, and records each step in the agent's log."""

    store: Store
    agent: Agent
    actor: str
    environment: Environment
    run: acting.RunStarted
    policy: PolicyClient
    requester: LessonRequester | None
    """None in a frozen run."""
    subject: str | None
    on_action: Callable[[EpisodeReport, int], None]
    """Called after each decision with the episode so far and the version of memory."""
    on_stuck: Callable[[], None]
    """Called when the agent is still stuck after any lessons, and has to act anyway."""
    approver: Approver

    def __post_init__(self) -> None:
        self._memory = MemoryView(self.store, self.agent, self.run)
        self._meetings = Meetings(
            self.store, self.agent, self.actor, self.subject, self.policy, self.requester
        )
        self._actions_denied = 0
        """How many of the actions that the world allows in this episode the run does not."""

    def episode(self, run: int, seed: int, start: Json, allowance: int | None) -> EpisodeReport:
        """Play from `start`, which the environment has just been reset to."""
        actions = self.environment.actions
        horizon = self.environment.horizon or _LONGEST_EPISODE
        limit = horizon if allowance is None else min(horizon, allowance)
        self._actions_denied = horizon - limit
        started = acting.EpisodeStarted(seed=seed, actions=actions, observation=start)
        episode = self._append(started, run, self.subject)
        self.policy.begin(start, actions, seed)
        if self.requester:
            self.requester.on_episode_start()

        seen: _Observed | None = _Observed(episode, start)
        report = EpisodeReport(seed)
        while seen and report.decisions < limit and not stopping.requested():
            seen, report = self._turn(episode, seen, limit - report.decisions, report)
            self.on_action(report, self._memory.version)

        ended = acting.EpisodeEnded(
            won=report.won,
            reward=report.reward,
            actions=report.actions,
            mispredictions=report.mispredictions,
        )
        self._append(ended, episode)
        return report

    def _turn(
        self, episode: int, seen: _Observed, budget: int, report: EpisodeReport
    ) -> tuple[_Observed | None, EpisodeReport]:
        """Make one decision. Return the next observation (None at the end) and the new report."""
        with traced("decision") as span:
            self._memory.refresh()
            choice, stuck = self._learn_and_choose(episode, seen, budget)
            report = replace(report, stuck=report.stuck + stuck)
            choice = self._hold_meeting(episode, seen, budget, choice)
            decision = self._commit(seen, choice, budget)
            span.set_attributes(
                {"minutebook.agent": self.agent.name, "minutebook.decision": decision}
            )

            if (ground := self._reason_to_withhold(decision, seen, choice)) is None:
                step = self.environment.step(choice.action)
                report = replace(report, actions=report.actions + 1)
            else:
                withheld = Withheld(decision_id(decision), choice.action, ground)
                report = replace(report, withheld=(*report.withheld, withheld))
                if ground != "shadow":
                    # An experiment can be skipped. A plan that is stopped is left to a person.
                    goes_on = self.policy.withdraw(choice.action) and choice.mode != "plan"
                    return seen if goes_on else None, report
                if (watched := self.environment.watch()) is None:
                    return None, report
                action, step = redact(watched[0]), watched[1]
                agreed = report.agreed + (action == choice.action)
                report = replace(report, watched=report.watched + 1, agreed=agreed)
                choice = self.policy.instead(choice, action)

            step = replace(step, observation=redact(step.observation))
            seen, match = self._observe(episode, decision, choice, step)
            if self.requester:
                self.requester.wait()
        return None if step.over else seen, replace(
            report,
            won=step.outcome == "won",
            reward=report.reward + step.reward,
            mispredictions=report.mispredictions + (match != "right"),
        )

    def _learn_and_choose(self, episode: int, seen: _Observed, budget: int) -> tuple[Choice, int]:
        """Choose, take any lesson that is due, and choose again if that changes the programs.

        Choosing first lets one lesson answer both a miss and being stuck. Return the choice that
        stands, and how often the agent was stuck.
        """
        choice, stuck = self._choose(seen, budget), 0
        for _ in range(_MAX_LESSONS):
            stuck += bool(choice.stuck)
            version, loaded = self._memory.version, self._memory.programs.loaded
            if self._ask_for_lesson(episode, seen, budget, choice):
                self._memory.refresh()
            if self._memory.programs.loaded == loaded:
                break
            self._append(acting.ChoiceDropped(version=version, budget=budget), seen.position)
            choice = self._choose(seen, budget)
        if choice.stuck:
            self.on_stuck()
        return choice, stuck

    def _ask_for_lesson(self, episode: int, seen: _Observed, budget: int, choice: Choice) -> bool:
        """Record any stuck report, and wait for any lesson due. Return whether there was one."""
        requester = self.requester
        if choice.stuck:
            stuck = acting.AgentStuck(
                episode=episode,
                budget=budget,
                member=choice.stuck.get("member", choice.member),
                searched=str(choice.stuck.get("searched")),
                best=choice.stuck.get("best"),
            )
            with self.store.writing(self.agent, self.actor) as tx:
                record = tx.append(stuck, cause=seen.position, subject=self.subject)
                asked = requester is not None and requester.on_stuck(
                    tx, record, self._memory.version
                )
        else:
            asked = requester is not None and requester.on_choice(choice)
        if requester:
            requester.wait()
        return asked

    def _reason_to_withhold(self, decision: int, seen: _Observed, choice: Choice) -> str | None:
        """Record any approval or refusal. Return why the action must not be taken, if so."""
        needs_approval = self._memory.declared.needs_approval
        answer = self.approver.check(seen.observation, choice, needs_approval)
        if answer is not None:
            self._append(answer, decision)
        return answer.ground if isinstance(answer, acting.ActionWithheld) else None

    def _choose(self, seen: _Observed, budget: int) -> Choice:
        def choose() -> Choice:
            choice = self.policy.decide(self._memory.programs.loaded, budget)
            match choice.stuck:
                case {"needs": int(needed)} if needed <= budget + self._actions_denied:
                    return replace(choice, stuck=None)  # Only the run's limit is in its way.
            return choice

        try:
            return choose()
        except SandboxError as error:
            return self._recover(seen, error, choose)

    def _hold_meeting(self, episode: int, seen: _Observed, budget: int, choice: Choice) -> Choice:
        hold = partial(
            self._meetings.hold, episode=episode, seen=seen.position, version=self._memory.version
        )
        try:
            return hold(choice)
        except SandboxError as error:
            return self._recover(seen, error, lambda: hold(self._choose(seen, budget)))

    def _recover(self, seen: _Observed, error: SandboxError, retry: Callable[[], Choice]) -> Choice:
        """Record a crash or timeout of the policy, and retry once without the executable.

        An executable can pass its gates and still fail in a state that the evidence never had.
        """
        failure = acting.PolicyFailed(fault=error.fault, error=str(error))
        self._append(failure, seen.position, self.subject)
        self.policy.disable(self._memory.programs.loaded)
        try:
            return retry()
        except SandboxError as again:
            raise MinutebookError(
                f"The policy failed even without memory: {again}. What was played is recorded."
            ) from again

    def _commit(self, seen: _Observed, choice: Choice, budget: int) -> int:
        """Record the decision and its prediction before acting. Return the decision's position."""
        decision = acting.DecisionMade(
            version=self._memory.version,
            used=tuple(dict.fromkeys((*self._memory.programs.used, *self._meetings.used))),
            budget=budget,
            member=choice.member,
            dissent=choice.dissent,
            meeting=self._meetings.ruling,
            action=choice.action,
            mode=choice.mode,
            reason=choice.reason,
            plan=choice.plan,
        )
        prediction = acting.PredictionMade(
            patch=observations.patch(seen.observation, choice.observation),
            outcome=choice.outcome,
            rules=choice.rules,
        )
        with self.store.writing(self.agent, self.actor) as tx:
            position = tx.append(decision, cause=seen.position, subject=self.subject).position
            tx.append(prediction, cause=position, subject=self.subject)
        return position

    def _observe(
        self, episode: int, decision: int, choice: Choice, step: Step
    ) -> tuple[_Observed, acting.Match]:
        """Record what followed a decision, and any counterexample. Then tell the policy."""
        graded = grade(choice, step, self._memory.leniency, self._memory.version)
        observed = acting.ObservationMade(
            episode=episode,
            outcome=step.outcome,
            reward=step.reward,
            version=self._memory.version,
            match=graded.match,
            tested=self._memory.keys_tested_by(choice),
            action=choice.action,
            observation=step.observation,
        )
        with self.store.writing(self.agent, self.actor) as tx:
            position = tx.append(observed, cause=decision, subject=self.subject).position
            found = graded.counterexample
            record = tx.append(found, cause=position, subject=self.subject) if found else None
            if self.requester:
                self.requester.on_observation(tx, choice, step, record, small=graded.is_small_miss)
        right = graded.match == "right"
        self.policy.observe(choice.action, step.observation, step.outcome, right=right)
        return _Observed(position, step.observation), graded.match

    def _append(self, event: Event, cause: int, subject: str | None = None) -> int:
        """Append one event in a transaction of its own, and return its position."""
        with self.store.writing(self.agent, self.actor) as tx:
            return tx.append(event, cause=cause, subject=subject).position
