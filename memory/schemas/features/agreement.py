"""The model's reading of a problem, and how it is reconciled with the rules'."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from pydantic import BaseModel

from minutebook.memory.model import Reply
from minutebook.memory.replies import ReplyError, json_answer
from minutebook.memory.schemas.features import Domain, Features

_OPERATOR, _STRUCTURE, _HEURISTICS, _QUANTITIES = 0.5, 0.2, 0.2, 0.1
"""The weight of each feature in the agreement."""


class _Reading(BaseModel):
    operator: str
    structure: str | None = None
    heuristics: list[str] = []
    quantities: list[str] = []


def reconcile(domain: Domain, rules: Features, reply: Reply, threshold: float) -> Features:
    """Pool two readings that agree; where they do not, take the model's.

    The result's confidence is their agreement. With an unusable reply, the rules' reading stands.
    """
    model = _read(domain, rules, reply)
    if model is None:
        return rules
    agreed = _agreement(rules, model)
    if agreed < threshold:
        return replace(model, confidence=agreed)
    return replace(
        model,
        heuristics=tuple(sorted({*rules.heuristics, *model.heuristics})),
        quantities=tuple(sorted({*rules.quantities, *model.quantities})),
        confidence=agreed,
    )


def _agreement(one: Features, other: Features) -> float:
    return round(
        _OPERATOR * (one.operator == other.operator)
        + _STRUCTURE * (one.structure == other.structure)
        + _HEURISTICS * _overlap(one.heuristics, other.heuristics)
        + _QUANTITIES * _overlap(one.quantities, other.quantities),
        6,
    )


def _read(domain: Domain, rules: Features, reply: Reply) -> Features | None:
    try:
        reading = json_answer(reply, _Reading)
    except ReplyError:
        return None
    if not (operators := _known([reading.operator], (each.name for each in domain.operators))):
        return None
    structures = _known([reading.structure or ""], domain.structures)
    return replace(
        rules,
        operator=operators[0],
        structure=structures[0] if structures else rules.structure,
        heuristics=_known(reading.heuristics, domain.heuristics),
        quantities=_known(reading.quantities, domain.quantities),
    )


def _known(words: Iterable[str], vocabulary: Iterable[str]) -> tuple[str, ...]:
    """Return those of the words that are in the vocabulary, in its spelling."""
    said = set(map(_letters, words))
    return tuple(sorted(word for word in vocabulary if _letters(word) in said))


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))


def _overlap(one: Collection[str], other: Collection[str]) -> float:
    either = {*one, *other}
    return len(set(one).intersection(other)) / len(either) if either else 1.0
