"""Finds what a module's source may import, without running it."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name

_IMPORTERS = ("import_module", "__import__")
_NEVER_ON_IMPORT = ("TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'")


@lru_cache(maxsize=4096)
def imported_names(source: str, module: str, package: str) -> frozenset[str]:
    """Return the absolute names that may be imported. Some may not be modules. "*" is any text."""
    try:
        tree = ast.parse(source.encode(errors="surrogateescape"), module)
    except (SyntaxError, ValueError, RecursionError):
        return frozenset()
    known = {"__name__": module, "__package__": package}
    names = set()
    for name in _names(tree, known):
        with suppress(ImportError):  # A relative import that leaves its package.
            names.add(resolve_name(name, package))
    return frozenset(name for name in names if not name.startswith("*"))


def _names(tree: ast.AST, known: dict[str, str]) -> Iterator[str]:
    nodes = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                base = "." * node.level + (f"{node.module}." if node.module else "")
                yield base.removesuffix(".") if node.module else base
                yield from (base + alias.name for alias in node.names if alias.name != "*")
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called), [name, *rest]) if (
                called in _IMPORTERS
            ):
                pattern = _pattern(name, known)
                anchors = [*rest, *(keyword.value for keyword in node.keywords)]
                if pattern.startswith(".") and anchors:
                    with suppress(ImportError):
                        pattern = resolve_name(pattern, _pattern(anchors[0], known))
                yield pattern
            case ast.If() if ast.unparse(node.test) in _NEVER_ON_IMPORT:
                nodes += node.orelse
                continue
        nodes += ast.iter_child_nodes(node)


def _pattern(node: ast.expr, known: dict[str, str]) -> str:
    """Return a shell pattern that matches the strings that an expression may give."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name) | ast.FormattedValue(ast.Name(name)):
            return known.get(name, "*")
        case ast.JoinedStr(parts):
            return "".join(_pattern(part, known) for part in parts)
        case ast.BinOp(left, ast.Add(), right):
            return _pattern(left, known) + _pattern(right, known)
    return "*"
