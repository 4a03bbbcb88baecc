"""The rerun gate: past decisions, run again with and without a change, and scored."""

from collections.abc import Sequence
from dataclasses import dataclass

from minutebook.events.types.handling import GOOD
from minutebook.memory.gates import Verdict

RERUN = "rerun"


@dataclass(frozen=True, slots=True)
class Trial:
    """One decision's scores. None where it could not be rerun, or the scorer could not tell."""

    decision: str
    feedback: int
    """The position of the feedback on it."""
    seen: bool
    """Whether the proposer was shown it."""
    before: float | None
    after: float | None

    @property
    def known(self) -> bool:
        return self.before is not None and self.after is not None

    @property
    def fixed(self) -> bool:
        return _is_bad(self.before) and _is_good(self.after)

    @property
    def broken(self) -> bool:
        return _is_good(self.before) and _is_bad(self.after)


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Verdict | None
    """None if the reruns show nothing either way."""
    doubt: str = ""
    """Why a person must still look."""


def judge(trials: Sequence[Trial]) -> Finding:
    """Pass what fixes more than it breaks. Without a person, only what breaks nothing."""
    fixes, breaks = sum(t.fixed for t in trials), sum(t.broken for t in trials)
    unknown = sum(not t.known for t in trials)
    unseen = sum(t.known and not t.seen for t in trials)
    figures: dict[str, int | float] = {"fixes": fixes, "breaks": breaks, "unknown": unknown}
    figures |= {"reruns": len(trials), "unseen": unseen}
    summary = (
        f"fixes {fixes}, breaks {breaks}, {unknown} unknown, of {len(trials)} past decisions; "
        f"{unseen} that were scored were unseen by the proposer."
    )
    could_have_fixed = any(t.known and _is_bad(t.before) for t in trials)
    if not (breaks or could_have_fixed):
        return Finding(None, f"No rerun could show that it helps: {summary}")
    if broken := [t.decision for t in trials if t.broken]:
        summary += f" It breaks {', '.join(broken)}."
    verdict = Verdict(RERUN, fixes > breaks, summary, figures)
    if breaks:
        return Finding(verdict, "It breaks decisions that went well.")
    if not unseen:
        return Finding(verdict, "It was checked only on decisions that its proposer had seen.")
    return Finding(verdict)


def _is_good(score: float | None) -> bool:
    return score is not None and score >= GOOD


def _is_bad(score: float | None) -> bool:
    return score is not None and score < GOOD
