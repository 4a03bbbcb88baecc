"""The replay gate: the verdict on a contest between a candidate and the executable in force.

Under the `exact` policy, the candidate must reproduce every transition that its proposer could
see. Under `regression`, it must fix something and break nothing. Under both, it may not lose a
transition that arrived later and that the executable in force predicts.
"""

import zlib

from minutebook.events.types.learning import Figures
from minutebook.memory.gates import Verdict
from minutebook.memory.rulebook.checking.contest import Contest, Faults
from minutebook.memory.rulebook.observations import brief, describe_miss
from minutebook.memory.rulebook.proposer import Miss

GATE = "replay"


def size(executable: str) -> int:
    """Return the code's compressed size in bytes, which hardly depends on its layout."""
    return len(zlib.compress(executable.encode(errors="backslashreplace"), 9))


def judge(contest: Contest, *, candidate_size: int, incumbent_size: int) -> Verdict:
    """Judge a learner's candidate. It must break nothing, and either improve or be smaller."""
    verdict = judge_edit(contest, candidate_size)
    gains = contest.fixes or contest.values_gained > 0 or candidate_size < incumbent_size
    if verdict.passed and not gains:
        return Verdict(GATE, False, "It fixes nothing, and is no simpler.", verdict.figures)
    return verdict


def judge_edit(contest: Contest, candidate_size: int) -> Verdict:
    """Judge a person's edit. It must break nothing, but need not improve anything."""
    changes = {"fixes": contest.fixes, "breaks": contest.broken.count, "size": candidate_size}
    figures = _figures(contest) | changes
    if contest.failure:
        return _crashed(contest, figures)
    if contest.unexplained.count:
        return _refused("It does not reproduce", contest.unexplained, figures)
    if contest.broken.count:
        return _refused("It breaks", contest.broken, figures)
    if not contest.fixes and contest.values_gained < 0:
        reason = f"It fixes nothing, and predicts {-contest.values_gained} values fewer."
        return Verdict(GATE, False, reason, figures)
    total, right = figures["transitions"], figures["right"]
    if right == total:
        return Verdict(GATE, True, f"Exact: it reproduces all {total} transitions.", figures)
    reason = (
        f"No regression: it fixes {contest.fixes} and breaks none. Of {total} transitions it "
        f"predicts {right}, leaves {figures['unknown']} unknown and gets {figures['wrong']} wrong."
    )
    return Verdict(GATE, True, reason, figures)


def judge_late(contest: Contest) -> Verdict | None:
    """Recheck a passed candidate against newer evidence. Return a refusal, or None."""
    if contest.failure:
        return _crashed(contest, _figures(contest))
    if (broken := contest.broken_late).count:
        figures = _figures(contest) | {"breaks": broken.count}
        return _refused("Of what arrived after its verdict, it breaks", broken, figures)
    return None


def _figures(contest: Contest) -> Figures:
    counts, total = contest.matches, contest.matches.total()
    return {
        "transitions": total,
        "right": counts["right"],
        "unknown": counts["unknown"],
        "wrong": counts["wrong"],
        "coverage": round(1 - counts["unknown"] / total, 4) if total else 0.0,
    }


def _crashed(contest: Contest, figures: Figures) -> Verdict:
    return Verdict(GATE, False, f"The code failed: {contest.failure}", figures, contest.shown)


def _refused(opening: str, faults: Faults, figures: Figures) -> Verdict:
    cases = " ".join(map(describe_case, faults.examples))
    reason = f"{opening} {faults.count} of {figures['transitions']} transitions. {cases}"
    quoted = tuple(miss.transition.position for miss in faults.examples)
    return Verdict(GATE, False, reason, figures, quoted)


def describe_case(miss: Miss) -> str:
    step = miss.transition
    difference = describe_miss(miss.observation, miss.outcome, step.after, step.outcome)
    return f"At position {step.position}, after action {brief(step.action)}, {difference}."
