"""The third job: run both gates on each candidate, smallest first, and adopt the first to pass."""

from dataclasses import dataclass, replace
from functools import partial

from minutebook.events.errors import ErasedError
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.learning import Figures, ProposalMade, ProposalRejected, VerdictGiven
from minutebook.memory.gates import Verdict
from minutebook.memory.rulebook.checking import replay_gate
from minutebook.memory.rulebook.checking.contest import Contest
from minutebook.memory.rulebook.llm import ModelJudge
from minutebook.memory.rulebook.proposer import EXECUTABLE, ProposerError
from minutebook.memory.sandbox import Sandbox
from minutebook.projections import proposals
from minutebook.projections.rulebook import evidence, rulebooks
from minutebook.projections.rulebook.rulebooks import Edition
from minutebook.projections.store import Transaction
from minutebook.workers.metering import MeteredModel
from minutebook.workers.rulebook.lesson import REFLECT, Lesson, Setback, Terms, try_again
from minutebook.workers.work import Work

FIDELITY = "fidelity"


@dataclass(frozen=True, slots=True)
class Candidate:
    proposal: Record[ProposalMade]
    edition: Edition
    source: str
    verdicts: tuple[Verdict, ...] = ()
    support: dict[str, int] | None = None
    checked: int = 0
    """The position up to which it has been held to the evidence."""

    @property
    def passing(self) -> bool:
        return bool(self.verdicts) and all(verdict.passed for verdict in self.verdicts)


def verify(work: Work) -> None:
    lesson = Lesson.model_validate(work.job.payload)
    draft = lesson.draft
    assert draft is not None
    with work.reading() as memory:
        end, incumbent = memory.log.size(), rulebooks.at(memory, draft.base, lesson.member).source
        waiting = []
        for proposal in memory.log.many(draft.proposals, ProposalMade):
            position = next(c.revision for c in proposal.event.changes if c.kind == EXECUTABLE)
            edition = rulebooks.drafted(memory, draft.rules, position)
            if edition.source is None:
                raise ErasedError("A candidate was erased before its gates ran.")
            waiting.append(Candidate(proposal, edition, edition.source, checked=end))
    waiting.sort(key=lambda candidate: replay_gate.size(candidate.source))

    # The inducer marks what it cannot explain as unknown, which only "regression" admits.
    policy = lesson.terms.gate if lesson.terms.model else "regression"
    judged: list[Candidate] = []
    while waiting and not (judged and judged[-1].passing):
        candidate = waiting.pop(0)
        with work.reading() as memory:
            history = partial(evidence.batches, memory.log, evidence.admitted(memory.log, end))
            contest = Contest(draft.seen, policy)
            contest.run(work.worker.sandbox, incumbent, candidate.source, history)
        judged.append(_through_gates(work, lesson, candidate, contest, incumbent))

    # Catch up with the agent outside its lock, so that little is left to check under it.
    with work.reading() as memory:
        judged[-1] = caught_up(work.worker.sandbox, memory.log, judged[-1], incumbent)
    with work.finishing() as tx:
        judged[-1] = caught_up(work.worker.sandbox, tx.log, judged[-1], incumbent)
        feedback = [settle(tx, candidate) for candidate in judged][-1]
        for candidate in waiting:
            outdone = ProposalRejected(ground="outdone", reason="A smaller candidate came first.")
            tx.append(outdone, cause=candidate.proposal.position)
        if not judged[-1].passing and (code := judged[-1].edition.executable):
            setback = Setback(feedback=feedback, rules=draft.rules, executable=code.position)
            try_again(work, tx, lesson, setback)
        elif _has_more_to_learn(lesson, contest) and tx.version() > draft.base:
            work.then(tx, REFLECT, feedback, Lesson(terms=lesson.terms, member=lesson.member))


def _has_more_to_learn(lesson: Lesson, contest: Contest) -> bool:
    """The inducer costs nothing, so while it gains, it goes on to the misses it was not given."""
    selected = lesson.draft is not None and lesson.draft.partial
    misses = contest.matches["right"] < contest.matches.total()
    # A fix is not enough: two records that contradict each other could be fixed in turn for ever.
    return selected and misses and contest.net_gain > 0 and not lesson.terms.model


def _through_gates(
    work: Work, lesson: Lesson, candidate: Candidate, contest: Contest, incumbent: str | None
) -> Candidate:
    """Replay goes first, because it costs nothing."""
    replay = replay_gate.judge(
        contest,
        candidate_size=replay_gate.size(candidate.source),
        incumbent_size=replay_gate.size(incumbent) if incumbent else 0,
    )
    verdicts = [replay]
    if replay.passed:
        sources = {revision.position for revision in candidate.edition.revisions}
        verdicts.append(fidelity(work, lesson.terms, candidate.edition, candidate.source, sources))
    return replace(candidate, verdicts=tuple(verdicts), support=contest.support)


def fidelity(work: Work, terms: Terms, rules: Edition, source: str, sources: set[int]) -> Verdict:
    if terms.model is None:
        reason = "By construction: the rules' text and code are rendered from the same objects."
        return Verdict(FIDELITY, True, reason)
    meter = MeteredModel(work, terms.model, sources)
    try:
        judgement = ModelJudge(meter).judge(rules.rulebook.rules, source)
    except ProposerError as error:
        return Verdict(FIDELITY, False, str(error), sources=tuple(meter.calls))
    return Verdict(FIDELITY, judgement.faithful, judgement.reason, sources=tuple(meter.calls))


def caught_up(sandbox: Sandbox, log: Log, candidate: Candidate, incumbent: str | None) -> Candidate:
    """Hold a passing candidate to the evidence that has arrived since it was last checked."""
    if not candidate.passing:
        return candidate
    end = log.size()
    against = late_verdict(sandbox, log, candidate.checked, incumbent, candidate.source)
    verdicts = (*candidate.verdicts, against) if against else candidate.verdicts
    return replace(candidate, verdicts=verdicts, checked=end)


def late_verdict(
    sandbox: Sandbox, log: Log, checked: int, incumbent: str | None, source: str
) -> Verdict | None:
    """The verdict against an executable, if evidence after position `checked` gives one."""
    if not (late := evidence.arrived(log, checked)):
        return None
    contest = Contest(checked).run(sandbox, incumbent, source, partial(evidence.batches, log, late))
    return replay_gate.judge_late(contest)


def settle(tx: Transaction, candidate: Candidate, doubt: str = "") -> int:
    """Record the verdicts and their consequence. Return the position of the last verdict."""
    proposal, support = candidate.proposal, candidate.support or {}
    verdicts: list[Record[VerdictGiven]] = [
        tx.append(verdict.event(), cause=proposal.position) for verdict in candidate.verdicts
    ]
    stats: dict[str, Figures] = {
        key: {"support": support.get(name, 0)}
        for name, key in candidate.edition.keys.items()
        if support
    }
    settled = proposals.settle(tx, proposal, verdicts, stats, doubt=doubt)
    if not isinstance(settled.event, ProposalRejected):
        _supersede(tx, proposal)
    return verdicts[-1].position


def _supersede(tx: Transaction, newer: Record[ProposalMade]) -> None:
    """Reject older rulebooks that wait. A learner's does not displace one that a person wrote."""
    for older in rulebooks.waiting(tx, newer.event.member):
        spared = older.event.proposer == "outsider" != newer.event.proposer
        if older.position < newer.position and not spared:
            reason = f"Proposal p{newer.position} supersedes it."
            tx.append(ProposalRejected(ground="outdone", reason=reason), cause=older.position)
