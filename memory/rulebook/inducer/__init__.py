"""The inducer: a proposer that needs no model.

It tries families of hypotheses on the evidence, and proposes the rules that break no prediction,
leave the fewest steps unexplained, and are shortest. A rule's text and code are written from the
same data, so they cannot disagree. What no hypothesis explains is marked unknown.

    screens   Frames such as ARC's (an exclusive plug-in)
    motion    Lists of moving boxes, with a reward (an exclusive plug-in)
    grid      One avatar on a grid of tiles (a plug-in)
    fields    A JSON object with no grid
    table     Anything else. It does not carry over to observations not yet seen.

An exclusive family that can read the observations is the only one tried. Otherwise the plug-ins are
tried by name until one explains every step, and failing that, `fields` or `table`. To add a family,
see `family`. `table` is the shortest example.

It does not weigh odds, and seeks a win and not the highest return. It keeps a `plan` that a person
added to the executable, and writes the rest afresh at each lesson. A stored rulebook that it cannot
read still predicts and replays, and is replaced only by rules that do no worse on any step.
"""

import itertools

from minutebook.memory import plugins
from minutebook.memory.items import Item
from minutebook.memory.rulebook.inducer import fields, table, tools
from minutebook.memory.rulebook.inducer.family import (
    Family,
    InductionTask,
    RuleItem,
    Theory,
    data_of,
)
from minutebook.memory.rulebook.observations import leaves
from minutebook.memory.rulebook.proposer import RULE, Brief, ProposerError, Reflection

_BUILT_IN: tuple[Family, ...] = (fields, table)
_RETIRED = frozenset({"pieces"})
"""Families that only stored rules have. Their executables run, but none can be written again."""


class Inducer:
    def reflect(self, brief: Brief) -> Reflection:
        task, old = InductionTask(brief), brief.rulebook.rules
        if not task.transitions:
            return Reflection("keep", "There is no evidence yet.", old)
        if brief.evidence.of_tools:
            return _reflect_on_tools(brief)
        family, theory = _best_theory(task, _plugins(old))
        rules = _named(theory.items, old)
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
        if (named := _families_of(rules)) and named <= _RETIRED:
            raise ProposerError(
                f"The inducer cannot compile {min(named)!r} rules. Use `rollback`, or set a model."
            )
        if brief.evidence.of_tools or tools.NAME in named:
            return tools.write(data_of(rules, tools.NAME))
        families = (*_plugins(rules), *_BUILT_IN)
        sources = (family.write(data_of(rules, family.NAME)) for family in families)
        return next(source for source in sources if source)


def _reflect_on_tools(brief: Brief) -> Reflection:
    items, score = tools.learn(brief)
    if not items or score.merit <= tools.score_in_force(brief).merit:
        reasoning = f"No better explanation of {score.calls} tool calls."
        return Reflection("keep", reasoning, brief.rulebook.rules)
    reasoning = (
        f"Of {score.calls} tool calls, the rules found predict {score.exact} exactly, "
        f"{score.in_part} in part and {score.wrong} wrongly. The rest are unknown."
    )
    return Reflection("revise", reasoning, _named(items, brief.rulebook.rules))


def _plugins(rules: tuple[Item, ...]) -> list[Family]:
    """The plug-in families, exclusive ones first. Raises if these rules need one that is absent."""
    families: list[Family] = plugins.load_all("families")
    installed = {family.NAME for family in (*families, *_BUILT_IN)}
    if missing := _families_of(rules) - installed - _RETIRED - {tools.NAME}:
        raise ProposerError(
            f"The rulebook needs the inducer's plug-in {min(missing)!r}. {plugins.INSTALL}"
        )
    return sorted(families, key=lambda family: not family.EXCLUSIVE)


def _families_of(rules: tuple[Item, ...]) -> set[str]:
    data = (rule.data for rule in rules if isinstance(rule.data, dict))
    return {str(one["family"]) for one in data if "family" in one}


def _best_theory(task: InductionTask, families: list[Family]) -> tuple[Family, Theory]:
    """Try the plug-ins until one explains every step, and failing that a built-in family."""
    found: list[tuple[Family, Theory]] = []
    for family in families:
        if all(theory.unexplained for _, theory in found) and family.applies(task):
            found += [(family, theory) for theory in family.theories(task)]
            if family.EXCLUSIVE and found:
                return min(found, key=lambda pair: pair[1].rank)
    if all(theory.unexplained for _, theory in found):
        fallback: Family = fields if fields.applies(task) and not _is_finite(task) else table
        found += [(fallback, theory) for theory in fallback.theories(task)]
    return min(found, key=lambda pair: pair[1].rank)


def _is_finite(task: InductionTask) -> bool:
    """Whether the agent played it and every value is an integer, so that a table may suffice."""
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
