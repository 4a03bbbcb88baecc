"""Rewrites the many ways to type an answer as one plain LaTeX, and splits it at its top level."""

import re
import unicodedata
from collections.abc import Iterator

_SIGNS = str.maketrans(
    {
        **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}", "-"),
        **dict.fromkeys("\N{MULTIPLICATION SIGN}·⋅", r"\cdot "),
        **dict.fromkeys("€£¥\N{ZERO WIDTH SPACE}", ""),
        "π": r"\pi ",
        "∞": r"\infty ",
        "÷": "/",
        "°": r"^\circ ",
        "±": r"\pm ",
        "√": r"\sqrt",
        "≤": r"\le ",
        "≥": r"\ge ",
        "≠": r"\ne ",
        "≈": r"\approx ",
        "∈": r"\in ",
        "\N{UNION}": r"\cup ",
        "∅": r"\emptyset ",
        "\N{DOUBLE-STRUCK CAPITAL R}": r"\mathbb{R}",
        "θ": r"\theta ",
        "⟨": "(",
        "⟩": ")",
    }
)
_FUNCTIONS = "pi|sqrt|(?:arc)?(?:sin|cos|tan)|cot|sec(?=\\()|csc|ln|log|exp"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^\\?\$ ?([\d.,]+)$", r"\1 dollars"),
        # Markup and spacing. A pair of backslashes ends a matrix's row, and is kept.
        (r"\\\\(?=[dt]?frac|sqrt|pi\b|text)(?!.*\\end)", r"\\"),
        (r"^(?:\*\*|`+)(.*?)(?:\*\*|`+)\.?$", r"\1"),
        (r"(?<=\d)(?:\{,\}|,\\! ?|\\,|\\ )(?=\d{3}(?!\d))", ""),
        (r"\{,\}", "."),
        (r"(\\\\)|\\[][(),;:> ]|\\q?quad|~", r"\1 "),
        (r"\\?\$|\\!|\\(?:left|right)(?:\.|(?![a-z]))|\\(?:displaystyle|[bB]igg?[lr]?|rm)\b", ""),
        (r"\\(?:text(?:bf|it|rm|normal|sf|tt)?|math(?:rm|bf|it|sf)|mbox) ?\{", r"\\text{"),
        (r"\\text\{ ?([^{}]*,? ?\b(?:and|or)|,|[ei]|[-\d., ]*) ?\}", r" \1 "),
        # Synonyms.
        (r"\\[dtc](frac|binom)", r"\\\1"),
        (r"\\(le|ge|ne)q(?:slant)?", r"\\\1"),
        (r"<=|\\le(?![a-z])", r"\\le "),
        (r">=|\\ge(?![a-z])", r"\\ge "),
        (r"(?<= )!=", r"\\ne "),
        (r"\\lt(?![a-z])", "<"),
        (r"\\gt(?![a-z])", ">"),
        (r"\\langle", "("),
        (r"\\rangle", ")"),
        (r"\\varnothing", r"\\emptyset"),
        (r"\^ ?\{ ?\\circ ?\}|\^ \\circ|\\degree", r"^\\circ"),
        (r"\\?%|(?:\\text\{ ?per ?cent ?\}|\bper ?cent\b)", r"\\%"),
        # Plain text and Python.
        (r"\*\*", "^"),
        (r"(?<=[\d)])\*I\b", "*i"),
        (r"\*", r"\\cdot "),
        (r"(?i)(?<![\\a-z])(?:infinity|inf|oo)\b", r"\\infty"),
        (rf"(?<![\\a-zA-Z])({_FUNCTIONS})(?![a-zA-Z])", r"\\\1"),
        (r"(?<=[])]) ?U ?(?=[\[(])", r"\\cup "),
        (r"(?<![\w.])(\d+(?:\.\d+)?)[eE](-\d+|\+?\d+)$", r"\1\\cdot 10^{\2}"),
        (r"\^(-?\d+(?:\.\d+)?)", r"^{\1}"),
        (r"\\sqrt ?(\d+|[a-zA-Z])", r"\\sqrt{\1}"),
        (r"(?<![\w}.])\.(?=\d)", "0."),
        (r"^(-?\d+) (\d+)/(\d+)\b", r"\1\\frac{\2}{\3}"),
        (r"\s+", " "),
        (r"^ | ?(?<!\.)[.,;]? ?$", ""),
    ]
]
GROUPED = re.compile(r"(?<![\d,.])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
"""A number with commas between its thousands."""
_TOKEN = re.compile(r"\\begin|\\end|\\[{}]|\\[a-zA-Z]+|\\.|.", re.S)
_OPENING = {"(", "[", "{", r"\{", r"\begin"}
_CLOSING = {")", "]", "}", r"\}", r"\end"}


def tidy(text: str) -> str:
    text = re.sub("[⁰¹²³⁴-⁹⁻]+", r"^{\g<0>}", " ".join(text.split()))
    text = re.sub("[¼-¾⅐-⅞]", _fraction, text)
    text = unicodedata.normalize("NFKC", text.translate(_SIGNS)).translate(_SIGNS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _braced_arguments(text)


def split(text: str, separator: str) -> list[str]:
    """Split at each match of the pattern that is outside all brackets."""
    outside = {start for start, depth in _depths(text) if depth == 0}
    parts, start = [], 0
    for found in re.finditer(separator, text):
        if found.start() in outside:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]


def bracketed(text: str) -> tuple[str, str] | None:
    """If one pair of brackets holds the whole text: the pair, such as "[)", and what it holds."""
    found = re.fullmatch(r"(\\\{|[\[({])(.*?)(\\\}|[])}])", text)
    if not found or any(depth <= 0 for start, depth in _depths(text) if start):
        return None
    return found[1][-1] + found[3][-1], found[2].strip()


def ungroup(text: str) -> str:
    """Drop the commas of thousands, except in brackets, where they part coordinates."""
    return text if bracketed(text) else GROUPED.sub(lambda found: found[0].replace(",", ""), text)


def _depths(text: str) -> Iterator[tuple[int, int]]:
    """Each token's start, and how many brackets are open before it."""
    depth = 0
    for token in _TOKEN.finditer(text):
        yield token.start(), depth
        depth += (token[0] in _OPENING) - (token[0] in _CLOSING)


def _fraction(sign: re.Match[str]) -> str:
    top, bottom = unicodedata.normalize("NFKC", sign[0]).split("\N{FRACTION SLASH}")
    return rf"\frac{{{top}}}{{{bottom}}}"


def _braced_arguments(text: str) -> str:
    """Turn `sqrt(x)` and `2^(x)` into `sqrt{x}` and `2^{x}`."""
    while found := re.search(r"(?:\\sqrt|\^) ?(?=\()", text):
        rest = text[found.end() :]
        end = next((at for at, depth in _depths(rest + " ") if at and not depth), None)
        if end is None:
            break
        text = f"{text[: found.end()].rstrip()}{{{rest[1 : end - 1]}}}{rest[end:]}"
    return text
