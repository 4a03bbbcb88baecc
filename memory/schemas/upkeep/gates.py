"""The gates on every update. They trust no outcome on record, and "cannot tell" never passes."""

from collections.abc import Sequence

from minutebook.events.types.schemas import Mechanism, Outcome
from minutebook.memory.gates import Verdict
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.verifiers import Verifier

SYMBOLIC, REGRESSION, REPAIR, COVERAGE = "symbolic", "regression", "repair", "coverage"

RESTS_ON: dict[Mechanism, Outcome] = {
    "reinforce": "right",
    "merge": "right",
    "exemplify": "right",
    "correct": "wrong",
    "antipattern": "wrong",
    "evolve": "wrong",
    "reflexion": "wrong",
}
"""How the episodes that an update cites must have come out."""


def symbolic(mechanism: Mechanism, cited: Sequence[Episode], verifier: Verifier) -> Verdict:
    """Every answer that the update cites is verified again."""
    wanted = RESTS_ON[mechanism]
    found = [(episode, verifier.grade(episode.gold, episode.answer)) for episode in cited]
    faults = [
        f"the answer of episode {episode.number} "
        + ("cannot be verified" if outcome == "undecided" else f"is {outcome}")
        for episode, outcome in found
        if outcome != wanted
    ]
    figures: dict[str, int | float] = {"cited": len(cited), "verified": len(cited) - len(faults)}
    if not cited:
        return Verdict(SYMBOLIC, False, "It cites no episode.", figures)
    if faults:
        reason = f"It must rest on {wanted} answers, but {'; '.join(faults)}."
        return Verdict(SYMBOLIC, False, reason, figures)
    named = ", ".join(f"episode {episode.number}" for episode in cited)
    return Verdict(SYMBOLIC, True, f"Verified {wanted}: {named}.", figures)


def coverage(bank: Sequence[Schema], dropped: Schema) -> Verdict:
    """Each operator keeps a schema."""
    operator = dropped.content.operator
    left = sum(other.key != dropped.key and other.content.operator == operator for other in bank)
    reason = f"Its operator keeps {left} more." if left else "It is its operator's last schema."
    return Verdict(COVERAGE, bool(left), reason, {"left": left})
