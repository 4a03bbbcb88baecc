"""Writes a tool's rules as English."""

from minutebook.memory.rulebook.inducer.english import listed, slug
from minutebook.memory.rulebook.inducer.fields import terms, wording
from minutebook.memory.rulebook.inducer.fields.terms import (
    ARGS,
    KEEP,
    NEW,
    OLD,
    UNSURE,
    Term,
    literal,
)
from minutebook.memory.rulebook.inducer.tools.runtime import EARLIER, ToolRule


def name(rule: ToolRule) -> str:
    tool = slug(*["tool"] * (not slug(rule.tool)[:1].isalpha()), rule.tool)
    if not rule.when:
        return tool
    read = [
        literal(p[2])
        for p in terms.parts(rule.when[0][0])
        if p[0] in ("at", "get") and p[2][0] == "const"
    ]
    about = "again" if EARLIER in read else read[0] if read else ""
    if rule.returns == UNSURE:
        return slug(tool, "unknown", about)
    return slug(tool, "fails", about)


def text(rule: ToolRule) -> str:
    if not rule.when:
        return (
            f"{'Otherwise ' * bool(rule.order)}{rule.tool} returns {_value(rule.returns)}.".replace(
                "Otherwise ", "Where none of its other rules applies, ", 1
            )
        )
    condition = ", or if ".join(listed(map(_phrase, guard)) for guard in rule.when)
    if rule.returns == UNSURE:
        return (
            f"What {rule.tool} does is unknown if {condition}: too few such calls have been seen."
        )
    match rule.returns:
        case ("record", *fields) if (parts := {literal(k): v for _, k, v in fields}).keys() == {
            "error",
            "raises",
        }:
            sort = _value(parts["raises"]).strip('"')
            return f"{rule.tool} fails if {condition}. It raises {sort}: {_value(parts['error'])}."
    return f"{rule.tool} fails if {condition}. It returns {_value(rule.returns)}."


def _value(term: Term, old: str = "as it was") -> str:
    match term:
        case ("keep",):
            return "unchanged"
        case ("drop",):
            return "left out"
        case ("unknown",):
            return "unknown"
        case ("from", base, change):
            return f"{_phrase(base)}, {_value(change)}"
        case ("changed", *fields):
            return f"with these changes: {_fields(fields)}" if fields else "unchanged"
        case ("record", *fields):
            return f"a record ({_fields(fields)})"
        case ("cases", *cases):
            *guarded, last = cases
            parts = [f"{_value(v)} if {listed(map(_phrase, tests))}" for _, v, *tests in guarded]
            return f"{', '.join(parts)}, and otherwise {_value(last[1])}"
        case ("extended", more):
            return f"what it was, followed by {_value(more).removeprefix('a list of ')}"
        case ("listed", *items):
            return f"a list of {listed(map(_value, items))}" if items else "an empty list"
        case ("mapped", source, item):
            each = (
                f"that item, {_value(item)}"
                if item == KEEP or item[0] == "changed"
                else _value(item)
            )
            return f"a list of one entry for each item of {_phrase(source)} [{each}]"
        case ("template", *pieces):
            return wording.show(
                "".join(literal(p) if p[0] == "const" else f"<{_phrase(p)}>" for p in pieces)
            )
    return _phrase(term)


def _fields(fields: list[Term]) -> str:
    return "; ".join(f"{literal(key)} is {_value(value)}" for _, key, value in fields)


def _phrase(term: Term) -> str:
    match term:
        case ("others", _, known):
            but = f" other than {listed(literal(known), 'or')}" if literal(known) else ""
            return f"a call{but} has succeeded with the same id since its record was last shown"
        case ("in" | "not in", ("const", _) as tool, ("at", _, key)) if key == terms.constant(
            EARLIER
        ):
            has = "has already" if term[0] == "in" else "has not yet"
            return (
                f"{literal(tool)} {has} succeeded with the same id, since its record was last shown"
            )
        case ("==" | "!=", found, ("const", "null")):
            return f"{_phrase(found)} is {'not ' * (term[0] == '!=')}missing"
        case ("in" | "not in", ("const", "null"), found):
            return f"{_phrase(found)} is {'missing for some' if term[0] == 'in' else 'there for every'} item"
    return wording.phrase(_spelled(term))


def _spelled(term: Term) -> Term:
    """The term with each field that it reads replaced by one whose name is a phrase."""
    match term:
        case ("const", _):
            return term
        case ("at" | "get", container, ("const", _) as key) if isinstance(literal(key), str):
            owners = {OLD: "", ARGS: "the given ", NEW: "the new "}
            if container in owners:
                return terms.at(OLD, owners[container] + literal(key))
            owner = _phrase(container)
            words = (
                f"{owner}'s {literal(key)}"
                if owner.count(" ") < 2
                else f"the {literal(key)} of {owner}"
            )
            return terms.at(OLD, words)
        case ("kind", name):
            return terms.at(OLD, f"the kind of {_phrase(name)}")
        case ("decimals", number):
            return terms.at(OLD, f"{_phrase(number)}, to two decimals")
    return term[0], *map(_spelled, term[1:])
