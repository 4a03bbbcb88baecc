"""The fields family: a state that is a JSON object, and actions that write some of its fields.

For each action it finds what can be read (`sheet`), what is written (`slots`), the terms that give
the values written (`effects`), and the guards that choose among them (`conditions`, `branches`).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Transition, action_name
from minutebook.memory.rulebook.inducer.family import Case, Theory
from minutebook.memory.rulebook.inducer.fields import runtime
from minutebook.memory.rulebook.inducer.fields.code import write
from minutebook.memory.rulebook.inducer.fields.lessons import mistakes, theory
from minutebook.memory.rulebook.inducer.fields.rules import NAME, Rule, grouped
from minutebook.memory.rulebook.inducer.fields.sheet import Sheet
from minutebook.memory.rulebook.inducer.fields.study import Study
from minutebook.memory.rulebook.inducer.fields.terms import Term
from minutebook.memory.rulebook.observations import leaves

__all__ = ["NAME", "applies", "theories", "write"]

EXCLUSIVE = False
MOST_ROWS = 320
"""Of one action, studied at first. Rows that the rules then get wrong are added, twice over."""


def applies(case: Case) -> bool:
    """Whether the states are objects, and none of their fields is always a grid."""
    states = [state for t in case.transitions for state in (t.before, t.after)]
    if not all(isinstance(state, dict) for state in states):
        return False
    return not any(all(_is_grid(state.get(key)) for state in states) for key in states[0])


def theories(case: Case) -> Iterator[Theory]:
    by_action = defaultdict(list)
    for transition in case.transitions:
        by_action[runtime.key(action_name(transition.action))].append(transition)
    words: Counter[Json] = Counter(
        value
        for t in case.transitions
        for state in (t.before, t.after)
        for value in {value for _, value in leaves(state) if isinstance(value, str)}
    )
    with np.errstate(all="ignore"):
        studies: dict[str, Study] = {}
        for key, rows in by_action.items():
            unknown = Counter(place for study in studies.values() for place in study.noise())
            studies[key] = _study(case, rows, words, {p for p, n in unknown.items() if n > 1})
        tests = {key: list(study.tests()) for key, study in studies.items()}
        for key, study in studies.items():
            study.reconsider(test for other in tests if other != key for test in tests[other])
    rules = [rule for key, study in studies.items() for rule in _rules(by_action[key], study)]
    bits = sum(finding.chain.bits for study in studies.values() for finding in study.findings)
    yield theory(case, rules, bits)


def _study(
    case: Case, transitions: Sequence[Transition], words: Counter[Json], noise: set[Term]
) -> Study:
    rows = _spread(transitions, MOST_ROWS)
    study = Study(Sheet(rows, case.leniency, case.member), words, noise)
    for _ in range(2):
        studied = {row.position for row in rows}
        others = [t for t in transitions if t.position not in studied]
        wrong = [miss.transition for miss in mistakes(case, _rules(rows, study), others)]
        if not wrong:
            break
        rows += _spread(wrong, MOST_ROWS // 10)
        study = Study(Sheet(rows, case.leniency, case.member), words, noise)
    return study


def _rules(transitions: Sequence[Transition], study: Study) -> list[Rule]:
    chains = ((finding.slot.place, study.branches(finding)) for finding in study.findings)
    return grouped(action_name(transitions[0].action), chains)


def _spread(transitions: Sequence[Transition], most: int) -> list[Transition]:
    count = min(most, len(transitions))
    return [transitions[index * len(transitions) // count] for index in range(count)]


def _is_grid(value: Json) -> bool:
    rows = value if isinstance(value, list) else []
    return len(rows) > 2 and all(isinstance(row, list) and len(row) > 2 for row in rows)
