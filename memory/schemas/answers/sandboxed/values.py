"""Single values: read exactly, and compared with no tolerance."""

import random
import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy
from latex2sympy2_extended import NormalizationConfig, normalize_latex
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy
from math_verify import verify
from sympy.core.evalf import PrecisionExhausted

from .notation import ungroup

Value = Any
"""A SymPy object. SymPy has no type annotations."""

_ROUNDED_DIGITS = 10
"""A decimal with this many significant digits stands for a value that it cannot spell out."""

_MAX_DIGITS = 100_000
_MAX_FACTORIAL = 25_000
_AGREED_DIGITS = 300
_SIGNS = (1, 1, -1, 0, 0, 0)
"""Of the variables, at each point that is tried. With 0, each variable draws its own."""
_NORMALIZATION = NormalizationConfig(malformed_operators=True, boxed="none")
_DEGREES = re.compile(r"(\d+|\(\\frac\{\d+\}\{\d+\}\)) ?\^\\circ")
_DECIMAL = re.compile(r"(\d+)\.(\d*)(?:\\(?:overline|bar|dot) ?\{?(\d+)\}?|\((\d+)\))?")
_MIXED = re.compile(r"(?<![\d}^_.])(\d+) ?(\\frac ?(?:\{(\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d)))")


class EndlessError(ArithmeticError):
    """The value is too large to work out."""


class _Parser(_Latex2Sympy):  # type: ignore[misc]
    def convert_postfix_list(self, factors: list[Value], index: int = 0) -> Value:
        """Multiply. The library takes any two adjacent numbers for a mixed number: 2(3) for 5."""
        if index + 1 < len(factors):
            first = self.convert_postfix(factors[index])
            if isinstance(first, sympy.Integer):
                rest = self.convert_postfix_list(factors, index + 1)
                return first * rest if rest.is_Matrix else sympy.Mul(first, rest, evaluate=False)
        return super().convert_postfix_list(factors, index)

    def convert_atom_expr(self, atom: Value) -> Value:
        """`I` is a variable. The library takes it for `i`, and drops its subscript and power."""
        if (letter := atom.LETTER_NO_E()) and letter.getText() == "I":
            letter.symbol.text = "\N{GREEK CAPITAL LETTER IOTA}"
        return super().convert_atom_expr(atom)


@lru_cache(1024)
def read(text: str) -> Value:
    if re.search(r"\d \d|\.\.\.|\\[lc]?dots", re.sub(r"\\frac ?\d \d|_\d+ ", "", text)):
        raise ValueError(f"{text!r} is not one value")  # The parser would join or drop the parts.
    text = _DECIMAL.sub(_exact, _MIXED.sub(_mixed, ungroup(text)))
    text = _DEGREES.sub(r"(\1\\cdot\\frac{\\pi}{180})", text)
    parser = _Parser(config=ConversionConfig(lowercase_symbols=False))
    return _evaluate(parser.parse(normalize_latex(text, _NORMALIZATION)))


def _evaluate(value: Value) -> Value:
    """Work a value out from its leaves up, refusing any step that would never end."""
    if isinstance(value, sympy.Symbol):
        return {"i": sympy.I, "e": sympy.E}.get(value.name) or sympy.Symbol(value.name)
    if isinstance(value, sympy.MatrixBase):
        return value.applyfunc(_evaluate)
    if not isinstance(value, sympy.Basic) or not value.args:
        return value
    arguments = [_evaluate(argument) for argument in value.args]
    if _is_endless(value.func, arguments):
        raise EndlessError("the value is too large to work out")
    if value.func is sympy.Pow and _is_odd_root(*arguments):
        return sympy.real_root(arguments[0], arguments[1].q) ** arguments[1].p
    return value.func(*arguments).doit(deep=False)


def same(gold: Value, answer: Value) -> bool:
    if gold.has(sympy.nan, sympy.zoo) or answer.has(sympy.nan, sympy.zoo):
        return False
    if gold == answer:
        return True
    if not isinstance(gold, sympy.Expr) or not isinstance(answer, sympy.Expr):
        return False
    difference = gold - answer
    if difference.is_Rational or difference.has(sympy.oo, -sympy.oo, sympy.nan):
        return bool(difference == 0)
    try:
        return all(_vanishes(difference.subs(point)) for point in _points(difference))
    except TypeError:  # It has no numeric value: it holds an unknown function, say.
        return bool(verify(gold, answer, timeout_seconds=None))


def rounds_to(value: Value, decimal: str) -> bool:
    """Whether `decimal` is a calculator's display of a value whose digits never end."""
    found = re.fullmatch(r"-?(\d*)\.(\d+)", decimal)
    if not found or len((found[1] + found[2]).strip("0")) < _ROUNDED_DIGITS:
        return False
    if not (value.is_number and value.is_real):
        return False
    if value.is_Rational and pow(10, value.q.bit_length(), value.q) == 0:
        return False  # Its decimal ends.
    return bool(abs(value - sympy.Rational(decimal)) * 10 ** len(found[2]) < 1)


def _is_endless(function: Value, arguments: list[Value]) -> bool:
    if not all(getattr(each, "is_number", False) and each.is_finite for each in arguments):
        return False
    if function is sympy.Pow and arguments[0] not in (0, 1, -1):
        base, exponent = arguments
        size = max(abs(base.p), base.q) if base.is_Rational else abs(base) + 2
        return bool((abs(exponent) * sympy.log(size, 10)).evalf(5) > _MAX_DIGITS)
    if function in (sympy.factorial, sympy.gamma, sympy.exp):
        return bool(abs(arguments[0]).evalf(5) > _MAX_FACTORIAL)
    return function is sympy.binomial and bool(arguments[1] > _MAX_FACTORIAL)


def _is_odd_root(base: Value, exponent: Value) -> bool:
    """SymPy's cube root of -8 is complex. An answer means the real one."""
    return bool(exponent.is_Rational and exponent.q % 2 and base.is_number and base.is_negative)


def _points(value: Value) -> list[dict[Value, Value]]:
    """Fixed points at which to try the variables, with each sign, so that |x| is not x."""
    variables = sorted(value.free_symbols, key=str)
    draw = random.Random(0)
    return [
        {
            variable: (sign or draw.choice((1, -1)))
            * sympy.Rational(draw.randrange(1, 10 ** (3 + index % 3)), 997)
            for variable in variables
        }
        for index, sign in enumerate(_SIGNS if variables else _SIGNS[:1])
    ]


def _vanishes(number: Value) -> bool:
    """Zero is what SymPy cannot tell from zero after cancelling hundreds of digits."""
    try:
        estimate = number.evalf(15, maxn=_AGREED_DIGITS, strict=True)
    except PrecisionExhausted:  # It may be only a part of the number that cancels.
        return bool(abs(number.evalf(15, maxn=_AGREED_DIGITS)) < sympy.Float("1e-100"))
    if not estimate.is_number or estimate.atoms(sympy.Function):
        raise TypeError("it has no numeric value")
    return bool(estimate.is_zero)


def _mixed(number: re.Match[str]) -> str:
    """A whole number before a proper fraction is added to it."""
    is_proper = int(number[3] or number[4]) < int(number[5] or number[6])
    return f"({number[1]}+{number[2]})" if is_proper else number[0]


def _exact(decimal: re.Match[str]) -> str:
    """A decimal, perhaps repeating, as a fraction."""
    whole, fixed, repeating = decimal[1], decimal[2], decimal[3] or decimal[4]
    value = Fraction(f"{whole}.{fixed}0")
    if repeating:
        value += Fraction(int(repeating), 10 ** len(fixed) * (10 ** len(repeating) - 1))
    return rf"(\frac{{{value.numerator}}}{{{value.denominator}}})"
