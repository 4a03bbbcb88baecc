"""The inducer: a proposer that needs no model. See docs/inducer.md."""

import itertools

from minutebook.memory import plugins
from minutebook.memory.items import Item
from minutebook.memory.rulebook.inducer import fields, table
from minutebook.memory.rulebook.inducer.family import (
    LAST_SEARCH,
    Family,
    InductionTask,
    RuleItem,
    Theory,
    data_of,
)
from minutebook.memory.rulebook.observations import leaves
from minutebook.memory.rulebook.proposer import RULE, Brief, ProposerError, Reflection

_BUILT_IN: tuple[Family, ...] = (fields, table)
_LONG_TABLE = 20
"""A table fits any evidence. If nothing else fits this many transitions, the search has failed."""


class Inducer:
    def reflect(self, brief: Brief) -> Reflection:
        task, old = InductionTask(brief), brief.rulebook.rules
        if not task.transitions:
            return Reflection("keep", "There is no evidence yet.", old)
        family, theory = _best_theory(task, _plugins(old))
        rules = _named([*theory.items, *_failed_search(task, family, theory)], old)
        total = len(task.transitions)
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
        """Write the executable of the first family that has enough of its rules to run.

        The table family is last, and can write one from no rules at all.
        """
        families = (*_plugins(rules), *_BUILT_IN)
        sources = (family.write(data_of(rules, family.NAME)) for family in families)
        return next(source for source in sources if source)


def _plugins(rules: tuple[Item, ...]) -> list[Family]:
    """The plug-in families, exclusive ones first. Raises if these rules need one that is absent."""
    families: list[Family] = plugins.load_all("families")
    if missing := _families_of(rules) - {family.NAME for family in (*families, *_BUILT_IN)}:
        raise ProposerError(
            f"The rulebook needs the inducer's plug-in {min(missing)!r}. {plugins.INSTALL}"
        )
    return sorted(families, key=lambda family: not family.EXCLUSIVE)


def _families_of(rules: tuple[Item, ...]) -> set[str]:
    data = (rule.data for rule in rules if isinstance(rule.data, dict))
    return {str(one["family"]) for one in data if "family" in one}


def _best_theory(task: InductionTask, families: list[Family]) -> tuple[Family, Theory]:
    """Try the plug-ins until one explains the evidence well, and then the built-in families.

    The family whose rules are in force is tried early, since amending them is quick.
    """
    in_force = _families_of(task.rules)
    found: list[tuple[Family, Theory]] = []
    for family in sorted(families, key=lambda f: (not f.EXCLUSIVE, f.NAME not in in_force)):
        if not any(_is_good(theory) for _, theory in found) and family.applies(task):
            found += [(family, theory) for theory in family.theories(task)]
            if family.EXCLUSIVE and found:
                return min(found, key=lambda pair: pair[1].rank)
    if all(theory.unexplained for _, theory in found):
        fallback: Family = fields if fields.applies(task) and not _is_finite(task) else table
        found += [(fallback, theory) for theory in fallback.theories(task)]
    return min(found, key=lambda pair: pair[1].rank)


def _is_good(theory: Theory) -> bool:
    return not (theory.unexplained or theory.overfitted)


def _failed_search(task: InductionTask, family: Family, theory: Theory) -> list[RuleItem]:
    """Note in the rulebook that the plug-ins' searches failed. A proposer has no other memory."""
    is_listed = family is table and len(task.transitions) >= _LONG_TABLE
    if family.EXCLUSIVE or (_is_good(theory) and not is_listed):
        return []
    if not any(plugin.applies(task) for plugin in _plugins(task.rules)):
        return []
    count = task.last_failed_search or len(task.transitions)
    text = f"A search from nothing found no better explanation of the first {count} transitions."
    return [RuleItem(LAST_SEARCH, text, {"remark": LAST_SEARCH, "transitions": count})]


def _is_finite(task: InductionTask) -> bool:
    """A table can list any evidence, and foresees nothing, so it is only for finite worlds."""
    actions = [*task.actions, *(t.action for t in task.transitions)]
    values = (value for t in task.transitions for _, value in leaves(t.after))
    return task.played and all(type(value) is int for value in itertools.chain(actions, values))


def _named(induced: list[RuleItem], old: tuple[Item, ...]) -> tuple[Item, ...]:
    """Give each rule a unique name. One whose data has not changed stays exactly as it was."""
    items: dict[str, Item] = {}
    new = []
    for item in induced:
        same = [rule for rule in old if item.data is not None and rule.data == item.data]
        if same:
            items[same[0].name] = same[0]
        else:
            new.append(item)
    for item in new:
        names = itertools.chain([item.name], (f"{item.name}-case-{n}" for n in itertools.count(2)))
        name = next(name for name in names if name not in items)
        # A remark has no code, but needs data to be told from a rule that a person wrote.
        data = {"remark": item.name} if item.data is None else item.data
        items[name] = Item(RULE, name, item.text, data)
    return tuple(items[name] for name in sorted(items))
