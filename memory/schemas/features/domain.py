"""A domain: the vocabulary in which a bank describes its problems. It is configuration."""

import re
import tomllib
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat


def _valid(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression ({error})") from None
    return pattern


Name = Annotated[str, Field(min_length=1)]
Cue = Annotated[str, Field(min_length=1), AfterValidator(_valid)]
"""A regular expression, searched for in any letter case."""


class Operator(BaseModel, frozen=True, extra="forbid"):
    """A kind of problem. Retrieval looks first among the schemas of the problem's operator."""

    name: Name
    description: Name
    topics: tuple[Name, ...] = ()
    """Sentences like those that its problems hold. They are embedded, as the description is."""
    cues: tuple[Cue, ...] = ()
    """Each one that matches is strong evidence."""
    hints: tuple[Cue, ...] = ()
    """Each one that matches is weak evidence."""
    prior: FiniteFloat = 0.0
    """Evidence that it starts with, if it is commoner than the others. A cue is worth 2."""


def _distinct(operators: tuple[Operator, ...]) -> tuple[Operator, ...]:
    if len({operator.name for operator in operators}) < len(operators):
        raise ValueError("two operators have one name")
    return operators


class Domain(BaseModel, frozen=True, extra="forbid"):
    name: Name
    verifier: Name = "exact"
    """What decides whether an answer is right: `math`, `exact`, or `none` to leave it to people."""
    operators: Annotated[tuple[Operator, ...], Field(min_length=1), AfterValidator(_distinct)]
    """With no evidence for any, a problem gets the first."""
    structures: dict[Name, Cue] = {}
    """The form of the question. A problem gets the one whose cue matches most often."""
    heuristics: dict[Name, Cue] = {}
    """Approaches that the problem invites."""
    quantities: dict[Name, Cue] = {}
    """The kinds of thing that it mentions."""

    @property
    def is_verifiable(self) -> bool:
        return self.verifier != "none"


MATHEMATICS = Domain.model_validate(
    tomllib.loads(files(__package__).joinpath("mathematics.toml").read_text("utf-8"))
)
