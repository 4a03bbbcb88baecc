"""Finds learners by name: the built-in ones, and those of `minutebook.learners` entry points."""

import logging
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import TypeAdapter

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.types.learning import ProposalMade
from minutebook.projections.folding import fold
from minutebook.workers.learning.protocols import Learner

GROUP = "minutebook.learners"
NOTES, RULES, SKILLS, SCHEMAS, FACTS = "notes", "rules", "skills", "schemas", fold.FACTS

_BUILT_IN = {
    NOTES: "minutebook.workers.notes.learner:NoteLearner",
    RULES: "minutebook.workers.rulebook.learner:RuleLearner",
    SKILLS: "minutebook.workers.skills.learner:SkillLearner",
    SCHEMAS: "minutebook.workers.schemas.learner:SchemaLearner",
    FACTS: "minutebook.workers.facts.learner:FactLearner",
}
_BY_KIND = {
    **dict.fromkeys(("rule", "rival", "executable"), RULES),
    **dict.fromkeys(("skill", "router"), SKILLS),
    "schema": SCHEMAS,
}

_logger = logging.getLogger(__name__)


def load(name: str, settings: Mapping[str, Json] | None = None) -> Learner[Any]:
    """Build a learner from its fields' values."""
    if name not in _entry_points():
        raise MinutebookError(
            f"No learner is named {name!r}. Install its package on every host that runs a worker."
        )
    return _adapter(name).validate_python(settings or {})


def installed(*, strict: bool = False) -> list[Learner[Any]]:
    """Return the learners that other packages add. Unless strict, a broken one is only logged."""
    found = []
    for name in sorted(_entry_points().keys() - _BUILT_IN):
        try:
            found.append(load(name))
        except MinutebookError as error:
            if strict:
                raise
            _logger.warning("%s", error)
    return found


def name_for(proposal: ProposalMade) -> str:
    """Return the name of the learner whose gates a proposal must pass."""
    if proposal.learner:
        return proposal.learner
    by_kind = {learner.kind: learner.name for learner in installed()} | _BY_KIND
    return next((by_kind[c.kind] for c in proposal.changes if c.kind in by_kind), NOTES)


@cache
def _entry_points() -> dict[str, EntryPoint]:
    built_in = {name: EntryPoint(name, value, GROUP) for name, value in _BUILT_IN.items()}
    return {point.name: point for point in entry_points(group=GROUP)} | built_in


@cache
def _adapter(name: str) -> TypeAdapter[Learner[Any]]:
    try:
        learner = _entry_points()[name].load()
    except Exception as error:
        raise MinutebookError(f"The learner {name!r} does not load: {error!r}") from error
    if learner.name != name:
        raise MinutebookError(
            f"The entry point {name!r} leads to a learner named {learner.name!r}."
        )
    return TypeAdapter(learner)
