"""Writes rules as English."""

import json

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.english import listed, sentence, slug
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.code import INFIX, needs_brackets
from minutebook.memory.rulebook.inducer.fields.rules import Rule
from minutebook.memory.rulebook.inducer.fields.terms import ARGS, KEEP, NEW, OLD, OUTCOME, Term

_TRAILING = ("places", "round", "floor", "ceil", "//", "min", "max", "%", "sorted")
"""Their English would run on into whatever follows."""


def name(rule: Rule) -> str:
    first = rule.places[0] if rule.places else None
    subject = ["outcome"] if first == OUTCOME else terms.fixed_path(first) if first else []
    return slug(*["action"] * (not slug(rule.action)[:1].isalpha()), rule.action, *subject)


def text(rule: Rule) -> str:
    opening = f"On {show(rule.action)}"
    if not rule.places:
        return f"{opening}, nothing changes."
    sentences = []
    for index, (guard, effects) in enumerate(rule.branches):
        changes = [
            _effect_words(p, e) for p, e in zip(rule.places, effects, strict=True) if e != KEEP
        ]
        does = "; ".join(changes) if changes else _nothing(rule.places)
        condition = f"if {listed(map(phrase, guard))}: " if guard else ""
        sentences.append(sentence(f"{'otherwise' if index else opening}, {condition}{does}"))
    return " ".join(sentences)


def show(value: Json) -> str:
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _nothing(places: list[Term]) -> str:
    if places == [OUTCOME]:
        return "the episode goes on"
    return f"leave {listed(map(phrase, places))} unchanged"


def _effect_words(place: Term, effect: Term) -> str:
    if place == OUTCOME:
        known = effect[0] == "const"
        ending = terms.literal(effect) if known else None
        words = {
            "won": "the episode is won",
            "lost": "the episode is lost",
            None: "the outcome is unknown",
        }
        return words.get(ending, "the episode goes on")
    own, it = (place, ("count", *place[1:])), phrase(place)
    match effect:
        case ("unknown",):
            return f"what {it} becomes is unknown"
        case ("drop",):
            return f"remove {it}"
        case ("places", ("+" | "-", left, _) as inner, places) if left in own:
            return f"{_effect_words(place, inner)}, rounding to {phrase(places)} places"
        case ("+", left, amount) if left in own:
            return f"add {phrase(amount)} to {phrase(left)}"
        case ("-", left, amount) if left in own:
            return f"subtract {phrase(amount)} from {phrase(left)}"
        case ("append", items, item) if items == place:
            return f"append {phrase(item)} to {it}"
        case ("without" | "purged", items, item) if items == place:
            return f"remove {'every ' * (effect[0] == 'purged')}{phrase(item)} from {it}"
    return f"set {it} to {phrase(effect)}"


def phrase(term: Term) -> str:
    match term:
        case ("const", _):
            return show(terms.literal(term))
        case ("unknown",):
            return "something unknown"
        case ("maybe", test):
            return phrase(test)
        case ("at" | "each" | "find" | "old" | "new" | "args", *_):
            return _place(term)
        case ("record", *fields):
            return (
                f"a record ({', '.join(f'{terms.literal(k)}: {phrase(v)}' for _, k, v in fields)})"
            )
        case ("text", *pieces):
            return " followed by ".join(phrase(p) for p in pieces if p != terms.constant(""))
        case ("table", key, entries):
            cases = ", ".join(f"{show(v)} for {show(k)}" for k, v in terms.literal(entries))
            return f"what {phrase(key)} calls for ({cases})"
        case ("in" | "not in", item, ("const", _) as options):
            choices = listed(map(show, terms.literal(options)), "or")
            return f"{phrase(item)} is {'not ' * (term[0] != 'in')}{choices}"
        case ("==" | "!=", new, old) if (
            old[0] == "at" and NEW in terms.parts(new) and _is_new(new, old)
        ):
            return f"{phrase(old)} {'stays the same' if term[0] == '==' else 'changes'}"
    operator, *operands = term
    shown = (
        f"({phrase(part)})"
        if needs_brackets(operator, index, part) or (operator in INFIX and part[0] in _TRAILING)
        else phrase(part)
        for index, part in enumerate(operands)
    )
    return terms.OPERATORS[operator].english.format(*shown)


def _is_new(new: Term, old: Term) -> bool:
    if new == NEW or new[0] != "at" or old[0] != "at":
        return (new, old) == (NEW, OLD)
    return new[2] == old[2] and _is_new(new[1], old[1])


def _place(term: Term) -> str:
    match term:
        case ("each", items, key):
            return f"each {terms.literal(key)} in {phrase(items)}"
        case ("at", items, ("find", _, key, value)):
            return f"the item in {phrase(items)} whose {terms.literal(key)} is {phrase(value)}"
        case ("at", container, ("const", _) as key):
            return _part(container, terms.literal(key))
        case ("at", container, key):
            return f"{phrase(container)} for {phrase(key)}"
    return {OLD: "the field", NEW: "the new field", ARGS: "the action"}.get(term, "an item")


def _part(container: Term, key: str | int) -> str:
    if isinstance(key, int):
        which = {0: "the first item", -1: "the last item"}.get(key, f"item {key}")
        return f"{which} of {phrase(container)}"
    if container in (OLD, NEW, ARGS):
        return {OLD: "", NEW: "the new ", ARGS: "the action's "}[container] + key
    if container[0] == "at" and container[2][0] == "const" and terms.fixed_path(container):
        return f"{phrase(container)}.{key}"
    return f"the {key} of {phrase(container)}"
