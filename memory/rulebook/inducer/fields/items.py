"""Turns rules into a whole rulebook: with its exceptions, and with what is left unknown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from minutebook.events.encoding import Json
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.evidence import Transition, action_name
from minutebook.memory.rulebook.inducer.english import listed
from minutebook.memory.rulebook.inducer.family import InductionTask, RuleItem, Theory
from minutebook.memory.rulebook.inducer.fields import runtime, terms, wording
from minutebook.memory.rulebook.inducer.fields.rules import NAME, Rule
from minutebook.memory.rulebook.inducer.fields.runtime import UNKNOWN, World
from minutebook.memory.rulebook.inducer.fields.terms import OUTCOME, UNSURE
from minutebook.memory.rulebook.leniency import field_name
from minutebook.memory.rulebook.proposer import Miss

_BITS_PER_CONDITION = 6
_QUOTED = 8


def mistakes(
    task: InductionTask, rules: Sequence[Rule], transitions: Iterable[Transition]
) -> Iterator[Miss]:
    """Where the rules are wrong, or say less than a rulebook in force that is right."""
    world = World()
    for rule in rules:
        world.rule("", rule.action, rule.writes)(rule.apply)
    for t in transitions:
        state = world.step(world.init(t.before), t.action)
        predicted = task.leniency.excuse(state.observation, t.after)
        match = observations.match(predicted, state.outcome, t.after, t.outcome)
        if match == "wrong" or (match == "unknown" and task.baseline(t) == "right"):
            yield Miss(t, predicted, state.outcome)


def theory(task: InductionTask, rules: list[Rule], bits: float) -> Theory:
    missed = list(mistakes(task, rules, task.transitions))
    items = [RuleItem(wording.name(rule), wording.text(rule), rule.data) for rule in rules]
    items = _without_noise(rules, items)
    if missed:
        items.append(_exceptions(task, missed))
    items.append(_unknowns(task, rules))
    return Theory(items, 0, len(missed), bits / _BITS_PER_CONDITION)


def _without_noise(rules: list[Rule], items: list[RuleItem]) -> list[RuleItem]:
    """If every action leaves the same fields unknown, replace those rules by a single one."""
    blank = [r for r in rules if r.places and r.branches == [((), [UNSURE] * len(r.places))]]
    actions = {runtime.key(rule.action) for rule in rules}
    places = {frozenset(rule.places) for rule in blank}
    if len(blank) < len(actions) or len(places) > 1 or OUTCOME in blank[0].places:
        return items
    data = {"family": NAME, "rules": [rule.data for rule in blank]}
    what = listed(sorted(map(wording.phrase, blank[0].places)))
    noise = RuleItem("unpredictable", f"Every action may change {what}, to values unknown.", data)
    return [
        *(item for rule, item in zip(rules, items, strict=True) if rule not in blank),
        noise,
    ]


def _exceptions(task: InductionTask, missed: list[Miss]) -> RuleItem:
    """List the missed steps as unknown, or with their result if the old rules got it right."""
    table: dict[str, Json] = {}
    for miss in missed:
        t = miss.transition
        known = task.baseline(t) == "right"
        paths = {_keys(d.path) for d in observations.differences(miss.observation, t.after)}
        entry = table.setdefault(runtime.fingerprint(t.before, t.action), [[], miss.outcome])
        changes = [[list(p), _at(t.after, p) if known else UNKNOWN] for p in sorted(paths)]
        entry[0] += [change for change in changes if change not in entry[0]]
        if miss.outcome != t.outcome:
            entry[1] = t.outcome if known else UNKNOWN
    positions = [str(miss.transition.position) for miss in missed]
    where = listed(positions[:_QUOTED] + ["others"] * (len(positions) > _QUOTED))
    text = (
        f"The other rules do not explain {len(missed)} of the transitions (log position {where}). "
        "Those very steps are exceptions, from which nothing is concluded about any other."
    )
    return RuleItem("exceptions", text, {"family": NAME, "exceptions": table})


def _keys(path: observations.Path) -> observations.Path:
    """A path, up to the first list on it."""
    return path[: next((i for i, step in enumerate(path) if isinstance(step, int)), len(path))]


def _at(value: Json, path: observations.Path) -> Json:
    return _at(value[path[0]], path[1:]) if path else value


def _unknowns(task: InductionTask, rules: list[Rule]) -> RuleItem:
    unsure = defaultdict(set)
    for rule in rules:
        for place in rule.unsure:
            unsure[field_name(terms.fixed_path(place))].add(runtime.key(rule.action))
    tried = {runtime.key(rule.action) for rule in rules}
    offered = dict.fromkeys(runtime.key(action_name(action)) for action in task.actions)
    sentences = [
        "A field that no rule of an action names stays as it is.",
        'Rules read the values from before the action, unless they say "the new".',
    ]
    if untried := [action for action in offered if action not in tried]:
        sentences.append(f"What {listed(untried, 'or')} does is unknown: it has not been seen.")
    if names := sorted(filter(None, unsure)):
        sentences.append(
            f"No rule was found for all the values of {listed(names)}. If such a field is a "
            "timestamp, an id or a matter of chance, consider ignoring it (--ignore FIELD)."
        )
    if not (ignored := list(task.leniency.ignored)):
        return RuleItem("unknowns", " ".join(sentences))
    sentences.append(f"Operators ignore {listed(ignored)}.")
    text = " ".join(sentences)  # It is in the data too, or a new text would pass for the old.
    return RuleItem("unknowns", text, {"family": NAME, "ignored": ignored, "text": text})
