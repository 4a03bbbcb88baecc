"""Verdicts: what a gate says of a proposal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from minutebook.events.types.learning import CaseResult, Figures, VerdictGiven

RERUN = "rerun"
"""The name of every gate that runs past decisions or tasks again."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """A proposal passes, fails, or needs review."""

    gate: str
    passed: bool
    reason: str
    figures: Mapping[str, int | float] = field(default_factory=dict)
    sources: tuple[int, ...] = ()
    """The events that the reason quotes."""
    review: str = ""
    """Why a person must decide, if the gate neither passes nor fails the proposal."""
    cases: tuple[CaseResult, ...] = ()
    """How each rerun came out, so that judging the proposal again need not repeat it."""
    stats: Mapping[str, Figures] = field(default_factory=dict)
    """By key: what the gate measured of items. They take these statistics on adoption."""
    more_to_learn: bool = False
    """Whether another lesson should follow the adoption, to explain the evidence that is left."""

    @classmethod
    def unchecked(cls, gate: str, why: str) -> Self:
        """The gate could not examine the proposal, so a person must."""
        return cls(gate, passed=False, reason="", review=why)

    @property
    def failed(self) -> bool:
        return not (self.passed or self.review)

    def event(self) -> VerdictGiven:
        return VerdictGiven(
            gate=self.gate,
            passed=self.passed,
            needs_review=bool(self.review),
            figures=dict(self.figures),
            cases=self.cases,
            reason=self.reason,
            sources=self.sources,
        )
