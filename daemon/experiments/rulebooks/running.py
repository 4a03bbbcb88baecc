"""Running an agent in an environment."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import count

from minutebook.daemon import stopping
from minutebook.daemon.acting.approval import Approver, Ask
from minutebook.daemon.acting.lock import driving
from minutebook.daemon.acting.loop import Loop
from minutebook.daemon.acting.reports import EpisodeReport
from minutebook.daemon.acting.requester import LessonRequester
from minutebook.daemon.environments import open_environment
from minutebook.daemon.environments.base import Environment, Play
from minutebook.daemon.experiments.rulebooks.stuck import StuckWarning
from minutebook.daemon.experiments.rulebooks.world_change import is_another_world
from minutebook.daemon.service.options import NO_MODEL
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.agents import Agent
from minutebook.events.encoding import Json
from minutebook.events.redaction import redact
from minutebook.events.types.acting import EpisodeStarted, RunStarted
from minutebook.events.types.control import EpochOpened
from minutebook.memory.rulebook import programs
from minutebook.memory.rulebook.policy_client import PolicyClient
from minutebook.projections import code
from minutebook.projections.rulebook import declarations, evidence
from minutebook.projections.spending import Spending, spent_since
from minutebook.projections.store import Transaction

WINDOW = 10_000
"""The policy starts from at most so many past transitions, and starts afresh after as many more.

That bounds its memory, and the work of replaying any one decision.
"""


@dataclass(frozen=True, slots=True)
class RunReport:
    version: int
    episodes: list[EpisodeReport]
    spending: Spending
    warnings: list[str]
    stopped: bool = False


@dataclass(frozen=True, slots=True)
class ScoredReport(RunReport):
    levels: int = 0
    rhae: float = 0.0
    plays: tuple[Play, ...] = ()


def run(
    session: Session,
    name: str,
    request: RunRequest,
    on_action: Callable[[EpisodeReport, int], None] = lambda episode, version: None,
    ask: Ask | None = None,
    *,
    caps_since: int | None = None,
) -> RunReport:
    """Play and learn. A resumed run gives `caps_since`, the position at which it first began."""
    settings = session.facilities.settings
    if request.frozen and request.learning.model is None:
        # It calls no model, so the configured one's key is not needed.
        request = replace(request, learning=replace(request.learning, model=NO_MODEL))
    with closing(open_environment(request.environment, settings.arc_games)) as environment:
        _check(session, request)
        agent = session.store.find_or_create(name, session.actor)
        with driving(session.store, agent) as store:
            session = replace(session, store=store)
            with session.store.writing(agent, session.actor) as tx:
                declarations.extend(tx, environment.declared)
                since = tx.log.size() + 1
            config = request.learning.config(settings, caps_since or since)
            requester = None
            if not request.frozen:
                requester = LessonRequester(
                    session,
                    agent,
                    config,
                    waits=request.wait,
                    patience=request.patience,
                    bulky=environment.bulky,
                )
            model = config.model.name if config.model else NO_MODEL
            approver = Approver(request.shadow, request.allow, ask)
            stuck = StuckWarning(name, frozen=request.frozen, has_model=bool(config.model))
            runner = _EpisodeRunner(
                session, agent, request, environment, requester, model, on_action, stuck, approver
            )
            episodes = list(runner.play())
            if requester:
                requester.finish()
        score = environment.score()
    with session.store.reading(agent) as memory:
        warnings = requester.warnings if requester else []
        if message := stuck.message():
            warnings = [*warnings, message]
        spent = spent_since(memory.log, since)
        common = memory.version(), episodes, spent, warnings, stopping.requested()
    if score is None:
        return RunReport(*common)
    return ScoredReport(*common, score.levels, score.rhae, score.plays)


def _check(session: Session, request: RunRequest) -> None:
    """Raise for a bad request or an unreachable service, before any agent is created."""
    request.learning.config(session.facilities.settings, since=1)
    if request.subject is not None:
        subjects.check(request.subject)
    _ = session.facilities.sandbox
    if not request.frozen:
        session.facilities.up()


@dataclass(frozen=True)
class _EpisodeRunner:
    """Plays a request's episodes, and restarts the policy every `WINDOW` decisions."""

    session: Session
    agent: Agent
    request: RunRequest
    environment: Environment
    requester: LessonRequester | None
    model: str
    on_action: Callable[[EpisodeReport, int], None]
    stuck: StuckWarning
    approver: Approver

    def play(self) -> Iterator[EpisodeReport]:
        request, left = self.request, self.request.max_actions
        episodes = request.episode_limit
        seeds = (
            count(request.seed)
            if episodes is None
            else range(request.seed, request.seed + episodes)
        )
        played = WINDOW
        with ExitStack() as stack:
            for seed in seeds:
                if left is not None:
                    left = max(0, left - self.environment.reset_cost)
                if left == 0 or stopping.requested():
                    return
                start = redact(self.environment.reset(seed))
                if played >= WINDOW:
                    stack.close()
                    position, loop = self._start_run(start)
                    stack.enter_context(loop.policy)
                    played = 0
                report = loop.episode(position, seed, start, left)
                played += report.decisions
                left = None if left is None else left - report.decisions
                yield report
                if episodes is None and self.environment.finished:
                    return

    def _start_run(self, observation: Json) -> tuple[int, Loop]:
        session, request, modules = self.session, self.request, programs.policy()
        with session.store.reading(self.agent) as memory:
            admitted = evidence.admitted(memory.log, memory.log.size())
            last = memory.log.latest(EpisodeStarted, last=admitted[-1][1]) if admitted else None
            changed = (
                last is not None
                and not last.erased
                and is_another_world(last.event, self.environment.actions, observation)
            )
            history = () if changed else evidence.latest(memory.log, admitted, WINDOW)
            episodes = evidence.read(memory.log, history).episodes
        with session.store.writing(self.agent, session.actor) as tx:
            if changed and self.requester:
                self._open_epoch(tx, self.requester)
            started = RunStarted(
                code=code.store(tx, modules),
                learning=not request.frozen,
                history=history,
                population=request.learning.population,
                team=request.learning.team,
                environment=request.environment,
                model=self.model,
            )
            position = tx.append(started).position
        policy = PolicyClient(
            session.facilities.sandbox,
            modules,
            episodes,
            learning=started.learning,
            entry=programs.entry(started),
        )
        return position, Loop(
            session.store,
            self.agent,
            session.actor,
            self.environment,
            started,
            policy,
            self.requester,
            request.subject,
            self._on_action,
            self.stuck.on_no_plan,
            self.approver,
        )

    def _on_action(self, episode: EpisodeReport, version: int) -> None:
        self.stuck.on_action(episode)
        self.on_action(episode, version)

    def _open_epoch(self, tx: Transaction, requester: LessonRequester) -> None:
        reason = "This world's actions or observations differ from the last one's."
        tx.append(EpochOpened(reason=reason))
        requester.warn(f"{reason} A new epoch is open: older evidence is set aside.")
