"""The inducer: a proposer that needs no model. See docs/inducer.md."""

import itertools

from minutebook.memory.items import Item
from minutebook.memory.rulebook.inducer import fields, grid, motion, pieces, screens, table
from minutebook.memory.rulebook.inducer.family import STUCK, Case, Family, Lesson, Theory
from minutebook.memory.rulebook.observations import leaves
from minutebook.memory.rulebook.proposer import RULE, Brief, Reflection

FAMILIES: tuple[Family, ...] = (screens, motion, grid, pieces, fields, table)
"""Most particular first. The last one applies to any evidence, and can write from no rules."""
_LONG_TABLE = 20
"""A table fits any evidence. If nothing else fits this many transitions, the search has failed."""


class Inducer:
    def reflect(self, brief: Brief) -> Reflection:
        case, old = Case(brief), brief.rulebook.rules
        if not case.transitions:
            return Reflection("keep", "There is no evidence yet.", old)
        family, theory = _best_theory(case)
        rules = _items([*theory.lessons, *_stuck(case, family, theory)], old)
        total = len(case.transitions)
        if theory.broken:
            reasoning = "Every explanation found would break a prediction that holds today."
            return Reflection("keep", reasoning, old)
        if self.compile(rules, brief) == brief.rulebook.executable:
            return Reflection("keep", f"No better explanation of {total} transitions.", old)
        reasoning = (
            f"The simplest {family.NAME} rules found explain "
            f"{total - theory.unexplained} of {total} transitions."
        )
        return Reflection("revise", reasoning, rules)

    def compile(self, rules: tuple[Item, ...], brief: Brief) -> str:
        """Write the executable of the first family that has enough of its rules to run."""
        sources = (
            family.write(
                {
                    rule.name: rule.data
                    for rule in sorted(rules, key=lambda rule: rule.name)
                    if isinstance(rule.data, dict) and rule.data.get("family") == family.NAME
                }
            )
            for family in FAMILIES
        )
        return next(source for source in sources if source)


def _best_theory(case: Case) -> tuple[Family, Theory]:
    found: list[tuple[Family, Theory]] = []

    def consult(family: Family) -> None:
        found.extend((family, theory) for theory in family.theories(case))

    if screens.applies(case):
        consult(screens)
    elif motion.applies(case):
        consult(motion)
    else:
        # Rules about pieces are amended for as long as they serve.
        for family in (pieces, grid) if case.data(pieces.NAME, "view") else (grid, pieces):
            if all(_leaves_room(theory, family) for _, theory in found):
                consult(family)
        if all(theory.unexplained for _, theory in found):
            consult(fields if fields.applies(case) and not _is_finite(case) else table)
    return min(found, key=lambda pair: pair[1].rank)


def _stuck(case: Case, family: Family, theory: Theory) -> list[Lesson]:
    """Note a failed search for pieces in the rulebook, which is all that a proposer remembers."""
    is_settled = family in (screens, motion) or not (theory.unexplained or theory.strained)
    is_listed = family is table and len(case.transitions) >= _LONG_TABLE
    if (is_settled and not is_listed) or not pieces.applies(case):
        return []
    count = case.stuck_since or len(case.transitions)
    text = f"A search from nothing found no better explanation of the first {count} transitions."
    return [Lesson(STUCK, text, {"remark": STUCK, "transitions": count})]


def _leaves_room(theory: Theory, rival: Family) -> bool:
    """Might the rival do better? Where the avatar turns, many rules are no sign of pieces."""
    is_doubtful = rival is pieces and theory.strained and not grid.turns(theory)
    return bool(theory.unexplained) or is_doubtful


def _is_finite(case: Case) -> bool:
    """A table can list any evidence, and foresees nothing, so it is only for finite worlds."""
    actions = [*case.actions, *(t.action for t in case.transitions)]
    values = (value for t in case.transitions for _, value in leaves(t.after))
    return case.played and all(type(value) is int for value in itertools.chain(actions, values))


def _items(lessons: list[Lesson], old: tuple[Item, ...]) -> tuple[Item, ...]:
    """Name the lessons. One whose data has not changed stays exactly as it was."""
    items: dict[str, Item] = {}
    new = []
    for lesson in lessons:
        same = [rule for rule in old if lesson.data is not None and rule.data == lesson.data]
        if same:
            items[same[0].name] = same[0]
        else:
            new.append(lesson)
    for lesson in new:
        names = itertools.chain(
            [lesson.name], (f"{lesson.name}-case-{n}" for n in itertools.count(2))
        )
        name = next(name for name in names if name not in items)
        # A remark has no code, but needs data to be told from a rule that a person wrote.
        data = {"remark": lesson.name} if lesson.data is None else lesson.data
        items[name] = Item(RULE, name, lesson.text, data)
    return tuple(items[name] for name in sorted(items))
