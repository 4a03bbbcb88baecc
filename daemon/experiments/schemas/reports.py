"""Reports a stream's results, and compares arms on the same problems."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeAlias

from minutebook.daemon.experiments.schemas.stream import StreamEntry
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.learning import AdoptionMade, ModelCalled, ProposalRejected
from minutebook.events.types.schemas import Arm, EpisodeGraded, MechanismRan, Outcome
from minutebook.memory.schemas import metrics
from minutebook.memory.schemas.metrics import Interval, PairedDifference
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks, runs
from minutebook.projections.spending import Usage
from minutebook.workers.work import ACTOR

Solved: TypeAlias = Sequence[tuple[StreamEntry, Record[EpisodeGraded]]]


@dataclass(frozen=True, slots=True)
class EpisodeView:
    line: int
    decision: str
    task: str
    outcome: Outcome
    bank_size: int
    solving_tokens: int
    upkeep_tokens: int
    """The tokens that the workers spent after this episode."""


@dataclass(frozen=True)
class Accuracy:
    problems: int
    correct: int
    accuracy: float
    interval: Interval

    @classmethod
    def of(cls, results: Sequence[bool]) -> "Accuracy":
        total, right = len(results), sum(results)
        return cls(total, right, right / total if total else 0.0, metrics.wilson(right, total))


@dataclass(frozen=True)
class SolveReport(Accuracy):
    memory: Arm
    version: int
    undecided: int
    """Answers that the verifier could not judge. They count as not correct."""
    backward_transfer: float | None
    forgetting: float | None
    """Both are None where no task was measured twice."""
    bank_size: int
    tokens: int
    """Input and output tokens, for solving and upkeep. Probes are left out."""
    cost: float | None
    tasks: dict[str, Accuracy]
    mechanisms: dict[str, dict[str, int]]
    """How often each one ran, and how many of its updates were adopted and rejected."""
    episodes: list[EpisodeView]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class ArmView:
    agent: str
    memory: Arm
    tally: Accuracy
    against_first: PairedDifference | None


@dataclass(frozen=True, slots=True)
class Comparison:
    arms: list[ArmView]
    warnings: list[str]


def report(
    memory: Memory, arm: Arm, solved: Solved, probed: Solved, warnings: list[str]
) -> SolveReport:
    workers = _WorkerTotals(memory, {record.position for _, record in solved})
    episodes = [
        EpisodeView(
            line=entry.problem.line,
            decision=decision_id(record.cause or 0),
            task=entry.task,
            outcome=record.event.outcome,
            bank_size=record.event.size,
            solving_tokens=record.event.input_tokens + record.event.output_tokens,
            upkeep_tokens=workers.tokens[record.position],
        )
        for entry, record in solved
    ]
    stream = [(episode.task, episode.outcome == "right") for episode in episodes]
    by_task = defaultdict(list)
    for task, right in stream:
        by_task[task].append(right)
    histories = _probed(solved, probed) if probed else metrics.revisits(stream)
    backward, forgetting = metrics.transfer(histories)
    return SolveReport(
        **vars(Accuracy.of([right for _, right in stream])),
        memory=arm,
        version=memory.version(),
        undecided=sum(episode.outcome == "undecided" for episode in episodes),
        backward_transfer=backward,
        forgetting=forgetting,
        bank_size=banks.size(memory, memory.version(), arm),
        tokens=sum(episode.solving_tokens + episode.upkeep_tokens for episode in episodes),
        cost=sum((Usage.of_call(record.event) for _, record in solved), workers.usage).cost,
        tasks={task: Accuracy.of(results) for task, results in by_task.items()},
        mechanisms={name: dict(counts) for name, counts in workers.mechanisms.items()},
        episodes=episodes,
        warnings=warnings,
    )


def compare(session: Session, agents: Sequence[str]) -> Comparison:
    """Compare each arm that these agents have run with the first, on their common problems."""
    results: dict[tuple[str, Arm], dict[tuple[str, int], bool]] = {}
    conditions = set()
    for agent in agents:
        with session.reading(agent) as memory:
            for arm, run in runs.latest(memory.log).items():
                results[agent, arm] = _results(memory, run)
                conditions |= {(r.event.model, r.event.tuning["budget"]) for r in run}
    if len(results) < 2:
        raise MinutebookError("There are not two arms to compare. Run `minutebook solve` for each.")
    first, *others = results.values()
    shared = [problem for problem in first if all(problem in other for other in others)]
    if not shared:
        raise MinutebookError("The arms have no problem in common. Solve the same file with each.")
    arms = []
    for (agent, arm), own in results.items():
        tally = Accuracy.of([own[problem] for problem in shared])
        pairs = [(first[problem], own[problem]) for problem in shared]
        arms.append(ArmView(agent, arm, tally, None if own is first else metrics.paired(pairs)))
    unfair = len(conditions) > 1
    warnings = ["The arms had different models or token budgets."] if unfair else []
    return Comparison(arms, warnings)


def _results(memory: Memory, run: runs.Run) -> dict[tuple[str, int], bool]:
    """Return whether each answer was right, by the problem and the number of its occurrence."""
    seen: Counter[str] = Counter()
    results = {}
    for record in runs.episodes(memory.log, run):
        if not (record.erased or (graded := record.event).probe):
            seen[graded.problem] += 1
            results[graded.problem, seen[graded.problem]] = graded.outcome == "right"
    return results


def _probed(solved: Solved, probed: Solved) -> list[list[float]]:
    """Return each task's accuracy on its probes when they were first met, and at the end."""
    first = {(entry.problem.text, entry.occurrence): r.event.outcome for entry, r in solved}
    pairs = defaultdict(list)
    for entry, record in probed:
        pairs[entry.task].append(
            (first[entry.problem.text, entry.occurrence], record.event.outcome)
        )
    return [
        [fmean(outcome == "right" for outcome in time) for time in zip(*own, strict=True)]
        for own in pairs.values()
    ]


class _WorkerTotals:
    """What the workers did after each of some episodes, until the next."""

    def __init__(self, memory: Memory, episodes: set[int]) -> None:
        self.tokens: Counter[int] = Counter()
        self.mechanisms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.usage = Usage()
        types = EpisodeGraded, MechanismRan, ModelCalled, AdoptionMade, ProposalRejected
        after: int | None = None
        counts: Counter[str] = Counter()
        record: Record[Event]
        for record in memory.log.scan(*types, first=min(episodes, default=1), facts_only=True):
            match record.event:
                case EpisodeGraded():
                    after = record.position if record.position in episodes else None
                case ModelCalled() as call if after:
                    self.tokens[after] += call.input_tokens + call.output_tokens
                    self.usage += Usage.of_call(call)
                case MechanismRan(mechanism=mechanism) if after:
                    counts = self.mechanisms[mechanism]
                    counts["ran"] += 1
                case AdoptionMade() if after and record.actor == ACTOR:
                    counts["adopted"] += 1
                case ProposalRejected() if after and record.actor == ACTOR:
                    counts["rejected"] += 1
