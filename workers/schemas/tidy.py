"""The jobs that need no model: audit, promote and demote, and prune."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean

from minutebook.events.types.learning import Figures, ProposalMade, ReflectionMade
from minutebook.events.types.schemas import MechanismRan
from minutebook.memory.schemas.bank.schema import Schema, Stats
from minutebook.memory.schemas.upkeep import gates, rules
from minutebook.projections import proposals
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.schemas import briefing
from minutebook.workers.schemas.rounds import Round, go_on
from minutebook.workers.work import Work


def audit(work: Work) -> None:
    round_ = Round.model_validate(work.job.payload)
    with work.reading() as memory:
        past = banks.evidence(memory.log, round_.episode)
    accuracy = fmean([episode.outcome == "right" for episode in past] or [0])
    with work.finishing() as tx:
        moves = _moves(tx, lambda stats: rules.audited(stats, accuracy) if past else stats)
        health = Counter(stats.health(round_.terms.tuning) for _, stats in moves)
        figures: Figures = {str(word): count for word, count in health.items()}
        _restate(tx, moves, _ran(tx, round_, figures | {"accuracy": round(accuracy, 6)}))
        go_on(work, tx, round_.onward())


def promote(work: Work) -> None:
    round_ = Round.model_validate(work.job.payload)
    with work.finishing() as tx:
        moves = _moves(tx, lambda stats: rules.promoted(stats, round_.terms.tuning))
        counts = Counter(rules.promotion(schema.stats, round_.terms.tuning) for schema, _ in moves)
        figures: Figures = {"promoted": counts["promoted"], "demoted": counts["demoted"]}
        _restate(tx, moves, _ran(tx, round_, figures))
        go_on(work, tx, round_.onward())


def prune(work: Work) -> None:
    round_ = Round.model_validate(work.job.payload)
    with work.reading() as memory:
        base = memory.version()
        doomed = briefing.survey(memory, base, round_).prunings()
    with work.finishing() as tx:
        cause = _ran(tx, round_, {"proposed": len(doomed)})
        for schema, ground in doomed:
            made = ReflectionMade(choice="revise", base=base, reasoning=f"Prune: {ground}")
            event = ProposalMade(
                proposer="librarian", base=base, changes=(schema.revision.removed(),)
            )
            proposal = tx.append(event, cause=tx.append(made, cause=cause).position)
            verdict = gates.coverage(banks.schemas(tx, tx.version()), schema).event()
            proposals.settle(tx, proposal, [tx.append(verdict, cause=proposal.position)])
        go_on(work, tx, round_.onward())


def _moves(tx: Transaction, move: Callable[[Stats], Stats]) -> list[tuple[Schema, Stats]]:
    """Each schema whose statistics may change, with its new ones."""
    bank = banks.counting(tx, banks.schemas(tx, tx.version()))
    return [(schema, move(schema.stats)) for schema in bank]


def _restate(tx: Transaction, moves: Sequence[tuple[Schema, Stats]], cause: int) -> None:
    if changes := [schema.restated(stats) for schema, stats in moves if stats != schema.stats]:
        proposals.restate(tx, changes, cause=cause)


def _ran(tx: Transaction, round_: Round, figures: Figures) -> int:
    """Record that the round's first pending mechanism ran. Return that event's position."""
    ran = MechanismRan(mechanism=round_.pending[0], number=round_.number, figures=figures)
    return tx.append(ran, cause=round_.episode).position
