"""What decides whether an answer is right. The domain chooses."""

from dataclasses import dataclass

from minutebook.events.types.schemas import Outcome
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.schemas.features import Domain

_OUTCOMES: dict[str, Outcome] = {"equal": "right", "unequal": "wrong", "undecided": "undecided"}


@dataclass(frozen=True, slots=True)
class Verifier:
    domain: Domain
    checker: Checker

    def grade(self, gold: str | None, answer: str) -> Outcome:
        if gold is None or not self.domain.is_verifiable:
            return "undecided"
        if self.domain.verifier == "exact":
            return "right" if answer.strip() and answer.split() == gold.split() else "wrong"
        return _OUTCOMES[self.checker.check(gold, answer)]

    def is_sane(self, answer: str) -> bool:
        """Whether it could be an answer at all."""
        if self.domain.verifier == "math":
            return self.checker.is_sane(answer)
        return bool(answer.strip())
