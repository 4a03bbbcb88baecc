"""A bank's configuration: one TOML text, kept as an item so that it is versioned."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from minutebook.events.errors import MinutebookError
from minutebook.memory.items import Item
from minutebook.memory.schemas.bank.content import Content
from minutebook.memory.schemas.bank.schema import SCHEMA
from minutebook.memory.schemas.features import MATHEMATICS, Domain
from minutebook.memory.schemas.tuning import Tuning, Weights

DOMAIN = "domain"
"""The item's kind, and its name."""

_SEEDS = files(__package__) / "seeds.toml"

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Configuration:
    domain: Domain = field(default_factory=lambda: MATHEMATICS)
    tuning: Tuning = field(default_factory=Tuning)
    weights: Weights = field(default_factory=Weights)

    def seeds(self) -> list[Item]:
        """Return an initial schema for each operator."""
        written = tomllib.loads(_SEEDS.read_text("utf-8")) if self.domain == MATHEMATICS else {}
        seeds = []
        for operator in self.domain.operators:
            content = Content(operator.description, operator.name, **written.get(operator.name, {}))
            seeds.append(Item(SCHEMA, operator.name, content.text))
        return seeds


@lru_cache(maxsize=32)
def parse(text: str) -> Configuration:
    """Parse `[tuning]`, `[weights]` and a domain. With no domain, it is mathematics."""
    try:
        table = tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise MinutebookError(f"The domain is not valid TOML: {error}. Correct it.") from None
    tuning = validated(Tuning, table.pop("tuning", {}))
    weights = validated(Weights, table.pop("weights", {}))
    domain = validated(Domain, table) if table else MATHEMATICS
    if domain.verifier not in ("math", "exact", "none"):
        raise MinutebookError(f"There is no verifier {domain.verifier!r}. Use math, exact or none.")
    return Configuration(domain, tuning, weights)


def validated(model: type[M], values: Mapping[str, object]) -> M:
    """Validate values, or raise a `MinutebookError` that names the first wrong key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or model.__name__.lower()
        problem = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            problem = "there is no such key"
        raise MinutebookError(
            f"{place!r} is wrong: {problem}. See docs/papers/schemas.md."
        ) from None
