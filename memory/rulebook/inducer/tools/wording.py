"""Writes a tool's rules as English."""

import re

from minutebook.memory.rulebook.inducer.english import listed, slug
from minutebook.memory.rulebook.inducer.fields import terms, wording
from minutebook.memory.rulebook.inducer.fields.terms import ARGS, NEW, OLD, UNSURE, Term, literal
from minutebook.memory.rulebook.inducer.tools.runtime import EARLIER, ToolRule
from minutebook.memory.rulebook.inducer.tools.table import key_of

_EFFECTS = {
    "keep": "unchanged",
    "drop": "left out",
    "unknown": "unknown",
    "unsure": "unknown, and then so is the whole result",
}
_READS = "at", "get", "each", "shown"
_OWNERS = {OLD: "", ARGS: "the given ", NEW: "the new "}


def name(rule: ToolRule) -> str:
    tool = slug(*["tool"] * (not slug(rule.tool)[:1].isalpha()), rule.tool)
    if not rule.when:
        return tool
    read = [key_of(part) for part in terms.parts(rule.when[0][0]) if part[0] in _READS]
    words = [*(key for key in read if " " not in key), *re.findall(r" for (\w+)", " ".join(read))]
    about = "again" if EARLIER in read else next(iter(words), "")
    if rule.returns == UNSURE:
        return slug(tool, "unknown", about if rule.order else "")
    return slug(tool, "fails", about)


def text(rule: ToolRule) -> str:
    if not rule.when:
        unless = "Unless another of its rules applies, " * bool(rule.order)
        match rule.returns:
            case ("from", base, ("changed", *fields)) if fields:
                changes = (f"Its {literal(key)} {_becomes(value)}." for _, key, value in fields)
                return f"{unless}{rule.tool} returns {_phrase(base)}, changed. {' '.join(changes)}"
        return f"{unless}{rule.tool} returns {_value(rule.returns)}."
    condition = ", or if ".join(listed(map(_phrase, guard)) for guard in rule.when)
    match rule.returns:
        case ("unknown",):
            return f"Too few calls have been seen to say what {rule.tool} does if {condition}."
        case ("record", *fields) if {literal(key) for _, key, _ in fields} == {"error", "raises"}:
            message, sort = (_value(value) for _, _, value in sorted(fields))
            sort = re.sub(r'^"(.*[:.])?|"$', "", sort)
            return f"{rule.tool} fails if {condition}. It raises {sort}: {message}."
    return f"{rule.tool} fails if {condition}. It returns {_value(rule.returns)}."


def _becomes(term: Term) -> str:
    match term:
        case ("extended", ("listed", *items)):
            return f"gains {listed(map(_value, items))}"
        case ("extended", ("mapped", more, ("keep",)) | more):
            return f"gains {_value(more)}"
        case ("changed", *fields):
            return f"changes ({_fields(fields)})"
        case ("cases", *cases):
            return _cases([(_becomes(value), tests) for _, value, *tests in cases])
    return f"is {_value(term)}"


def _value(term: Term) -> str:
    match term:
        case ("from", base, change):
            return f"{_phrase(base)}, {_value(change)}"
        case ("changed", *fields):
            return f"with these changes: {_fields(fields)}" if fields else "unchanged"
        case ("record", *fields):
            return f"a record ({_fields(fields)})"
        case ("cases", *cases):
            return _cases([(_value(value), tests) for _, value, *tests in cases])
        case ("extended", more):
            return f"what it was, followed by {_value(more)}"
        case ("listed", *items):
            return f"a list of {listed(map(_value, items))}" if items else "an empty list"
        case ("mapped", source, ("changed", *fields)):
            return f"a copy of each item of {_phrase(source)} (in which {_fields(fields)})"
        case ("mapped", source, item):
            return f"one entry for each item of {_phrase(source)} ({_value(item)})"
        case ("template", *pieces):
            shown = (literal(p) if p[0] == "const" else f"<{_phrase(p)}>" for p in pieces)
            return wording.show("".join(shown))
    return _EFFECTS.get(term[0]) or _phrase(term)


def _cases(cases: list[tuple[str, list[Term]]]) -> str:
    guarded = (f"{value} if {listed(map(_phrase, tests))}" for value, tests in cases[:-1])
    return f"{', '.join(guarded)}, and otherwise {cases[-1][0]}"


def _fields(fields: list[Term]) -> str:
    return "; ".join(f"{literal(key)} {_becomes(value)}" for _, key, value in fields)


def _phrase(term: Term) -> str:
    match term:
        case ("others", _, known):
            but = f" other than {listed(literal(known), 'or')}" if literal(known) else ""
            return f"a call{but} has succeeded with the same id since the last lookup"
        case ("in" | "not in", ("const", _) as tool, calls) if calls == terms.at(OLD, EARLIER):
            has = "has already" if term[0] == "in" else "has not"
            return f"{literal(tool)} {has} succeeded with the same id since the last lookup"
        case ("not in", ("get", record, key), ("const", "[null]")):
            return f"{_phrase(record)} has any {literal(key)}"
        case ("==" | "!=", ("at", ("args",), key), ("const", "null")):
            return f"the call gives {'no' if term[0] == '==' else 'some'} {literal(key)} for it"
        case ("==" | "!=", found, ("const", "null")):
            return f"{_phrase(found)} {'is missing' if term[0] == '==' else 'exists'}"
        case ("in" | "not in", ("const", "null"), found):
            return f"{_phrase(found)} is {'never ' * (term[0] != 'in')}missing"
        case ("in" | "not in", item, ("each", items, key)):
            some = "any" if term[0] == "in" else "no"
            return f"{some} {literal(key)} in {_phrase(items)} is {_phrase(item)}"
    return wording.phrase(_spelled(term))


def _spelled(term: Term) -> Term:
    """The term, with what the fields family has no words for replaced by a field of that name."""
    match term:
        case ("const", _):
            return term
        case ("at" | "get" | "shown", owner, ("const", _) as key) if isinstance(literal(key), str):
            if owner in _OWNERS:
                words = _OWNERS[owner] + literal(key)
            elif (whose := _phrase(owner)).count(" ") < 2:
                words = f"{whose}'s {literal(key)}"
            else:
                words = f"the {literal(key)} of {whose}"
        case ("kind", name):
            words = f"the kind of {_phrase(name)}"
        case ("decimals", number):
            words = f"{_phrase(number)}, to two decimals"
        case ("max", number, ("negative", other)) if number == other:
            words = f"the absolute value of ({_phrase(number)})"
        case ("least", items, key, *pick):
            picked = "".join(f" for {_phrase(one)}" for one in pick)
            words = f"the least {literal(key)}{picked} in {_phrase(items)}"
        case _:
            return term[0], *map(_spelled, term[1:])
    return terms.at(OLD, words)
