"""A solver's calculator."""

import sympy
from sympy.parsing import sympy_parser

from .notation import tidy
from .values import read

_MAX_CHARACTERS = 2000
_SYNTAX = (
    *sympy_parser.standard_transformations,
    sympy_parser.convert_xor,
    sympy_parser.implicit_multiplication,
    sympy_parser.rationalize,
)


def compute(expression: str) -> str:
    """The exact value, and its decimal if that says more."""
    if "\\" in expression:
        value = read(tidy(expression))
    else:
        value = sympy_parser.parse_expr(expression.strip(), transformations=_SYNTAX)
    if isinstance(value, sympy.Expr):
        value = value.doit()
        if value.is_number and value.is_finite and not value.is_Integer:
            return _short(f"{sympy.simplify(value)} (about {value.evalf(12)})")
    return _short(str(value))


def _short(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}... (cut short)"
