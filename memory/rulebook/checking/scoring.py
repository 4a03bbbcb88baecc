"""How well an executable predicts some transitions, in all and field by field."""

from collections import Counter
from dataclasses import dataclass

from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.checking import trial
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.leniency import field_name
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.sandbox import Sandbox

OUTCOME = "(outcome)"


@dataclass(frozen=True, slots=True)
class FieldScore:
    name: str
    right: int
    unknown: int
    wrong: int


@dataclass(frozen=True, slots=True)
class Score:
    version: int
    transitions: int
    exact: int
    unknown: int
    wrong: int
    fields: list[FieldScore]
    ignored: tuple[str, ...]
    consider_ignoring: list[str]
    """Fields that are unknown in a tenth or more of the transitions otherwise predicted."""
    failure: str | None
    """The first thing that went wrong with the code itself."""


def score(
    sandbox: Sandbox, source: str | None, evidence: Evidence, version: int, *, outcomes: bool = True
) -> Score:
    held = trial.hold(sandbox, source, evidence)
    total, leniency = len(held.matches), evidence.leniency
    names = {
        field_name(path)
        for transition in evidence.transitions()
        for path, _ in observations.leaves(leniency.stripped(transition.after))
    }
    tally: Counter[tuple[str, str]] = Counter()
    matches: Counter[str] = Counter()
    noise: Counter[str] = Counter()
    for miss in held.misses:
        faults = _faults(miss, outcomes=outcomes)
        if faults:
            matches["wrong" if "wrong" in faults.values() else "unknown"] += 1
        noise.update(name for name, fault in faults.items() if fault == "unknown")
        for outer, fault in faults.items():
            inside = [name for name in names if not outer or f"{name}.".startswith(f"{outer}.")]
            tally.update((name, fault) for name in inside or [outer])
    fields = [
        FieldScore(name, total - unknown - wrong, unknown, wrong)
        for name in sorted(names | {name for name, _ in tally})
        for unknown, wrong in [(tally[name, "unknown"], tally[name, "wrong"])]
    ]
    often = sorted(
        n for n, times in noise.items() if n not in ("", OUTCOME) and times >= total / 10
    )
    return Score(
        *(version, total, total - matches.total(), matches["unknown"], matches["wrong"]),
        *(fields, leniency.ignored, often, held.failure),
    )


def _faults(miss: Miss, *, outcomes: bool) -> dict[str, str]:
    pairs = [
        (field_name(difference.path), difference.old)
        for difference in observations.differences(miss.observation, miss.transition.after)
    ]
    if outcomes and miss.observation != UNKNOWN and miss.outcome != miss.transition.outcome:
        pairs.append((OUTCOME, miss.outcome))
    unknown = {name: "unknown" for name, said in pairs if said == UNKNOWN}
    return unknown | {name: "wrong" for name, said in pairs if said != UNKNOWN}
