"""The gates on a rulebook: its executable replays the evidence, and does what its rules say."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from minutebook.events.errors import ErasedError
from minutebook.events.types.learning import Figures, ProposalMade
from minutebook.memory.gates import Verdict
from minutebook.memory.items import Item
from minutebook.memory.rulebook.checking import replay_gate
from minutebook.memory.rulebook.checking.contest import Contest
from minutebook.memory.rulebook.checking.trial import run_trial
from minutebook.memory.rulebook.llm import ModelJudge
from minutebook.memory.rulebook.proposer import ProposerError
from minutebook.memory.rulebook.source.planners import without_planner
from minutebook.memory.rulebook.tools import scoring
from minutebook.memory.sandbox import Sandbox
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import evidence, rulebooks, tools
from minutebook.projections.rulebook.rulebooks import StoredRulebook
from minutebook.workers.learning import Candidate, Gate
from minutebook.workers.metering import MeteredModel, ModelConfig
from minutebook.workers.rulebook import impasses
from minutebook.workers.work import Work

FIDELITY = "fidelity"

_NO_EVIDENCE = "There is no evidence to replay it on."
_STILL_STUCK = "Where the agent was stuck, it finds no plan and names no new experiment."
_NO_JUDGE = "It passes replay, but no model is set to judge that the code does what rules say."


@dataclass(frozen=True)
class ReplayGate(Gate):
    seen: int | None
    """Where the log ended when the proposer read the evidence. None for a person's edit."""
    partial: bool

    def check(self, candidate: Candidate) -> Verdict:
        made, config, end = candidate.proposal.event, candidate.config, candidate.log_size
        with candidate.work.reading() as memory:
            if tools.is_world(memory):
                return self._check_tools(memory, candidate)
        # The inducer marks what it cannot explain as unknown, which only "regression" admits.
        contest = Contest(end)
        if self.seen is not None:
            contest = Contest(self.seen, config.gate if config.model else "regression")
        with candidate.work.reading() as memory:
            edition, source = _proposed(memory, made)
            incumbent = rulebooks.at(memory, made.base, made.member).source
            history = partial(evidence.batches, memory.log, evidence.admitted(memory.log, end))
            contest.run(sandbox := candidate.work.worker.sandbox, incumbent, source, history)
            impasse = impasses.latest(memory.log, made.evidence, made.member)
        size = replay_gate.size(source)
        if self.seen is None:
            verdict = replay_gate.judge_edit(contest, size)
            if verdict.passed and not contest.matches:
                verdict = replace(verdict, passed=False, review=_NO_EVIDENCE)
        else:
            old_size = replay_gate.size(incumbent) if incumbent else 0
            verdict = replay_gate.judge(contest, candidate_size=size, incumbent_size=old_size)
            if impasse and (sound := replay_gate.judge_edit(contest, size)).passed:
                if gain := impasses.gain(sandbox, impasse, incumbent, source):
                    verdict = replace(sound, reason=f"{sound.reason} {gain}")
                elif not verdict.passed:
                    verdict = replace(verdict, reason=f"{verdict.reason} {_STILL_STUCK}")
        # The inducer costs nothing, so it goes on to the misses that it was not given. A fix is not
        # enough: two records that contradict each other could be fixed in turn for ever.
        misses = contest.matches["right"] < contest.matches.total()
        more = self.partial and misses and contest.net_gain > 0 and not config.model
        return replace(verdict, stats=_stats(edition, contest.support), more_to_learn=more)

    def _check_tools(self, memory: Memory, candidate: Candidate) -> Verdict:
        made, calls = candidate.proposal.event, tools.evidence(memory.log, candidate.log_size)
        edition, source = _proposed(memory, made)
        incumbent = rulebooks.at(memory, made.base).source
        before, after = (
            run_trial(candidate.work.worker.sandbox, s, calls) for s in (incumbent, source)
        )
        smaller = incumbent and replay_gate.size(source) < replay_gate.size(incumbent)
        verdict = scoring.judge(calls, before, after, must_gain=not (self.seen is None or smaller))
        return replace(verdict, stats=_stats(edition, after.support))

    def check_late(
        self, memory: Memory, sandbox: Callable[[], Sandbox], proposal: ProposalMade, after: int
    ) -> Verdict | None:
        late = evidence.arrived(memory.log, after) if rulebooks.is_rulebook(proposal) else None
        if not (late and (source := rulebooks.proposed(memory, proposal).source)):
            return None
        incumbent = rulebooks.at(memory, proposal.base, proposal.member).source
        history = partial(evidence.batches, memory.log, late)
        return replay_gate.judge_late(Contest(after).run(sandbox(), incumbent, source, history))


class FidelityGate(Gate):
    def check(self, candidate: Candidate) -> Verdict:
        made, model = candidate.proposal.event, candidate.config.model
        if model is None and made.proposer != "inducer":
            return Verdict.unchecked(FIDELITY, _NO_JUDGE)
        with candidate.work.reading() as memory:
            edition, source = _proposed(memory, made)
            old = rulebooks.at(memory, made.base, made.member)
        if model and _changes_only_the_planner(old, edition.rulebook.rules, source):
            return Verdict(FIDELITY, True, "Only the planner differs, and it claims nothing.")
        sources = [revision.position for revision in edition.revisions]
        return fidelity(candidate.work, model, edition, source, sources)


def fidelity(
    work: Work,
    config: ModelConfig | None,
    rules: StoredRulebook,
    source: str,
    sources: Collection[int],
) -> Verdict:
    """Have a model judge that code does what some rules say. With none, the inducer wrote both."""
    if config is None:
        reason = "By construction: the rules' text and code are rendered from the same objects."
        return Verdict(FIDELITY, True, reason)
    model = MeteredModel(work, config, sources)
    with work.reading() as memory:
        judge = ModelJudge(model, of_tools=tools.is_world(memory))
    try:
        judgement = judge.judge(rules.rulebook.rules, source)
    except ProposerError as error:
        return Verdict(FIDELITY, False, str(error), sources=tuple(model.calls))
    return Verdict(FIDELITY, judgement.faithful, judgement.reason, sources=tuple(model.calls))


def _changes_only_the_planner(old: StoredRulebook, rules: tuple[Item, ...], source: str) -> bool:
    """The code in force must have been compiled from the rules in force, and so judged."""
    if not (old.executable and old.source) or old.source == source or old.rulebook.rules != rules:
        return False
    is_judged = set(old.executable.derived_from) == {rule.position for rule in old.rules}
    return is_judged and without_planner(old.source) == without_planner(source)


def _stats(edition: StoredRulebook, support: Mapping[str, int]) -> dict[str, Figures]:
    return {key: {"support": support.get(name, 0)} for name, key in edition.keys.items() if support}


def _proposed(memory: Memory, proposal: ProposalMade) -> tuple[StoredRulebook, str]:
    edition = rulebooks.proposed(memory, proposal)
    if edition.source is None:
        raise ErasedError("The executable was erased before its gates ran.")
    return edition, edition.source
