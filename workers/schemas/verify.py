"""The job that puts a proposal through the gates, and settles it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from minutebook.events.records import Record
from minutebook.events.types.learning import Figures, ProposalMade
from minutebook.memory.gates import Verdict
from minutebook.memory.schemas import solver
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.schema import Stats
from minutebook.memory.schemas.upkeep import gates
from minutebook.memory.schemas.upkeep.rerun import solve_again
from minutebook.memory.schemas.verifiers import Verifier, is_verifiable
from minutebook.projections import proposals
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.metering import MeteredModel
from minutebook.workers.schemas import briefing
from minutebook.workers.schemas.rounds import Round, Trial, go_on
from minutebook.workers.work import Work

_NO_VERIFIER = "The domain has no verifier, so a person must judge it."


def verify(work: Work) -> None:
    round_ = Round.model_validate(work.job.payload)
    trial = round_.trial
    assert trial is not None
    with work.reading() as memory:
        proposal = memory.log.get(trial.proposal, ProposalMade)
        domain = banks.configured(memory, proposal.event.base).domain
    verdicts = []
    if is_verifiable(domain):
        with Checker(work.worker.sandbox) as checker:
            verdicts = list(_verdicts(work, round_, trial, proposal, Verifier(domain, checker)))
    with work.finishing() as tx:
        given = [tx.append(verdict.event(), cause=proposal.position) for verdict in verdicts]
        passed = all(verdict.passed for verdict in verdicts)
        stats = _inherited(tx, round_, trial, proposal) if passed else {}
        proposals.settle(tx, proposal, given, stats, doubt="" if given else _NO_VERIFIER)
        go_on(work, tx, round_.model_copy(update={"trial": None}))


def _verdicts(
    work: Work, round_: Round, trial: Trial, proposal: Record[ProposalMade], verifier: Verifier
) -> Iterator[Verdict]:
    made, terms = proposal.event, round_.terms
    with work.reading() as memory:
        cited = list(banks.episodes(memory.log, made.evidence).values())
    verdict = gates.symbolic(trial.mechanism, cited, verifier)
    yield verdict
    if not verdict.passed or trial.mechanism not in ("correct", "merge", "evolve"):
        return

    with work.reading() as memory:
        written = memory.written(change.revision for change in made.changes if change.revision)
        seen = banks.episodes(memory.log, [*trial.shown, *made.evidence]).values()
        surveyed = briefing.survey(memory, made.base, round_)
    if not written:
        return  # It is erased, and settling says so.
    assert terms.model is not None
    solving = solver.SolverConfig.of("ism", None, verifier.domain, terms.tuning)
    solve = partial(solve_again, MeteredModel(work, terms.model, ()), verifier, solving, written[0])
    if trial.mechanism == "evolve":
        yield gates.repair(cited, solve, verifier)
    else:
        keys = {change.key for change in made.changes}
        parents = [schema for schema in surveyed.bank if schema.key in keys]
        unseen = gates.held_out(surveyed.past, seen, parents, terms.tuning.held_out)
        yield gates.regression(unseen, solve, verifier)


def _inherited(
    tx: Transaction, round_: Round, trial: Trial, proposal: Record[ProposalMade]
) -> dict[str, Figures]:
    """The statistics that the new content starts with, from those in force as it is settled."""
    keys = [change.key for change in proposal.event.changes]
    bank = {schema.key: schema for schema in banks.schemas(tx, tx.version())}

    def placed(hook: Hook) -> int:
        return tx.append(hook.event(), cause=proposal.position).position

    match trial.mechanism, [bank[key] for key in keys if key in bank]:
        case "evolve", _:
            stats = Stats(born=round_.number, hook=placed(Hook.warm(trial.shown)))
        case "merge", [kept, absorbed]:
            hooks = banks.hooks(tx.log, [kept, absorbed])
            hook = hooks[absorbed.key].towards(hooks[kept.key], kept.stats.share(absorbed.stats))
            stats = replace(kept.stats.joined(absorbed.stats), hook=placed(hook))
        case "correct", [old]:
            stats = old.stats.corrected()
        case _, [old]:
            stats = old.stats
        case _:
            return {}
    return {keys[0]: stats.figures()}
