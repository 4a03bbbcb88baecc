"""The mechanisms that need no model: audit, promote and demote, and prune."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from minutebook.events.types.learning import Figures, ReflectionMade
from minutebook.events.types.schemas import Mechanism, MechanismRan
from minutebook.memory.schemas.bank.schema import Schema, Stats
from minutebook.memory.schemas.upkeep import gates
from minutebook.projections import proposals
from minutebook.projections.schemas import banks
from minutebook.projections.store import Transaction
from minutebook.workers.schemas.upkeep import Upkeep


def audit(tx: Transaction, upkeep: Upkeep) -> None:
    past = banks.evidence(tx.log, upkeep.episode)
    accuracy = fmean([episode.outcome == "right" for episode in past] or [0])
    moves = [(s, s.stats.audited(accuracy) if past else s.stats) for s in _counting(tx)]
    figures: Figures = {**Counter(str(stats.health(upkeep.tuning)) for _, stats in moves)}
    _restate(tx, moves, _ran(tx, upkeep, "audit", figures | {"accuracy": round(accuracy, 6)}))


def promote(tx: Transaction, upkeep: Upkeep) -> None:
    moves = [(schema, *schema.stats.promoted(upkeep.tuning)) for schema in _counting(tx)]
    counts = Counter(direction for _, direction, _ in moves)
    ran = _ran(tx, upkeep, "promote", {word: counts[word] for word in ("promoted", "demoted")})
    _restate(tx, [(schema, stats) for schema, _, stats in moves], ran)


def prune(tx: Transaction, upkeep: Upkeep) -> None:
    dropped = banks.survey(tx, upkeep.tuning, upkeep.episode).prunings()
    ran = _ran(tx, upkeep, "prune", {"proposed": len(dropped)})
    for schema, reason in dropped:
        made = ReflectionMade(choice="revise", base=tx.version(), reasoning=f"Prune: {reason}")
        cause = tx.append(made, cause=ran).position
        proposal = proposals.propose(tx, "librarian", [schema.revision.removed()], cause=cause)
        proposals.settle(tx, proposal, [gates.coverage(banks.schemas(tx, tx.version()), schema)])


MAINTENANCE = {"audit": audit, "promote": promote, "prune": prune}


def _counting(tx: Transaction) -> list[Schema]:
    return banks.updatable(tx, banks.schemas(tx, tx.version()))


def _restate(tx: Transaction, moves: Sequence[tuple[Schema, Stats]], cause: int) -> None:
    if changes := [schema.restated(stats) for schema, stats in moves if stats != schema.stats]:
        proposals.update_statistics(tx, changes, cause=cause)


def _ran(tx: Transaction, upkeep: Upkeep, mechanism: Mechanism, figures: Figures) -> int:
    """Record that a mechanism ran. Return that event's position."""
    ran = MechanismRan(mechanism=mechanism, number=upkeep.number, figures=figures)
    return tx.append(ran, cause=upkeep.episode).position
