"""Solving a stream of problems, one recorded decision each, and learning between them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from minutebook.daemon.acting.lock import driving
from minutebook.daemon.experiments.schemas import reports
from minutebook.daemon.experiments.schemas.reports import SolveReport
from minutebook.daemon.experiments.schemas.stream import Stream, StreamEntry
from minutebook.daemon.files.problems import ProblemRow
from minutebook.daemon.service.schemas import bank
from minutebook.daemon.service.terms import Learning
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.types.schemas import Arm, StreamStarted
from minutebook.memory.schemas.answers import Checker, require_math
from minutebook.memory.schemas.bank import configuration
from minutebook.memory.schemas.episodes import BANK_ARMS
from minutebook.memory.schemas.features import Domain, extract
from minutebook.memory.schemas.tuning import MAINTENANCE, Tuning
from minutebook.memory.schemas.verifiers import Verifier, is_verifiable
from minutebook.projections.schemas import banks, runs
from minutebook.workers.metering import ModelConfig

_TASK_FIELDS = ("task", "subject", "type", "subfield", "category")


@dataclass(frozen=True, slots=True)
class SolveRequest:
    problems: Sequence[ProblemRow]
    arm: Arm = "ism"
    learning: Learning = field(default_factory=Learning)
    constants: Mapping[str, object] = field(default_factory=dict)
    """For this stream, in place of the agent's own."""
    without: Sequence[str] = ()
    domain: str | None = None
    """TOML, to configure the bank with first."""
    probes: int = 0
    """How many problems of each task to solve again at the end, to measure transfer."""
    frozen: bool = False
    wait: bool = True
    again: bool = False


@dataclass(frozen=True, slots=True)
class Progress:
    done: int
    right: int
    size: int
    resumed: bool
    """Whether this one had been solved before."""


def solve(
    session: Session,
    name: str,
    request: SolveRequest,
    on_episode: Callable[[Progress], None] = lambda _: None,
) -> SolveReport:
    """Problems that the arm has already solved are in the report, and are not solved again."""
    _check(session, request)
    agent = session.store.find_or_create(name, session.actor)
    with driving(session.store, agent) as store, Checker(session.facilities.sandbox) as checker:
        driver = replace(session, store=store)
        if request.domain is not None:
            bank.configure(driver, name, request.domain)
        stream = _open(driver, agent, request, checker)
        entries, right = list(_entries(request.problems, stream.domain)), 0
        solved, probed = [], []
        for done, entry in enumerate(entries, 1):
            resumed = stream.has_solved(entry)
            if episode := stream.solve(entry):
                solved.append((entry, episode))
                right += episode.event.outcome == "right"
                on_episode(Progress(done, right, episode.event.size, resumed))
        stream.wait_for_workers()
        for entry in _probes([entry for entry, _ in solved], request.probes):
            if episode := stream.solve(entry):
                probed.append((entry, episode))
    with session.store.reading(agent) as memory:
        return reports.report(memory, request.arm, solved, probed, stream.monitor.warnings)


def _check(session: Session, request: SolveRequest) -> None:
    """Validate a request before an agent is created for it."""
    if not request.problems:
        raise MinutebookError("There are no problems to solve. Check the file.")
    _tuning(Tuning(), request)
    if request.domain is not None:
        _require_verifier(configuration.parse(request.domain).domain)
    _model(session, request, since=1)


def _open(session: Session, agent: Agent, request: SolveRequest, checker: Checker) -> Stream:
    with session.store.reading(agent) as memory:
        configured = banks.configured(memory, memory.version())
        model = _model(session, request, memory.log.size() + 1)
    _require_verifier(configured.domain)
    tuning = _tuning(configured.tuning, request)
    with session.store.writing(agent, session.actor) as tx:
        if request.arm in BANK_ARMS and not request.frozen:
            bank.seed(tx)
        latest = runs.latest(tx.log).get(request.arm)
        started = StreamStarted(
            arm=request.arm,
            lap=latest[-1].event.lap + int(request.again) if latest else 1,
            tuning=tuning.model_dump(exclude={"without"}),
            without=tuning.without,
            model=model.name,
        )
        record = tx.append(started)
    verifier = Verifier(configured.domain, checker)
    return Stream(
        session, agent, record, verifier, tuning, model, frozen=request.frozen, waits=request.wait
    )


def _model(session: Session, request: SolveRequest, since: int) -> ModelConfig:
    if model := request.learning.config(session.facilities.settings, since).model:
        return model
    raise MinutebookError("Solving needs a model. Set MINUTEBOOK_MODEL, or pass --model.")


def _require_verifier(domain: Domain) -> None:
    if not is_verifiable(domain):
        raise MinutebookError("The domain has no verifier to grade answers with. Give it one.")
    if domain.verifier == "math":
        require_math()


def _tuning(own: Tuning, request: SolveRequest) -> Tuning:
    without = {*own.without, *request.without}
    if request.arm == "passive":
        without.update(MAINTENANCE)
    chosen = {"without": sorted(without), **request.constants}
    return configuration.validated(Tuning, own.model_dump() | chosen)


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
    """The last problems of each task, but for the task that the stream ends on."""
    by_task = defaultdict(list)
    for entry in entries:
        if each and entry.task != entries[-1].task:
            by_task[entry.task].append(entry)
    return [replace(entry, probe=True) for own in by_task.values() for entry in own[-each:]]
