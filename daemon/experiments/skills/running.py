"""Working through tasks: route, act, get feedback, write.

Each task is a decision with a key, so a run that was cut off goes on where it stopped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from typing import Literal, TypeAlias

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.client.deciding import Decision
from minutebook.daemon.experiments.monitor import Monitor
from minutebook.daemon.experiments.skills import grading
from minutebook.daemon.experiments.skills.tasks import BenchmarkTask
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.skills import improving
from minutebook.daemon.session import Session
from minutebook.events.encoding import encode
from minutebook.events.errors import ErasedError, MinutebookError
from minutebook.events.extras import MissingExtraError
from minutebook.memory.schemas.answers import Checker, require_math
from minutebook.memory.skills.acting import Task, TaskResult, Toolbox, perform
from minutebook.memory.skills.grading import is_right
from minutebook.memory.skills.skill import Skill
from minutebook.projections import skills
from minutebook.projections.spending import Usage
from minutebook.workers.learning import engine
from minutebook.workers.skills import past_tasks
from minutebook.workers.skills.learner import SkillLearner

Arm: TypeAlias = Literal["none", "static", "full"]
"""No skills; skills and a trained router, with no writing; or all of it."""

_MAINTAIN_EVERY = 25
"""Tasks between two rounds of training the router and tidying the library."""


@dataclass(frozen=True, slots=True)
class SkillRunRequest:
    arm: Arm = "full"
    frozen: bool = False
    """Act and grade, but learn nothing."""
    label: str = ""
    """Tasks that were done under this label are not done again."""
    learning: LearningOptions = field(default_factory=LearningOptions)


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
class SkillRunReport:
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
    tasks: Sequence[BenchmarkTask],
    request: SkillRunRequest,
    on_task: Callable[[TaskReport], None] = lambda _: None,
) -> SkillRunReport:
    runner = _Runner(session, agent, request)
    done = []
    with Checker(session.facilities.sandbox) as checker:
        for number, task in enumerate(tasks, 1):
            if outcome := runner.run_task(task, checker):
                done.append(outcome)
                on_task(outcome)
            if number % _MAINTAIN_EVERY == 0 and not (outcome and outcome.resumed):
                runner.maintain()
    return runner.report(done)


class _Runner:
    def __init__(self, session: Session, name: str, request: SkillRunRequest) -> None:
        self._session, self._name, self._request = session, name, request
        self._learns = not request.frozen and request.arm != "none"
        self._writes = self._learns and request.arm == "full"
        self._monitor = Monitor(session, name, request.learning, learns=self._learns)
        self._model = self._monitor.model
        self._perform = Agent.of(session, name).decides(perform)
        self._skill = cache(self._read_skill)
        if self._writes:
            self._monitor.wait(SkillLearner.name)
        with session.reading(name) as memory:
            self._base = memory.version()
        try:
            require_math()
        except MissingExtraError as error:
            self._monitor.warn(f"Answers are compared as text. {error}")

    def run_task(self, task: BenchmarkTask, checker: Checker) -> TaskReport | None:
        """Do a task, or find it done. Return None if the model will not take it."""
        request = self._request
        # A frozen run measures one version, so another version's answers will not do.
        settings = [request.arm, request.label, self._model.name, request.frozen and self._base]
        key = f"task-{task.identity}-{sha256(encode(settings)).hexdigest()[:12]}"
        with self._session.reading(self._name) as memory:
            graded = grading.find_grade(memory, key)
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

    def maintain(self) -> None:
        try:
            if self._writes:
                improving.tidy(self._session, self._name, self._monitor.config())
            if self._learns:
                improving.train(self._session, self._name)
        except MinutebookError as error:
            self._monitor.warn(str(error))

    def report(self, done: list[TaskReport]) -> SkillRunReport:
        with self._session.reading(self._name) as memory:
            version = memory.version()
            old, new = (
                {r.item.name: r.position for r in skills.library(memory, at)}
                for at in (self._base, version)
            )
        correct, spent = sum(task.correct for task in done), self._monitor.spent()
        return SkillRunReport(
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
            warnings=self._monitor.warnings,
        )

    def _attempt(self, task: BenchmarkTask, key: str) -> Decision[TaskResult] | None:
        files = past_tasks.attachments(str(task.attachment) if task.attachment else None)
        with self._session.reading(self._name) as memory:
            toolbox = Toolbox(
                self._session.facilities.sandbox, self._skill, skills.grants(memory), files
            )
        asked = Task(
            question=task.question,
            attachment=next(iter(files), None),
            image=task.image,
            with_skills=self._request.arm != "none",
            model=self._model.name,
        )
        try:
            with toolbox.in_use():
                decision: Decision[TaskResult] | None = self._monitor.decide(
                    task.line, lambda: self._perform(asked, key=key)
                )
        except ErasedError:
            self._monitor.warn("Erased tasks are left out. A new --label does them again.")
            return None
        if decision:
            self._monitor.own_usage += Usage.of(decision.result.tokens, decision.result.cost)
        return decision

    def _learn(self, task: BenchmarkTask, decision: Decision[TaskResult], correct: bool) -> None:
        wanted = self._writes and not correct
        publisher = self._session.facilities.ensure_workers(self._monitor.agent) if wanted else None
        with self._session.writing(self._name) as tx:
            outcome = grading.record_grade(
                tx, decision, task, correct, counts=self._learns, teaches=wanted
            )
            if outcome and publisher and not tx.restraints().learning_stopped:
                lesson = SkillLearner().lesson(self._monitor.config())
                engine.request(tx, publisher, lesson, outcome)
        if wanted:
            self._monitor.wait(SkillLearner.name)

    def _read_skill(self, revision: int) -> Skill:
        with self._session.reading(self._name) as memory:
            found = memory.written([revision])
        return Skill.of(found[0].item) if found else Skill("[erased]", "")
