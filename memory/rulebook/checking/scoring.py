"""How well an executable predicts some transitions, in all and field by field."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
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
    sandbox: Sandbox,
    source: str | None,
    batches: Iterable[Evidence],
    version: int,
    *,
    outcomes: bool = True,
) -> Score:
    """With `outcomes` false, only the observations are scored."""
    matches, faults, names = Counter[str](), Counter[tuple[str, str]](), set[str]()
    total, ignored, failure = 0, tuple[str, ...](), None
    for batch in batches:
        result = trial.run_trial(sandbox, source, batch)
        total += len(result.matches)
        ignored, failure = batch.leniency.ignored, failure or result.failure
        names.update(_field_names(batch))
        for miss in result.misses:
            if found := _faults(miss, outcomes=outcomes):
                matches["wrong" if "wrong" in found.values() else "unknown"] += 1
                faults.update(found.items())
    return Score(
        version=version,
        transitions=total,
        exact=total - matches.total(),
        unknown=matches["unknown"],
        wrong=matches["wrong"],
        fields=_by_field(names, faults, total),
        ignored=ignored,
        consider_ignoring=_often_unknown(faults, total),
        failure=failure,
    )


def _field_names(evidence: Evidence) -> Iterator[str]:
    for transition in evidence.transitions():
        for path, _ in observations.leaves(evidence.leniency.without_ignored(transition.after)):
            yield field_name(path)


def _by_field(names: set[str], faults: Counter[tuple[str, str]], total: int) -> list[FieldScore]:
    """Score each field. A miss in a field counts against every field inside it."""
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter, {n: Counter() for n in names})
    for (outer, fault), times in faults.items():
        inside = [name for name in names if not outer or f"{name}.".startswith(f"{outer}.")]
        for name in inside or [outer]:
            tallies[name][fault] += times
    return [
        FieldScore(name, total - tally.total(), tally["unknown"], tally["wrong"])
        for name, tally in sorted(tallies.items())
    ]


def _often_unknown(faults: Counter[tuple[str, str]], total: int) -> list[str]:
    often = {name for (name, fault), n in faults.items() if fault == "unknown" and n >= total / 10}
    return sorted(often - {"", OUTCOME})


def _faults(miss: Miss, *, outcomes: bool) -> _Faults:
    pairs = [
        (field_name(difference.path), difference.old)
        for difference in observations.differences(miss.observation, miss.transition.after)
    ]
    if outcomes and miss.observation != UNKNOWN and miss.outcome != miss.transition.outcome:
        pairs.append((OUTCOME, miss.outcome))
    unknown = {name: "unknown" for name, predicted in pairs if predicted == UNKNOWN}
    return unknown | {name: "wrong" for name, predicted in pairs if predicted != UNKNOWN}
