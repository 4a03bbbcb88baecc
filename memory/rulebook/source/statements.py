"""A module as a list of top-level statements, each with the names that it defines and uses."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from symtable import symtable

from minutebook.memory.rulebook.proposer import ProposerError

_FILE = "executable.py"
_LONGEST_SOURCE = 1 << 20
_CACHE = re.compile(r"(functools\.)?(lru_)?cache(\([\w=, ]*\))?")


@dataclass(frozen=True, eq=False)
class Statement:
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


def split(source: str) -> list[Statement]:
    body, lines, done = _parsed(source).body, re.split("\r\n|\r|\n", source), 0
    shared = {node.lineno for node in body if node.col_offset}  # By statements with `;` between.
    statements = []
    for node in body:
        alone = shared.isdisjoint((node.lineno, node.end_lineno))
        text = "\n".join(lines[done : node.end_lineno]) if alone else ast.unparse(node)
        statements.append(Statement(text.strip("\n"), node))
        done = node.end_lineno or done
    return statements


def joined(statements: Iterable[Statement]) -> str:
    text, after_block = "", False
    for one in statements:
        is_block = isinstance(one.node, ast.FunctionDef | ast.ClassDef)
        text += "\n\n" * bool(text and (is_block or after_block)) + one.text + "\n"
        after_block = is_block
    return text


def _parsed(source: str) -> ast.Module:
    """Refuse what is not Python. Parsing runs none of it."""
    if len(source) > _LONGEST_SOURCE:
        raise ProposerError(f"the code is longer than {_LONGEST_SOURCE} characters")
    try:
        symtable(source, _FILE, "exec")
        return ast.parse(source, _FILE)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProposerError(f"the code is not valid Python: {error}") from error


def _names(nodes: Iterable[ast.AST], context: type[ast.expr_context]) -> set[str]:
    found = (part for node in nodes for part in ast.walk(node))
    return {one.id for one in found if isinstance(one, ast.Name) and isinstance(one.ctx, context)}
