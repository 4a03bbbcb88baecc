"""A comparison of three arms: no skills, skills without writing, and the full loop.

Each arm is a fork of the agent. It learns on some tasks and is then tested, frozen, on the rest.
"""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from typing import get_args

from minutebook.daemon.experiments.monitor import required_model
from minutebook.daemon.experiments.skills import running
from minutebook.daemon.experiments.skills.running import Arm, SkillRunRequest, TaskReport
from minutebook.daemon.experiments.skills.tasks import BenchmarkTask
from minutebook.daemon.service.control import undoing
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.service.skills import library
from minutebook.daemon.service.skills.improving import train as train_router
from minutebook.daemon.session import Session
from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.memory.schemas import metrics


@dataclass(frozen=True, slots=True)
class ArmReport:
    arm: Arm
    agent: str
    """The fork that holds its decisions, and what it learned."""
    correct: int
    total: int
    """Tasks that the provider refused are left out."""
    accuracy: float
    interval: metrics.Interval
    against_none: metrics.PairedDifference | None
    """On the tasks that both arms took."""
    skills: int


@dataclass(frozen=True, slots=True)
class Ablation:
    model: str
    train: int
    test: int
    arms: list[ArmReport]


def split(
    tasks: Sequence[BenchmarkTask], held_out: float, seed: int
) -> tuple[list[BenchmarkTask], list[BenchmarkTask]]:
    """Tasks to learn on, and tasks to test on. No question is in both."""
    questions = list(dict.fromkeys(task.question for task in tasks))
    if len(questions) < 2:
        raise MinutebookError("One task cannot be split. Give more, or a second file with --test.")
    size = min(max(round(held_out * len(questions)), 1), len(questions) - 1)
    unseen = set(random.Random(seed).sample(questions, size))
    train = [task for task in tasks if task.question not in unseen]
    test = [task for task in tasks if task.question in unseen]
    return train, test


def compare(
    session: Session,
    agent: str,
    train: Sequence[BenchmarkTask],
    test: Sequence[BenchmarkTask],
    learning: LearningOptions,
    on_task: Callable[[str, TaskReport], None] = lambda stage, task: None,
) -> Ablation:
    """Run each arm on a fork of the agent. If it has no skills, the forks get the starters."""
    model = required_model(session, learning)
    session.store.find_or_create(agent, session.actor)
    start = library.listing(session, agent)
    tag = sha256(encode([model, start.version, [t.identity for t in train]])).hexdigest()[:6]
    arms: list[ArmReport] = []
    baseline: dict[int, bool] = {}
    for arm in get_args(Arm):
        name = _fork(session, agent, f"{agent[:48]}-{tag}-{arm}")
        request = SkillRunRequest(arm, learning=learning)
        if arm != "none":
            if not start.skills and library.listing(session, name).version == start.version:
                library.import_skills(session, name, library.STARTERS)
            running.run(session, name, train, request, partial(on_task, f"{arm}, learning"))
            with suppress(MinutebookError):  # No skill may have an outcome to train on.
                train_router(session, name)
        frozen = replace(request, frozen=True)
        result = running.run(session, name, test, frozen, partial(on_task, f"{arm}, test"))
        size = 0 if arm == "none" else len(library.listing(session, name).skills)
        pairs = [(baseline[t.line], t.correct) for t in result.tasks if t.line in baseline]
        arms.append(
            ArmReport(
                arm=arm,
                agent=name,
                correct=result.correct,
                total=result.total,
                accuracy=result.accuracy,
                interval=metrics.wilson(result.correct, result.total),
                against_none=metrics.paired(pairs) if pairs else None,
                skills=size,
            )
        )
        if arm == "none":
            baseline = {task.line: task.correct for task in result.tasks}
    return Ablation(model, len(train), len(test), arms)


def _fork(session: Session, agent: str, name: str) -> str:
    """Fork the agent, unless an earlier run has already made that fork, which is then resumed."""
    try:
        session.store.find(name)
    except NotFoundError:
        undoing.fork(session, agent, name)
    return name
