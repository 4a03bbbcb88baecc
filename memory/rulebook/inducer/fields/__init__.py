"""The fields family: a state that is a JSON object, and actions that write some of its fields.

For each action it finds what can be read (`features`), what is written (`slots`), the terms for
the values written (`effects`), and the guards that choose among them (`conditions`, `branches`).

It prefers a relation between fields to a constant, so its rules hold for numbers larger than any in
the log. A few rows that no rule explains are listed as exceptions. A field that depends on chance
or on hidden state is unknown. A limit that the log never reaches cannot be learned.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Transition, action_name
from minutebook.memory.rulebook.inducer.family import InductionTask, Theory
from minutebook.memory.rulebook.inducer.fields import runtime
from minutebook.memory.rulebook.inducer.fields.action_search import ActionSearch
from minutebook.memory.rulebook.inducer.fields.code import write
from minutebook.memory.rulebook.inducer.fields.features import Features
from minutebook.memory.rulebook.inducer.fields.items import mistakes, theory
from minutebook.memory.rulebook.inducer.fields.rules import NAME, Rule, grouped
from minutebook.memory.rulebook.inducer.fields.terms import Term
from minutebook.memory.rulebook.observations import leaves

__all__ = ["EXCLUSIVE", "NAME", "applies", "theories", "write"]

EXCLUSIVE = False
MAX_ROWS = 320
"""Of one action, searched at first. Rows that the rules then get wrong are added, twice over."""


def applies(task: InductionTask) -> bool:
    """Whether the states are objects, and none of their fields is always a grid."""
    states = [state for t in task.transitions for state in (t.before, t.after)]
    if not all(isinstance(state, dict) for state in states):
        return False
    return not any(all(_is_grid(state.get(key)) for state in states) for key in states[0])


def theories(task: InductionTask) -> Iterator[Theory]:
    by_action = defaultdict(list)
    for transition in task.transitions:
        by_action[runtime.key(action_name(transition.action))].append(transition)
    words: Counter[Json] = Counter(
        value
        for t in task.transitions
        for state in (t.before, t.after)
        for value in {value for _, value in leaves(state) if isinstance(value, str)}
    )
    with np.errstate(all="ignore"):
        searches: dict[str, ActionSearch] = {}
        for key, rows in by_action.items():
            unknown = Counter(place for search in searches.values() for place in search.noise())
            searches[key] = _search(task, rows, words, {p for p, n in unknown.items() if n > 1})
        tests = {key: list(search.tests()) for key, search in searches.items()}
        for key, search in searches.items():
            search.reconsider(test for other in tests if other != key for test in tests[other])
    rules = [rule for key, search in searches.items() for rule in _rules(by_action[key], search)]
    bits = sum(fit.chain.bits for search in searches.values() for fit in search.slot_fits)
    yield theory(task, rules, bits)


def _search(
    task: InductionTask, transitions: Sequence[Transition], words: Counter[Json], noise: set[Term]
) -> ActionSearch:
    rows = _spread(transitions, MAX_ROWS)
    search = ActionSearch(Features(rows, task.leniency, task.member), words, noise)
    for _ in range(2):
        searched = {row.position for row in rows}
        others = [t for t in transitions if t.position not in searched]
        wrong = [miss.transition for miss in mistakes(task, _rules(rows, search), others)]
        if not wrong:
            break
        rows += _spread(wrong, MAX_ROWS // 10)
        search = ActionSearch(Features(rows, task.leniency, task.member), words, noise)
    return search


def _rules(transitions: Sequence[Transition], search: ActionSearch) -> list[Rule]:
    chains = ((fit.slot.place, search.branches(fit)) for fit in search.slot_fits)
    return grouped(action_name(transitions[0].action), chains)


def _spread(transitions: Sequence[Transition], most: int) -> list[Transition]:
    count = min(most, len(transitions))
    return [transitions[index * len(transitions) // count] for index in range(count)]


def _is_grid(value: Json) -> bool:
    rows = value if isinstance(value, list) else []
    return len(rows) > 2 and all(isinstance(row, list) and len(row) > 2 for row in rows)
