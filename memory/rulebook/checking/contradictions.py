"""Finds evidence that contradicts itself."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from minutebook.events.encoding import Json
from minutebook.memory.gates import Verdict
from minutebook.memory.rulebook.evidence import Evidence, Transition


def ambiguous(evidence: Evidence) -> list[list[Transition]]:
    """Groups in which one action, on one observation, had different results.

    Chance or a corrupt record would explain such a group. So would hidden state.
    """
    return _disagreeing((_text([t.before, t.action]), t) for t in _heeded(evidence).transitions())


def impossible(evidence: Evidence) -> list[list[Transition]]:
    """Groups in which one action, after one whole history, had different results.

    No executable can reproduce such a group.
    """

    def by_history() -> Iterator[tuple[int, Transition]]:
        histories: dict[tuple[int, str], int] = {}
        for episode in _heeded(evidence).episodes:
            history = -1
            for step in episode.transitions:
                link = history, _text([step.before, step.action])
                history = histories.setdefault(link, len(histories))
                yield history, step

    return _disagreeing(by_history())


def positions(groups: list[list[Transition]]) -> set[int]:
    return {transition.position for group in groups for transition in group}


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
        figures={"contradictions": len(groups), "transitions": len(positions(groups))},
    )


def _heeded(evidence: Evidence) -> Evidence:
    """The evidence without its ignored fields."""
    if not evidence.leniency.ignored:
        return evidence
    strip = evidence.leniency.stripped

    def heeded(step: Transition) -> Transition:
        return replace(step, before=strip(step.before), after=strip(step.after))

    episodes = (
        replace(e, transitions=tuple(map(heeded, e.transitions))) for e in evidence.episodes
    )
    return replace(evidence, episodes=tuple(episodes))


def _disagreeing(keyed: Iterable[tuple[Hashable, Transition]]) -> list[list[Transition]]:
    groups: defaultdict[Hashable, list[Transition]] = defaultdict(list)
    for key, transition in keyed:
        groups[key].append(transition)
    return [g for g in groups.values() if len(g) > 1 and len(set(map(_result, g))) > 1]


def _result(transition: Transition) -> str:
    return _text([transition.after, transition.outcome])


def _text(value: Json) -> str:
    return json.dumps(value, sort_keys=True)
