"""An executable as a list of top-level definitions, which a patch replaces by name."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from symtable import symtable

from minutebook.memory.rulebook.proposer import ProposerError
from minutebook.memory.rulebook.sandboxed.executable import REQUIRED

_FILE = "executable.py"
_LONGEST_SOURCE = 1 << 20
_CACHE = re.compile(r"(functools\.)?(lru_)?cache(\([\w=, ]*\))?")
_HOOKS = {*REQUIRED, "sync", "explain", "guesses", "actions", "control_worth", "control_horizon"}


@dataclass(frozen=True, eq=False)
class _Statement:
    text: str
    """With the comments above it."""
    node: ast.stmt

    @property
    def defines(self) -> set[str]:
        match self.node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                return {name}
            case ast.Assign(targets=targets):
                return _names(targets, ast.Store)
            case ast.AnnAssign(target=target):
                return _names([target], ast.Store)
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                return {alias.asname or alias.name for alias in aliases}
        return set()

    @property
    def deletes(self) -> set[str]:
        return _names([self.node], ast.Del) if isinstance(self.node, ast.Delete) else set()

    @cached_property
    def uses(self) -> set[str]:
        """The global names that it reads."""
        scopes = [symtable(self.text, _FILE, "exec")]
        for scope in scopes:
            scopes += scope.get_children()
        symbols = (symbol for scope in scopes for symbol in scope.get_symbols())
        return {one.get_name() for one in symbols if one.is_global() and one.is_referenced()}

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, ast.FunctionDef)

    @property
    def is_plain_function(self) -> bool:
        """Whether it is a function that runs nothing as it is defined, and rebinds no global."""
        if not isinstance(node := self.node, ast.FunctionDef):
            return False
        header = (part for one in (node.args, node.returns) if one for part in ast.walk(one))
        return (
            all(_CACHE.fullmatch(ast.unparse(one)) for one in node.decorator_list)
            and not any(isinstance(part, ast.Call | ast.NamedExpr) for part in header)
            and not any(isinstance(part, ast.Global) for part in ast.walk(node))
        )


def _parsed(source: str) -> ast.Module:
    """Refuse what is not Python. Parsing runs none of it."""
    if len(source) > _LONGEST_SOURCE:
        raise ProposerError(f"the code is longer than {_LONGEST_SOURCE} characters")
    try:
        symtable(source, _FILE, "exec")
        return ast.parse(source, _FILE)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProposerError(f"the code is not valid Python: {error}") from error


def patched(source: str | None, patch: str, whole: Iterable[str] = REQUIRED) -> str:
    """Apply a patch: each definition replaces the one of its name, and `del name` removes one.

    A patch that defines all of `whole`, and needs nothing from the source, replaces the source.
    """
    old, new = _statements(source or ""), _statements(patch)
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
    _parsed(result := _joined(merged))
    return result


def has_plan(source: str) -> bool:
    return any("plan" in one.defines for one in _statements(source))


def claims(source: str) -> str:
    """Return the code without its planner: `plan`, `search_…` and the functions only they use."""
    statements = _statements(source)
    planner = [one for one in statements if one.is_plain_function and _plans(*one.defines)]
    for_planner = _needed(planner, statements)
    needed = _needed([one for one in statements if one not in for_planner], statements)
    return _joined(one for one in statements if one in needed)


def _plans(function: str) -> bool:
    return function == "plan" or function.startswith("search_")


def _needed(roots: list[_Statement], statements: list[_Statement]) -> list[_Statement]:
    """Return some statements, and the helper functions that they use, directly or not."""
    helpers = [one for one in statements if one.is_plain_function and not one.defines & _HOOKS]
    needed = list(roots)
    for user in needed:
        uses = user.uses
        needed += [one for one in helpers if one.defines & uses and one not in needed]
    return needed


def _statements(source: str) -> list[_Statement]:
    body, lines, done = _parsed(source).body, re.split("\r\n|\r|\n", source), 0
    shared = {node.lineno for node in body if node.col_offset}  # By statements with `;` between.
    statements = []
    for node in body:
        alone = shared.isdisjoint((node.lineno, node.end_lineno))
        text = "\n".join(lines[done : node.end_lineno]) if alone else ast.unparse(node)
        statements.append(_Statement(text.strip("\n"), node))
        done = node.end_lineno or done
    return statements


def _move_before_users(one: _Statement, statements: list[_Statement]) -> None:
    """Its users may run as the module loads. It stays below what it needs or overrides."""
    above = statements[: statements.index(one)]
    first = next((n for n, other in enumerate(above) if other.uses & one.defines), len(above))
    if not any(other.defines & (one.uses | one.defines) for other in above[first:]):
        statements.insert(first, statements.pop(len(above)))


def _head(statements: list[_Statement], new: _Statement) -> int:
    """Return where a new import goes: after the docstring, and the imports that may precede it."""
    is_future = isinstance(new.node, ast.ImportFrom) and new.node.module == "__future__"
    heading = ast.Expr if is_future else ast.Expr | ast.Import | ast.ImportFrom
    others = (n for n, one in enumerate(statements) if not isinstance(one.node, heading))
    return next(others, len(statements))


def _joined(statements: Iterable[_Statement]) -> str:
    text, after_block = "", False
    for one in statements:
        is_block = isinstance(one.node, ast.FunctionDef | ast.ClassDef)
        text += "\n\n" * bool(text and (is_block or after_block)) + one.text + "\n"
        after_block = is_block
    return text


def _names(nodes: Iterable[ast.AST], context: type[ast.expr_context]) -> set[str]:
    found = (part for node in nodes for part in ast.walk(node))
    return {one.id for one in found if isinstance(one, ast.Name) and isinstance(one.ctx, context)}
