"""How well an executable predicts some transitions, in all and field by field."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.checking import trial
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.leniency import field_name
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.sandbox import Sandbox

OUTCOME = "(outcome)"

_Faults = dict[str, str]
"""The fields that one prediction missed, each "unknown" or "wrong"."""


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
    """Fields that are unknown in a tenth or more of the transitions."""
    failure: str | None
    """The first thing that went wrong with the code itself."""


def score(
    sandbox: Sandbox, source: str | None, evidence: Evidence, version: int, *, outcomes: bool = True
) -> Score:
    """With `outcomes` false, only the observations are scored."""
    held = trial.hold(sandbox, source, evidence)
    total = len(held.matches)
    missed = [faults for miss in held.misses if (faults := _faults(miss, outcomes=outcomes))]
    wrong = sum("wrong" in faults.values() for faults in missed)
    return Score(
        version=version,
        transitions=total,
        exact=total - len(missed),
        unknown=len(missed) - wrong,
        wrong=wrong,
        fields=_by_field(evidence, missed, total),
        ignored=evidence.leniency.ignored,
        consider_ignoring=_often_unknown(missed, total),
        failure=held.failure,
    )


def _by_field(evidence: Evidence, missed: list[_Faults], total: int) -> list[FieldScore]:
    """A fault in a field is one in every field inside it."""
    names = {
        field_name(path)
        for transition in evidence.transitions()
        for path, _ in observations.leaves(evidence.leniency.stripped(transition.after))
    }
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter, {n: Counter() for n in names})
    for faults in missed:
        for outer, fault in faults.items():
            inside = [name for name in names if not outer or f"{name}.".startswith(f"{outer}.")]
            for name in inside or [outer]:
                tallies[name][fault] += 1
    return [
        FieldScore(name, total - tally.total(), tally["unknown"], tally["wrong"])
        for name, tally in sorted(tallies.items())
    ]


def _often_unknown(missed: list[_Faults], total: int) -> list[str]:
    times = Counter(name for faults in missed for name in faults if faults[name] == "unknown")
    return sorted(name for name in times.keys() - {"", OUTCOME} if times[name] >= total / 10)


def _faults(miss: Miss, *, outcomes: bool) -> _Faults:
    pairs = [
        (field_name(difference.path), difference.old)
        for difference in observations.differences(miss.observation, miss.transition.after)
    ]
    if outcomes and miss.observation != UNKNOWN and miss.outcome != miss.transition.outcome:
        pairs.append((OUTCOME, miss.outcome))
    unknown = {name: "unknown" for name, said in pairs if said == UNKNOWN}
    return unknown | {name: "wrong" for name, said in pairs if said != UNKNOWN}
