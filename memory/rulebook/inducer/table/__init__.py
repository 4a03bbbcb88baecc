"""The table family: for each action, what it usually does, and a list of exceptions.

It assumes nothing about the world, and so applies to any. An observation too large to list gets
no exceptions, which leaves only "this action changes nothing" and "unknown".
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.bundling import dict_code
from minutebook.memory.rulebook.inducer.english import listed, show, slug
from minutebook.memory.rulebook.inducer.family import InductionTask, RuleItem, Theory
from minutebook.memory.rulebook.inducer.table import runtime
from minutebook.memory.rulebook.inducer.table.runtime import added, key, numbers

NAME = "table"
EXCLUSIVE = False
MAX_OBSERVATION_LENGTH = 80
"""In characters of JSON."""
MAX_SPELLED_OUT = 40
ENDINGS = {"won": "wins", "lost": "loses"}


def applies(task: InductionTask) -> bool:
    return True


def theories(task: InductionTask) -> Iterator[Theory]:
    small = all(len(key(t.before)) <= MAX_OBSERVATION_LENGTH for t in task.transitions)
    by_action = defaultdict(list)
    for transition in task.transitions:
        by_action[key(transition.action)].append(transition)
    endings = _endings(task) if small else {}
    items = [_ending_item(o, endings) for o in ENDINGS if o in endings.values()]
    wrong: list[Transition] = []
    unknown: list[Transition] = []
    cost = 0
    for transitions in by_action.values():
        if small:
            data = _tabulate(task, transitions, endings)
            unknown += [t for t in transitions if t.position in task.contradicted]
        else:
            moved = [t for t in transitions if t.after != t.before or t.outcome != "playing"]
            idle = not moved or any(task.baseline(t) == "right" for t in transitions)
            data = {"usually": [] if idle else None, "exceptions": [], "varies": []}
            (wrong if idle else unknown).extend(moved if idle else transitions)
        data = {"family": NAME, "action": transitions[0].action, **data}
        items.append(RuleItem(slug("action", data["action"]), _describe(data), data))
        cost += 1 + len(data["exceptions"])
    if small and (bounds := _bounds(task)):
        items.append(bounds)
    items.append(_unknowns(task, set(by_action), won="won" in endings.values()))
    broken = sum(task.baseline(t) != "wrong" for t in wrong)
    broken += sum(task.baseline(t) == "right" for t in unknown)
    # Where episodes seldom start alike, what is only listed will not be met again.
    starts = {key(episode.start) for episode in task.episodes}
    only_listed = cost - len(by_action) if len(starts) > max(2, len(task.episodes) / 2) else 0
    yield Theory(items, broken, len(wrong) + len(unknown) + only_listed, cost)


def write(rules: Mapping[str, Json]) -> str:
    return "\n".join(
        [
            Path(runtime.__file__).read_text(encoding="utf-8"),
            dict_code("RULES", json.loads(show(rules))),
            "TABLE = Table(RULES)",
            "init, sync, step = TABLE.init, TABLE.sync, TABLE.step",
            "render, outcome, explain = TABLE.render, TABLE.outcome, TABLE.explain",
            "search_outline, search_experiments = TABLE.outline, TABLE.experiments\n",
        ]
    )


def _endings(task: InductionTask) -> dict[str, str]:
    """The observations that have always ended the episode, and in the same way."""
    outcomes = defaultdict(set)
    for transition in task.transitions:
        outcomes[key(transition.after)].add(transition.outcome)
    return {
        seen: outcome
        for seen, (outcome, *others) in outcomes.items()
        if not others and outcome != "playing"
    }


def _tabulate(task: InductionTask, transitions: list[Transition], endings: dict[str, str]) -> Json:
    results: dict[str, list[Transition]] = defaultdict(list)
    for transition in transitions:
        results[key(transition.before)].append(transition)
    steady = [first for first, *_ in results.values() if first.position not in task.contradicted]
    differences = Counter(d for t in steady if (d := _difference(t)) is not None)
    usually = next((list(d) for d, n in differences.most_common(1) if n > 1), None)
    exceptions = [
        [t.before, t.after, t.outcome]
        for t in steady
        if usually is None
        or added(t.before, usually) != t.after
        or endings.get(key(t.after), "playing") != t.outcome
    ]
    varies = []
    for alike in results.values():
        if alike[0].position in task.contradicted:
            likeliest, _ = Counter(key([t.after, t.outcome]) for t in alike).most_common(1)[0]
            varies.append([alike[0].before, *json.loads(likeliest)])
    return {"usually": usually, "exceptions": exceptions, "varies": varies}


def _difference(transition: Transition) -> tuple[int, ...] | None:
    """What was added to each number; empty for no change, and None if that does not describe it."""
    if transition.after == transition.before:
        return ()
    before, after = numbers(transition.before), numbers(transition.after)
    return tuple(b - a for a, b in zip(before, after, strict=False)) or None


def _bounds(task: InductionTask) -> RuleItem | None:
    seen = [numbers(o) for t in task.transitions for o in (t.before, t.after)]
    if not seen[0] or any(len(row) != len(seen[0]) for row in seen):
        return None
    bounds = [[min(column), max(column)] for column in zip(*seen, strict=True)]
    spans = listed(f"from {low} to {high}" for low, high in bounds)
    text = f"The numbers in an observation run {spans}. What happens outside that is unknown."
    return RuleItem("range", text, {"family": NAME, "bounds": bounds})


def _ending_item(outcome: str, endings: dict[str, str]) -> RuleItem:
    seen = [json.loads(text) for text, ending in endings.items() if ending == outcome]
    text = f"Reaching observation {_some([show(o) for o in seen], 'or')} {ENDINGS[outcome]}."
    data = {"family": NAME, "outcome": outcome, "observations": seen}
    return RuleItem("win" if outcome == "won" else "lose", text, data)


def _describe(data: Json) -> str:
    subject, usually = f"Action {show(data['action'])}", data["usually"]
    if usually is None:
        text = f"What action {show(data['action'])} does in general is unknown."
    elif usually:
        text = f"{subject} adds {show(usually if usually[1:] else usually[0])} to the observation."
    else:
        text = f"{subject} changes nothing."
    if data["exceptions"]:
        text += f" But it leads {_some([_entry(*entry) for entry in data['exceptions']])}."
    if data["varies"]:
        text += f" Its result varies from {_some([show(entry[0]) for entry in data['varies']])}."
    return text


def _entry(before: Json, after: Json, outcome: str) -> str:
    ending = f" (which {ENDINGS[outcome]})" if outcome in ENDINGS else ""
    return f"from {show(before)} to {'itself' if after == before else show(after)}{ending}"


def _some(phrases: list[str], word: str = "and") -> str:
    more = ["others that this rule's data lists"] if phrases[MAX_SPELLED_OUT:] else []
    return listed(phrases[:MAX_SPELLED_OUT] + more, word)


def _unknowns(task: InductionTask, tried: set[str], *, won: bool) -> RuleItem:
    gaps = ["what the parts of an observation mean"]
    if untried := [show(action) for action in task.actions if key(action) not in tried]:
        gaps.append(f"what action {_some(untried, 'or')} does")
    if not won:
        gaps.append("how to win (the guess is to reach an observation not yet seen)")
    return RuleItem("unknowns", f"Still unknown: {'; '.join(gaps)}.")
