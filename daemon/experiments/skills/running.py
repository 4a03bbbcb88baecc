"""Working through tasks: route, act, get feedback, write.

Each task is a decision with a key, so a run that was cut off goes on where it stopped.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from typing import Literal, TypeAlias

from minutebook.daemon import waiting
from minutebook.daemon.client.agent import Agent
from minutebook.daemon.client.deciding import Decision
from minutebook.daemon.experiments.skills import grading
from minutebook.daemon.experiments.skills.tasks import Assignment
from minutebook.daemon.service.skills import improving
from minutebook.daemon.service.terms import NO_MODEL, Learning
from minutebook.daemon.session import Session
from minutebook.events.encoding import encode
from minutebook.events.errors import ErasedError, MinutebookError
from minutebook.events.extras import MissingExtraError
from minutebook.events.types.housekeeping import JobFailed
from minutebook.memory.model import ModelError
from minutebook.memory.schemas.answers import Checker, require_math
from minutebook.memory.skills.acting import Attempt, Task, Toolbox, perform
from minutebook.memory.skills.grading import is_right
from minutebook.memory.skills.skill import Skill
from minutebook.projections import skills
from minutebook.projections.spending import Usage, usage_since
from minutebook.workers import jobs
from minutebook.workers.metering import BudgetError
from minutebook.workers.skills import briefing
from minutebook.workers.skills.lesson import LANE, WRITE

Arm: TypeAlias = Literal["none", "static", "full"]
"""No skills; skills and a trained router, with no writing; or all of it."""

UPKEEP_EVERY = 25
"""Tasks between two rounds of training the router and tidying the library."""

_MOST_REFUSALS = 3

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RunRequest:
    arm: Arm = "full"
    frozen: bool = False
    """Act and grade, but learn nothing."""
    label: str = ""
    """Tasks that were done under this label are not done again."""
    learning: Learning = field(default_factory=Learning)


@dataclass(frozen=True, slots=True)
class TaskReport:
    line: int
    decision: str
    skill: str | None
    answer: str
    correct: bool
    """At the first attempt, before anything was learned from it."""
    resumed: bool
    """An earlier run did it."""


@dataclass(frozen=True, slots=True)
class RunReport:
    version: int
    total: int
    correct: int
    accuracy: float
    resumed: int
    discovered: list[str]
    repaired: list[str]
    retired: list[str]
    tokens: int
    cost: float | None
    tasks: list[TaskReport]
    warnings: list[str]


def run(
    session: Session,
    agent: str,
    tasks: Sequence[Assignment],
    request: RunRequest,
    on_task: Callable[[TaskReport], None] = lambda _: None,
) -> RunReport:
    if request.learning.model_name(session.facilities.settings) == NO_MODEL:
        raise MinutebookError("Doing tasks needs a model. Pass --model, or set MINUTEBOOK_MODEL.")
    runner = _Runner(session, agent, request)
    done = []
    with Checker(session.facilities.sandbox) as checker:
        for number, task in enumerate(tasks, 1):
            if outcome := runner.do(task, checker):
                done.append(outcome)
                on_task(outcome)
            if number % UPKEEP_EVERY == 0 and not (outcome and outcome.resumed):
                runner.keep_up()
    return runner.report(done)


class _Runner:
    def __init__(self, session: Session, name: str, request: RunRequest) -> None:
        self._session, self._name, self._request = session, name, request
        self._agent = session.store.find_or_create(name, session.actor)
        self._learns = not request.frozen and request.arm != "none"
        self._writes = self._learns and request.arm == "full"
        self._perform = Agent.of(session, name).decides(perform)
        self._skill = cache(self._read_skill)
        if self._writes:
            waiting.until_idle(session, self._agent, LANE)  # What an earlier run left.
        with session.reading(name) as memory:
            self._base, self._start = memory.version(), memory.log.size() + 1
            paused = self._learns and memory.restraints().stop(())
        self._lesson = improving.lesson(session, request.learning, since=self._start)
        assert self._lesson.model is not None
        self._terms = self._lesson.model
        self._reviewed, self._used = self._start, Usage()
        self._warnings: list[str] = []
        self._refusals = 0
        if paused:
            self._warn(f"Learning is paused. `minutebook resume {name}` resumes it.")
        try:
            require_math()
        except MissingExtraError as error:
            self._warn(f"Answers are compared as text. {error}")

    def do(self, task: Assignment, checker: Checker) -> TaskReport | None:
        """Return None if the model will not take the task."""
        request = self._request
        # A frozen run measures one version, so another version's answers will not do.
        terms = [request.arm, request.label, self._terms.name, request.frozen and self._base]
        key = f"task-{task.identity}-{sha256(encode(terms)).hexdigest()[:12]}"
        with self._session.reading(self._name) as memory:
            graded = grading.earlier(memory, key)
        if graded:
            decision, correct = graded
        elif attempted := self._attempt(task, key):
            decision = attempted
            correct = is_right(checker, task.expected, decision.result.answer)
            self._learn(task, decision, correct)
        else:
            return None
        used, answer = decision.result.used, decision.result.answer
        skill = self._skill(used[-1]).name if used else None
        return TaskReport(task.line, decision.id, skill, answer, correct, graded is not None)

    def keep_up(self) -> None:
        try:
            if self._writes:
                improving.tidy(self._session, self._name, self._lesson)
            if self._learns:
                improving.train(self._session, self._name)
        except MinutebookError as error:
            self._warn(str(error))

    def report(self, done: list[TaskReport]) -> RunReport:
        with self._session.reading(self._name) as memory:
            version = memory.version()
            old, new = (
                {r.item.name: r.position for r in skills.library(memory, at)}
                for at in (self._base, version)
            )
        correct, spent = sum(task.correct for task in done), self._spent()
        return RunReport(
            version=version,
            total=len(done),
            correct=correct,
            accuracy=round(correct / max(len(done), 1), 4),
            resumed=sum(task.resumed for task in done),
            discovered=[name for name in new if name not in old],
            repaired=[name for name in new if old.get(name, new[name]) != new[name]],
            retired=[name for name in old if name not in new],
            tokens=spent.tokens,
            cost=spent.cost,
            tasks=done,
            warnings=self._warnings,
        )

    def _attempt(self, task: Assignment, key: str) -> Decision[Attempt] | None:
        spent = self._spent()
        if spent.tokens >= self._terms.max_tokens or spent.known_cost >= self._terms.max_cost:
            raise BudgetError(
                f"The cap of {self._terms.max_tokens:,} tokens or ${self._terms.max_cost:g} is "
                "reached. Run it again to go on, or raise --max-tokens and --max-cost."
            )
        files = briefing.attachments(str(task.attachment) if task.attachment else None)
        with self._session.reading(self._name) as memory:
            toolbox = Toolbox(
                self._session.facilities.sandbox, self._skill, skills.grants(memory), files
            )
        asked = Task(
            question=task.question,
            attachment=next(iter(files), None),
            image=task.image,
            with_skills=self._request.arm != "none",
            model=self._terms.name,
        )
        try:
            with toolbox.in_use():
                decision: Decision[Attempt] = self._perform(asked, key=key)
        except ErasedError:
            self._warn("Tasks whose records are erased are left out. A new --label does them anew.")
            return None
        except ModelError as error:
            self._refusals += 1
            if not error.bad_request or self._refusals >= _MOST_REFUSALS:
                raise MinutebookError(
                    f"The model failed on line {task.line}: {error}. Run it again to go on."
                ) from error
            self._warn(f"Line {task.line} is left out: {error}.")
            return None
        self._refusals = 0
        self._used += Usage.of(decision.result.tokens, decision.result.cost)
        return decision

    def _learn(self, task: Assignment, decision: Decision[Attempt], correct: bool) -> None:
        wanted = self._writes and not correct
        publisher = self._session.facilities.summon_workers(self._agent) if wanted else None
        with self._session.writing(self._name) as tx:
            outcome = grading.give(tx, decision, task, correct, counts=self._learns)
            if outcome and publisher and not tx.restraints().stop(()):
                lesson = self._lesson.model_copy(update={"failure": outcome})
                jobs.follow(tx, publisher, LANE, WRITE, outcome, lesson)
        if wanted:
            waiting.until_idle(self._session, self._agent, LANE)
            with self._session.reading(self._name) as memory:
                for failure in memory.log.scan(JobFailed, first=self._reviewed):
                    self._reviewed = failure.position + 1
                    if failure.event.fault == "credit":
                        raise MinutebookError(failure.event.error)
                    self._warn(f"Learning failed: {failure.event.error}")

    def _spent(self) -> Usage:
        """By this run's attempts, and by the workers that learn from them."""
        with self._session.reading(self._name) as memory:
            return self._used + usage_since(memory.log, self._start)

    def _read_skill(self, revision: int) -> Skill:
        with self._session.reading(self._name) as memory:
            found = memory.written([revision])
        return Skill.of(found[0].item) if found else Skill("[erased]", "")

    def _warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)
            _logger.warning("%s", warning)
