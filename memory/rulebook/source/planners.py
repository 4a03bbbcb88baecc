"""Separates an executable's planner from the code that predicts the world."""

import re

from minutebook.memory.rulebook.sandboxed.executable import REQUIRED
from minutebook.memory.rulebook.source.statements import Statement, joined, split

_PLAN = re.compile(r"^(def )?plan\b", re.MULTILINE)
_HOOKS = {*REQUIRED, "sync", "explain", "guesses", "actions", "control_worth", "control_horizon"}


def has_plan(source: str) -> bool:
    # The inducer's code is long, and has none, so it is not parsed.
    return bool(_PLAN.search(source)) and any("plan" in one.defines for one in split(source))


def without_planner(source: str) -> str:
    """Return the code without its planner: `plan`, `search_…` and the functions only they use."""
    statements = split(source)
    planner = [one for one in statements if one.is_plain_function and _is_planner(*one.defines)]
    for_planner = _needed(planner, statements)
    needed = _needed([one for one in statements if one not in for_planner], statements)
    return joined(one for one in statements if one in needed)


def with_plan_of(old: str | None, new: str) -> str:
    """Return new code that has no `plan`, with the old code's `plan` and what only that needs."""
    if not (old and has_plan(old)) or has_plan(new):
        return new
    defined = {name for one in split(new) for name in one.defines}
    spare = [one for one in split(old) if not one.defines & defined]
    kept = [one for one in spare if "plan" in one.defines]
    for user in kept:
        kept += [one for one in spare if one.defines & user.uses and one not in kept]
    return f"{new.rstrip()}\n\n\n{joined(one for one in spare if one in kept)}"


def _is_planner(function: str) -> bool:
    return function == "plan" or function.startswith("search_")


def _needed(roots: list[Statement], statements: list[Statement]) -> list[Statement]:
    """Return some statements, and the helper functions that they use, directly or not."""
    helpers = [one for one in statements if one.is_plain_function and not one.defines & _HOOKS]
    needed = list(roots)
    for user in needed:
        uses = user.uses
        needed += [one for one in helpers if one.defines & uses and one not in needed]
    return needed
