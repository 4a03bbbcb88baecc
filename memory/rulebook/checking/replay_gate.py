"""The replay gate: compares a candidate's trial with that of the executable in force.

Under the `exact` policy, the candidate must reproduce every transition that its proposer could
see. Under `regression`, it must fix something and break nothing. Under both, it may not lose a
transition that arrived later and that the executable in force predicts.
"""

import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Literal, TypeAlias

from minutebook.events.types.learning import Figures
from minutebook.memory.gates import Verdict
from minutebook.memory.rulebook.checking import contradictions
from minutebook.memory.rulebook.checking.trial import Trial
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.observations import brief, describe_miss

Policy: TypeAlias = Literal["exact", "regression"]

GATE = "replay"
_MERIT = {"wrong": 0, "unknown": 1, "right": 2}
_QUOTED = 3


def size(executable: str) -> int:
    """Compressed bytes: about how much the code says, however it is laid out."""
    return len(zlib.compress(executable.encode(errors="backslashreplace"), 9))


@dataclass(frozen=True, slots=True)
class Contest:
    evidence: Evidence
    incumbent: Trial
    candidate: Trial
    seen: int
    """The last position that the proposer could see."""

    def fixed(self) -> list[int]:
        was = self.incumbent.matches
        return [p for p, now in self.candidate.matches.items() if _MERIT[now] > _MERIT[was[p]]]

    def gains(self) -> bool:
        """Where some field is always unknown, progress shows only in the other fields."""
        return bool(self.fixed()) or self.candidate.gaps() < self.incumbent.gaps()

    def broken(self) -> list[int]:
        """Retreating to "unknown" breaks a transition too, or saying nothing would always pass."""
        was = self.incumbent.matches
        worse = [
            position
            for position, now in self.candidate.matches.items()
            if _MERIT[now] < _MERIT[was[position]]
            and (position <= self.seen or was[position] == "right")
        ]
        if not worse:
            return []
        # Where one action had several results, the incumbent was right by luck.
        lucky = contradictions.positions(contradictions.ambiguous(self.evidence))
        return [position for position in worse if position not in lucky]

    def unexplained(self) -> list[int]:
        missed = [
            p for p, now in self.candidate.matches.items() if now != "right" and p <= self.seen
        ]
        if not missed:
            return []
        excused = contradictions.positions(contradictions.impossible(self.evidence))
        return [position for position in missed if position not in excused]


def judge(contest: Contest, policy: Policy, *, candidate_size: int, incumbent_size: int) -> Verdict:
    verdict = _judge(contest, policy, candidate_size)
    if verdict.passed and not (candidate_size < incumbent_size or contest.gains()):
        return Verdict(GATE, False, "It fixes nothing, and is no simpler.", verdict.figures)
    return verdict


def judge_edit(contest: Contest, candidate_size: int) -> Verdict:
    """A person may have reasons that the evidence does not show, so an edit need fix nothing."""
    return _judge(contest, "regression", candidate_size)


def _judge(contest: Contest, policy: Policy, candidate_size: int) -> Verdict:
    fixed, broken = contest.fixed(), contest.broken()
    figures = _figures(contest.candidate) | {
        "fixes": len(fixed),
        "breaks": len(broken),
        "size": candidate_size,
    }
    if contest.candidate.failure:
        return _crashed(contest, figures)
    if policy == "exact" and (unexplained := contest.unexplained()):
        return _refused(contest, "It does not reproduce", unexplained, figures)
    if broken:
        return _refused(contest, "It breaks", broken, figures)
    if not fixed and (lost := contest.candidate.gaps() - contest.incumbent.gaps()) > 0:
        return Verdict(GATE, False, f"It fixes nothing, and predicts {lost} values fewer.", figures)
    total, right = figures["transitions"], figures["right"]
    if right == total:
        return Verdict(GATE, True, f"Exact: it reproduces all {total} transitions.", figures)
    reason = (
        f"No regression: it fixes {len(fixed)} and breaks none. Of {total} transitions it predicts "
        f"{right}, leaves {figures['unknown']} unknown and gets {figures['wrong']} wrong."
    )
    return Verdict(GATE, True, reason, figures)


def judge_late(contest: Contest) -> Verdict | None:
    """The verdict against a candidate that evidence has overtaken since it passed, if it has."""
    if contest.candidate.failure:
        return _crashed(contest, _figures(contest.candidate))
    if broken := [position for position in contest.broken() if position > contest.seen]:
        figures = _figures(contest.candidate) | {"breaks": len(broken)}
        return _refused(contest, "Of what arrived after its verdict, it breaks", broken, figures)
    return None


def _figures(trial: Trial) -> Figures:
    counts, total = Counter(trial.matches.values()), len(trial.matches)
    return {
        "transitions": total,
        **{str(match): counts[match] for match in ("right", "unknown", "wrong")},
        "coverage": round(1 - counts["unknown"] / total, 4) if total else 0.0,
    }


def _crashed(contest: Contest, figures: Figures) -> Verdict:
    # An error message can quote any observation that the code was shown.
    shown = tuple(episode.position for episode in contest.evidence.episodes)
    return Verdict(GATE, False, f"The code failed: {contest.candidate.failure}", figures, shown)


def _refused(contest: Contest, charge: str, positions: list[int], figures: Figures) -> Verdict:
    quoted = positions[:_QUOTED]
    cases = (
        f"At position {t.position}, after action {brief(t.action)}, "
        f"{describe_miss(miss.observation, miss.outcome, t.after, t.outcome)}."
        for miss in contest.candidate.misses
        if (t := miss.transition).position in quoted
    )
    reason = f"{charge} {len(positions)} of {figures['transitions']} transitions. {' '.join(cases)}"
    return Verdict(GATE, False, reason, figures, tuple(quoted))
