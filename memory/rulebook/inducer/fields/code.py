"""Writes rules as Python that a person can edit."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from minutebook.events.encoding import Json, encode
from minutebook.memory.rulebook.inducer.fields import runtime, terms
from minutebook.memory.rulebook.inducer.fields.rules import Rule
from minutebook.memory.rulebook.inducer.fields.terms import DROP, KEEP, OPERATORS, OUTCOME, Term

INFIX = frozenset({"+", "-", "*", "/", "//", "%", "text", "negative", "not", *terms.OPPOSITES})
_EXPORTS = """\
init, step, render, outcome = world.init, world.step, world.render, world.outcome
explain, search_aims = world.explain, world.aims
search_outline, search_experiments = world.outline, world.experiments
"""


def write(data: Mapping[str, Json]) -> str | None:
    rules = [
        (name, Rule.of(rule))
        for name, one in data.items()
        for rule in one.get("rules", [one])  # One item may hold the like rules of several actions.
        if "branches" in rule
    ]
    if not rules:
        return None
    ignored = {tuple(name.split(".")) for one in data.values() for name in one.get("ignored", ())}
    unsure = {tuple(terms.fixed_path(place)) for _, rule in rules for place in rule.unsure}
    noise = sorted((ignored | unsure) - {()})
    winnable = any(rule.wins for _, rule in rules)
    ordered = sorted(rules, key=lambda pair: (encode(pair[1].action), pair[1].order))
    source = Path(runtime.__file__).read_text(encoding="utf-8")
    parts = [
        source.replace("import json\n", "import json\nimport math\n", 1),
        f"world = World(winnable={winnable}, noise={tuple(map(list, noise))!a})\n{_EXPORTS}",
        *("\n".join(_function(name, rule)) + "\n" for name, rule in ordered),
        *(
            f"world.exceptions = json.loads({encode(one['exceptions']).decode()!a})\n"
            for one in data.values()
            if "exceptions" in one
        ),
    ]
    return "\n\n".join(parts)


def _function(name: str, rule: Rule) -> Iterator[str]:
    yield f"@world.rule({name!a}, action={rule.action!a}, writes={rule.writes!a})"
    yield f"def rule_{re.sub('[^a-z0-9]', '_', name)}(old, args, new):"
    for index, (guard, effects) in enumerate(rule.branches):
        body = [_statement(p, e) for p, e in zip(rule.places, effects, strict=True) if e != KEEP]
        if guard:
            yield f"    {'elif' if index else 'if'} {' and '.join(map(_python, guard))}:"
        elif index and body:
            yield "    else:"
        elif index:
            return
        yield from (" " * (8 if guard or index else 4) + line for line in body or ["pass"])


def _statement(place: Term, effect: Term) -> str:
    if place == OUTCOME:
        return f"return {_python(effect)}"
    _, container, key = target = terms.renewed(place)
    if effect == DROP:
        return f"{_python(container)}.pop({_python(key)}, None)"
    return f"{_python(target)} = {_python(effect)}"


def _python(term: Term) -> str:
    match term:
        case ("const", text):
            finite = "NaN" not in text and "Infinity" not in text
            return ascii(terms.literal(term)) if finite else f"json.loads({text!a})"
        case ("unknown",):
            return "UNKNOWN"
        case (root,):
            return str(root)
        case ("record", *fields):
            return f"{{{', '.join(f'{_python(k)}: {_python(v)}' for _, k, v in fields)}}}"
        case ("maybe", test):
            return f"maybe(lambda: {_python(test)})"
        case ("text", before, inner, after):
            pieces = [_python(before), f"str({_python(inner)})", _python(after)]
            return " + ".join(part for part in pieces if part != "''")
        case ("table", key, entries):
            return f"{dict(terms.literal(entries))!a}[{_python(key)}]"
    name, *operands = term
    shown = (
        f"({_python(part)})" if needs_brackets(name, index, part) else _python(part)
        for index, part in enumerate(operands)
    )
    return OPERATORS[name].python.format(*shown)


def needs_brackets(name: str, index: int, part: Term) -> bool:
    if name not in INFIX or part[0] not in INFIX or name in terms.OPPOSITES:
        return False
    return not (name in "+-" and (part[0] == "*" or (index == 0 and part[0] in "+-")))
