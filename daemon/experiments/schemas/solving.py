"""Solving a stream of problems, one recorded decision each, and learning between them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from minutebook.daemon.acting.lock import driving
from minutebook.daemon.experiments.monitor import Monitor
from minutebook.daemon.experiments.schemas import reports
from minutebook.daemon.experiments.schemas.reports import SolveReport
from minutebook.daemon.experiments.schemas.stream import (
    SolveRequest,
    Stream,
    StreamEntry,
    require_verifier,
)
from minutebook.daemon.files.problems import ProblemRow
from minutebook.daemon.service.schemas import bank
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.schemas.bank import configuration
from minutebook.memory.schemas.features import Domain, extract
from minutebook.memory.schemas.tuning import Tuning
from minutebook.workers.schemas.upkeep import LANE

_TASK_FIELDS = ("task", "subject", "type", "subfield", "category")


@dataclass(frozen=True, slots=True)
class Progress:
    done: int
    right: int
    size: int
    resumed: bool
    """Whether an earlier run had already solved this problem."""


def solve(
    session: Session,
    name: str,
    request: SolveRequest,
    on_episode: Callable[[Progress], None] = lambda _: None,
) -> SolveReport:
    """Solve a stream. Problems that the arm has solved before are only reported."""
    # A bad request is refused before an agent is created for it.
    if not request.problems:
        raise MinutebookError("There are no problems to solve. Check the file.")
    request.tuning(Tuning())
    if request.domain is not None:
        require_verifier(configuration.parse(request.domain))
    monitor = Monitor(session, name, request.learning, learns=request.learns)
    checker = Checker(session.facilities.sandbox)
    with driving(session.store, monitor.agent) as store, checker:
        driver = replace(session, store=store)
        if request.domain is not None:
            bank.configure(driver, name, request.domain)
        stream, right = Stream(driver, monitor, request, checker), 0
        if request.learns:
            monitor.wait(LANE)
        solved = []
        for done, entry in enumerate(_entries(request.problems, stream.domain), 1):
            resumed = stream.has_solved(entry)
            if episode := stream.solve(entry):
                solved.append((entry, episode))
                right += episode.event.outcome == "right"
                on_episode(Progress(done, right, episode.event.size, resumed))
        if request.learns:
            monitor.wait(LANE)
        probes = _probes([entry for entry, _ in solved], request.probes)
        probed = [(entry, episode) for entry in probes if (episode := stream.solve(entry))]
    with session.reading(name) as memory:
        return reports.report(memory, request.arm, solved, probed, monitor.warnings)


def _entries(problems: Sequence[ProblemRow], domain: Domain) -> Iterator[StreamEntry]:
    """Give each problem a task: the one that the file names, or else the problem's operator."""
    seen: Counter[str] = Counter()
    for problem in problems:
        seen[problem.text] += 1
        named = (problem.extra.get(name) for name in _TASK_FIELDS)
        task = next((name for name in named if name and isinstance(name, str)), None)
        yield StreamEntry(
            problem, task or extract(domain, problem.text).operator, seen[problem.text]
        )


def _probes(entries: Sequence[StreamEntry], each: int) -> list[StreamEntry]:
    """Return the last problems of each task, but for the task that the stream ends on."""
    by_task = defaultdict(list)
    for entry in entries:
        if each and entry.task != entries[-1].task:
            by_task[entry.task].append(entry)
    return [replace(entry, probe=True) for own in by_task.values() for entry in own[-each:]]
