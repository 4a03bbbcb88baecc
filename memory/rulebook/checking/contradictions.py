"""Finds evidence that contradicts itself."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from minutebook.events.encoding import Json
from minutebook.memory.gates import Verdict
from minutebook.memory.rulebook.evidence import Evidence, Transition

Situations: TypeAlias = Callable[[Evidence], Iterator[tuple[bytes, Transition]]]
"""Pairs each transition with a digest of what should decide its result."""


def by_observation(evidence: Evidence) -> Iterator[tuple[bytes, Transition]]:
    """Key each transition by its observation and action.

    Different results under one key point to chance, hidden state or a corrupt record.
    """
    return ((_digest([t.before, t.action]), t) for t in _without_ignored(evidence).transitions())


def by_history(evidence: Evidence) -> Iterator[tuple[bytes, Transition]]:
    """Key each transition by its whole episode so far.

    No deterministic executable can reproduce different results under one key.
    """
    for episode in _without_ignored(evidence).episodes:
        history = b""
        for step in episode.transitions:
            history = _digest([history.hex(), step.before, step.action])
            yield history, step


def ambiguous(evidence: Evidence) -> list[list[Transition]]:
    """Groups in which one action, on one observation, had different results."""
    groups: defaultdict[bytes, list[Transition]] = defaultdict(list)
    for situation, transition in by_observation(evidence):
        groups[situation].append(transition)
    return [g for g in groups.values() if len(g) > 1 and len(set(map(_result, g))) > 1]


def contradicted(
    wanted: Collection[bytes], keyed: Iterable[tuple[bytes, Transition]]
) -> set[bytes]:
    """Return the keys in `wanted` that have had more than one result."""
    first: dict[bytes, bytes] = {}
    found = set()
    for situation, transition in keyed:
        if situation in wanted and situation not in found:
            result = _result(transition)
            if first.setdefault(situation, result) != result:
                found.add(situation)
    return found


def verdict(groups: list[list[Transition]]) -> Verdict:
    first = groups[0][0]
    other = next(t for t in groups[0] if _result(t) != _result(first))
    return Verdict(
        "evidence",
        passed=False,
        reason=(
            f"The evidence contradicts itself: at positions {first.position} and {other.position}, "
            "one action on one observation had two results. The world has hidden state or chance, "
            "or has changed (`minutebook epoch`), or a record is corrupt (`minutebook quarantine`)."
        ),
        figures={"contradictions": len(groups), "transitions": sum(map(len, groups))},
    )


def _without_ignored(evidence: Evidence) -> Evidence:
    if not evidence.leniency.ignored:
        return evidence
    strip = evidence.leniency.without_ignored

    def strip_step(step: Transition) -> Transition:
        return replace(step, before=strip(step.before), after=strip(step.after))

    episodes = (
        replace(e, transitions=tuple(map(strip_step, e.transitions))) for e in evidence.episodes
    )
    return replace(evidence, episodes=tuple(episodes))


def _result(transition: Transition) -> bytes:
    return _digest([transition.after, transition.outcome])


def _digest(value: Json) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()


def involving(evidence: Evidence, missed: Collection[int]) -> list[list[Transition]]:
    """Return the contradictions that involve one of some transitions, given by position."""
    wanted = set(missed)
    return [group for group in ambiguous(evidence) if any(t.position in wanted for t in group)]
