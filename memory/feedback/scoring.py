"""The default scorer, for a handler with none: compare with the right answer, or ask a model."""

from typing import Literal

from pydantic import BaseModel

from minutebook.events.encoding import Json
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.handlers import Case
from minutebook.memory.decisions.tapes.reruns import effect_of
from minutebook.memory.feedback.excerpts import excerpt
from minutebook.memory.model import Model
from minutebook.memory.prompts import Prompts
from minutebook.memory.replies import ReplyError, json_answer

_PROMPTS = Prompts(__package__)
_MAX_LABEL_WORDS = 3


class _Answer(BaseModel):
    verdict: Literal["good", "bad", "unknown"]


def score(case: Case, record: DecisionRecord, judge: Model | None) -> float | None:
    """Score a rerun whose outcome differs from the record. Return None if that cannot be told."""
    given = case.feedback
    right = case.original if given.expected is None and not given.bad else given.expected
    before = [effect_of(call) for call in record.calls if call.sort == "effect"]
    after = [effect for effect in case.effects if effect["name"] != "remember"]
    # Only a judge can weigh a new sort of effect, or other effects behind the same result.
    acts_anew = not {one["name"] for one in after} <= {one["name"] for one in before}
    if right is not None and _plain(case.result) != _plain(case.original):
        if _plain(case.result) == _plain(right):
            if not acts_anew:
                return 1.0
        elif _is_label(right) and _is_label(case.result) and _same_form(right, case.result):
            return 0.0
    if judge is None:
        return None
    request = _PROMPTS.request(
        "assess",
        input=excerpt(case.input, 6000),
        original=excerpt(case.original),
        original_effects=excerpt(before),
        result=excerpt(case.result),
        effects=excerpt(after),
        simulated=[excerpt([one.name, one.request, one.result]) for one in case.simulated],
        has_effects=bool(before or after),
        bad=given.bad,
        note=excerpt(given.note) if given.note else None,
        expected=None if given.expected is None else excerpt(given.expected),
    )
    try:
        verdict = json_answer(judge.complete(request), _Answer).verdict
    except ReplyError:
        return None
    return {"good": 1.0, "bad": 0.0}.get(verdict)


def _plain(value: Json) -> Json:
    """Leave out the case of letters, spacing and a closing full stop."""
    if isinstance(value, str):
        return " ".join(value.casefold().split()).removesuffix(".")
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _is_label(value: Json) -> bool:
    """Whether a value holds no prose, which could say the same thing in other words."""
    if isinstance(value, dict | list):
        return all(map(_is_label, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return value.isascii() and len(value.split()) <= _MAX_LABEL_WORDS
    return True


def _same_form(one: Json, other: Json) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys()
    return type(one) is type(other) or {type(one), type(other)} == {int, float}
