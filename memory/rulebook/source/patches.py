"""Patches, which replace a module's top-level definitions by name."""

import ast
from collections.abc import Iterable

from minutebook.memory.rulebook.proposer import ProposerError
from minutebook.memory.rulebook.sandboxed.executable import REQUIRED
from minutebook.memory.rulebook.source.statements import Statement, joined, split


def patched(source: str | None, patch: str, whole: Iterable[str] = REQUIRED) -> str:
    """Apply a patch: each definition replaces the one of its name, and `del name` removes one.

    A patch that defines all of `whole`, and needs nothing from the source, replaces the source.
    """
    old, new = split(source or ""), split(patch)
    defined = {name for one in new for name in one.defines}
    deleted = {name for one in new for name in one.deletes}
    kept = {name for one in old for name in one.defines} - defined
    if unknown := deleted - kept - defined:
        raise ProposerError(f"the patch deletes {min(unknown)!r}, which the code does not define")
    needs_source = deleted or any(one.uses & kept for one in new)
    if not old or (defined.issuperset(whole) and not needs_source):
        return patch

    # The source keeps these whatever the patch says, and a loop that it repeats must not run twice.
    nameless = {ast.dump(one.node) for one in old if not one.defines}
    added = [one for one in new if not one.deletes and ast.dump(one.node) not in nameless]
    merged, place = list(old), None
    for one in reversed(added):
        if namesake := next((other for other in old[::-1] if other.defines & one.defines), None):
            merged.insert(merged.index(namesake) + 1, one)
            place = place if one.is_function else one
        elif isinstance(one.node, ast.Import | ast.ImportFrom):
            merged.insert(_head(merged, one), one)
        else:  # What follows it in the patch may need it as the module loads.
            merged.insert(merged.index(place) if place else len(merged), one)
            place = one
    replaced = [one for one in old if one.defines and one.defines <= defined | deleted]
    merged = [one for one in merged if one not in replaced]
    for one in reversed(added):
        if one.is_plain_function or (isinstance(one.node, ast.Assign) and not one.uses):
            _move_before_users(one, merged)
    split(result := joined(merged))
    return result


def _move_before_users(one: Statement, statements: list[Statement]) -> None:
    """Move a definition above its first user, unless it depends on something in between."""
    above = statements[: statements.index(one)]
    first = next((n for n, other in enumerate(above) if other.uses & one.defines), len(above))
    if not any(other.defines & (one.uses | one.defines) for other in above[first:]):
        statements.insert(first, statements.pop(len(above)))


def _head(statements: list[Statement], new: Statement) -> int:
    """Return where a new import goes: after the docstring, and the imports that may precede it."""
    is_future = isinstance(new.node, ast.ImportFrom) and new.node.module == "__future__"
    heading = ast.Expr if is_future else ast.Expr | ast.Import | ast.ImportFrom
    others = (n for n, one in enumerate(statements) if not isinstance(one.node, heading))
    return next(others, len(statements))
