"""The agent loop: decide and predict, commit, act, observe, and learn from a miss."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from minutebook.daemon import stopping
from minutebook.daemon.acting.consent import Consent
from minutebook.daemon.acting.meetings import Meetings
from minutebook.daemon.acting.requester import LessonRequester
from minutebook.daemon.environments.base import Environment, Step
from minutebook.events.agents import Agent
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.events.types import acting
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.leniency import Leniency
from minutebook.memory.rulebook.policy_client import Choice, PolicyClient
from minutebook.memory.rulebook.sandboxed.misses import is_small_miss
from minutebook.memory.sandbox import SandboxError
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import declarations, rulebooks, workspaces
from minutebook.projections.store import Store
from minutebook.workers.spans import traced

_LONGEST_EPISODE = 10_000
"""For worlds that set no limit of their own."""
_MOST_LESSONS = 4
"""Before one decision, even if each changes the executable and leaves the agent stuck."""
_MALFORMED = (
    "The strategy %r is taken as advice, and is not run. To have it run, end its text with a "
    "```python block, and use Unix line ends."
)

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Withheld:
    decision: str
    action: Json
    ground: str


@dataclass(frozen=True, slots=True)
class EpisodeReport:
    seed: int
    won: bool = False
    reward: float = 0.0
    actions: int = 0
    mispredictions: int = 0
    """Predictions that were wrong, or left something unknown."""
    withheld: tuple[Withheld, ...] = ()
    watched: int = 0
    """In shadow mode, the actions that someone else took."""
    agreed: int = 0
    """Those of them that the agent had chosen too."""
    stuck: int = 0
    """How often it said that it had no plan, and made no progress."""

    @property
    def decisions(self) -> int:
        return self.actions + len(self.withheld)


@dataclass(frozen=True, slots=True)
class _Seen:
    position: int
    observation: Json


@dataclass
class Loop:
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
    """Told of the episode so far, and of the version in force."""
    on_stuck: Callable[[], None]
    """Told when the agent is stuck, and acts on with no lesson having helped."""
    consent: Consent

    def __post_init__(self) -> None:
        self._version, self._programs = -1, workspaces.PolicyPrograms()
        self._rule_keys: list[dict[str, str]] = []
        self._meetings = Meetings(
            self.store, self.agent, self.actor, self.subject, self.policy, self.requester
        )
        self._declared = acting.WorldDeclared()
        self._denied = 0
        """How many of the actions that the world allows in this episode the run does not."""

    def episode(self, run: int, seed: int, start: Json, allowance: int | None) -> EpisodeReport:
        """Play from `start`, which the environment has just been reset to."""
        actions = self.environment.actions
        horizon = self.environment.horizon or _LONGEST_EPISODE
        limit = horizon if allowance is None else min(horizon, allowance)
        self._denied = horizon - limit
        with self.store.writing(self.agent, self.actor) as tx:
            started = acting.EpisodeStarted(seed=seed, actions=actions, observation=start)
            episode = tx.append(started, cause=run, subject=self.subject).position
        self.policy.begin(start, actions, seed)
        if self.requester:
            self.requester.on_opening()

        seen: _Seen | None = _Seen(episode, start)
        report = EpisodeReport(seed)
        while seen and report.decisions < limit and not stopping.requested():
            seen, report = self._turn(episode, seen, limit - report.decisions, report)
            self.on_action(report, self._version)

        with self.store.writing(self.agent, self.actor) as tx:
            ended = acting.EpisodeEnded(
                won=report.won,
                reward=report.reward,
                actions=report.actions,
                mispredictions=report.mispredictions,
            )
            tx.append(ended, cause=episode)
        return report

    def _turn(
        self, episode: int, seen: _Seen, budget: int, report: EpisodeReport
    ) -> tuple[_Seen | None, EpisodeReport]:
        """Make one decision. Return what the next one answers, or None if the episode is over."""
        with traced("decision") as span:
            with self.store.reading(self.agent) as memory:
                self._refresh(memory)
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

    def _learn_and_choose(self, episode: int, seen: _Seen, budget: int) -> tuple[Choice, int]:
        """Choose, take any lesson that is due, and choose again if that changes the programs.

        Choosing first lets one lesson answer both a miss and being stuck. Return the choice that
        stands, and how often the agent was stuck.
        """
        choice, stuck = self._choose(seen, budget), 0
        for _ in range(_MOST_LESSONS):
            stuck += bool(choice.stuck)
            version, loaded = self._version, self._programs.loaded
            if self._ask_for_lesson(episode, seen, budget, choice):
                with self.store.reading(self.agent) as memory:
                    self._refresh(memory)
            if self._programs.loaded == loaded:
                break
            with self.store.writing(self.agent, self.actor) as tx:
                dropped = acting.ChoiceDropped(version=version, budget=budget)
                tx.append(dropped, cause=seen.position)
            choice = self._choose(seen, budget)
        if choice.stuck:
            self.on_stuck()
        return choice, stuck

    def _ask_for_lesson(self, episode: int, seen: _Seen, budget: int, choice: Choice) -> bool:
        """Put being stuck on record, and wait for any lesson. Return whether there was one."""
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
                asked = requester is not None and requester.on_stuck(tx, record, self._version)
        else:
            asked = requester is not None and requester.on_choice(choice)
        if requester:
            requester.wait()
        return asked

    def _reason_to_withhold(self, decision: int, seen: _Seen, choice: Choice) -> str | None:
        """Put any approval on record before the action. Return the ground for not taking it."""
        answer = self.consent.check(seen.observation, choice, self._declared.needs_approval)
        if answer is not None:
            with self.store.writing(self.agent, self.actor) as tx:
                tx.append(answer, cause=decision)
        return answer.ground if isinstance(answer, acting.ActionWithheld) else None

    def _refresh(self, memory: Memory) -> None:
        self._declared = declarations.in_force(memory.log)
        if (version := memory.version()) != self._version:
            self._version = version
            known = self._programs.malformed
            self._programs = workspaces.policy_programs(memory, version, self.run)
            for name in self._programs.malformed:
                if name not in known:
                    _logger.warning(_MALFORMED, name)
            members = range(1, self.run.population + 1)
            self._rule_keys = [rulebooks.at(memory, version, member).keys for member in members]

    def _choose(self, seen: _Seen, budget: int) -> Choice:
        def choose() -> Choice:
            choice = self.policy.decide(self._programs.loaded, budget)
            match choice.stuck:
                case {"needs": int(needed)} if needed <= budget + self._denied:
                    return replace(choice, stuck=None)  # Only the run's limit is in its way.
            return choice

        try:
            return choose()
        except SandboxError as error:
            return self._recover(seen, error, choose)

    def _hold_meeting(self, episode: int, seen: _Seen, budget: int, choice: Choice) -> Choice:
        hold = partial(
            self._meetings.hold, episode=episode, seen=seen.position, version=self._version
        )
        try:
            return hold(choice)
        except SandboxError as error:
            return self._recover(seen, error, lambda: hold(self._choose(seen, budget)))

    def _recover(self, seen: _Seen, error: SandboxError, retry: Callable[[], Choice]) -> Choice:
        """An executable can pass its gates, and still hang or die in a state never seen."""
        failure = acting.PolicyFailed(fault=error.fault, error=str(error))
        with self.store.writing(self.agent, self.actor) as tx:
            tx.append(failure, cause=seen.position, subject=self.subject)
        self.policy.disable(self._programs.loaded)
        try:
            return retry()
        except SandboxError as again:
            raise MinutebookError(
                f"The policy failed even without memory: {again}. What was played is recorded."
            ) from again

    def _commit(self, seen: _Seen, choice: Choice, budget: int) -> int:
        """Put the decision and its prediction on record, before the world can answer."""
        decision = acting.DecisionMade(
            version=self._version,
            used=tuple(dict.fromkeys((*self._programs.used, *self._meetings.used))),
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
    ) -> tuple[_Seen, acting.Match]:
        leniency = Leniency(self._declared.ignored, self._declared.tolerances)
        predicted = leniency.forgiven(choice.observation, step.observation)
        compared = predicted, choice.outcome, step.observation, step.outcome
        match = observations.match(*compared)
        only_values = match != "right" and choice.outcome == step.outcome
        small = only_values and is_small_miss(predicted, step.observation)
        observed = acting.ObservationMade(
            episode=episode,
            outcome=step.outcome,
            reward=step.reward,
            version=self._version,
            match=match,
            tested=tuple(
                key
                for name, key in self._rule_keys[choice.member - 1].items()
                if name in choice.rules
            ),
            action=choice.action,
            observation=step.observation,
        )
        with self.store.writing(self.agent, self.actor) as tx:
            position = tx.append(observed, cause=decision, subject=self.subject).position
            found = self._counterexample(choice, match, compared)
            record = tx.append(found, cause=position, subject=self.subject) if found else None
            if self.requester:
                self.requester.on_observation(tx, choice, step, record, small=small)
        self.policy.observe(choice.action, step.observation, step.outcome, right=match == "right")
        return _Seen(position, step.observation), match

    def _counterexample(
        self, choice: Choice, match: acting.Match, compared: tuple[Json, Json, Json, str]
    ) -> acting.CounterexampleFound | None:
        """A right prediction is still one against the members that predicted something else."""
        if match != "right":
            summary = observations.describe_miss(*compared)
            return acting.CounterexampleFound(version=self._version, match=match, summary=summary)
        if not choice.dissent:
            return None
        summary = f"not what rulebook {' or '.join(map(str, choice.dissent))} predicted"
        return acting.CounterexampleFound(
            version=self._version, match="wrong", members=choice.dissent, summary=summary
        )
