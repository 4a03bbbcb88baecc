"""The tools family: what an agent's tools return, from the records that a conversation has shown.

For each tool it finds the records that the arguments name (`links`), what can be read from them
(`table`), terms for the result (`values`), and the guards for errors (`answers`). The searches for
formulas and guards are those of the fields family.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from inspect import getclosurevars, getsource

import numpy as np

from minutebook.events.encoding import Json, decode, encode
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.inducer.bundling import bundle, dict_code
from minutebook.memory.rulebook.inducer.family import RuleItem, data_of
from minutebook.memory.rulebook.inducer.fields import runtime as fields_runtime
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.runtime import UNKNOWN
from minutebook.memory.rulebook.inducer.tools import records, runtime, wording
from minutebook.memory.rulebook.inducer.tools.answers import find_rules
from minutebook.memory.rulebook.inducer.tools.links import Call
from minutebook.memory.rulebook.inducer.tools.runtime import ToolRule
from minutebook.memory.rulebook.inducer.tools.vocabulary import Vocabulary
from minutebook.memory.rulebook.proposer import Brief
from minutebook.memory.rulebook.tools import calls as tool_calls
from minutebook.memory.rulebook.tools.scoring import ToolScore, tested

NAME = "tools"

_EXPORTS = """\
tools = Tools(RULES)
init, step, render, outcome = tools.init, tools.step, tools.render, tools.outcome
sync, explain = tools.sync, tools.explain
"""


def learn(brief: Brief) -> tuple[list[RuleItem], ToolScore]:
    """Find each tool's rules. Those in force stay unless better ones are found."""
    by_tool = _calls(brief.evidence)
    vocabulary = Vocabulary(
        v for t in brief.evidence.transitions() for v in (t.action["arguments"], t.after)
    )
    in_force = sorted(
        map(ToolRule.of, data_of(brief.rulebook.rules, NAME).values()), key=lambda rule: rule.order
    )
    items, predictions = [], []
    for tool, calls in sorted(by_tool.items()):
        with np.errstate(all="ignore"):
            tries = find_rules(tool, calls, vocabulary)
            sound = next((r for r in tries if _score(_predictions(r, calls)).holds), [])
        options = [[], [rule for rule in in_force if rule.tool == tool], sound]
        predicted = [(rules, _predictions(rules, calls)) for rules in options]
        rules, made = max(predicted, key=lambda pair: _rank(_score(pair[1])))
        predictions += made
        for rule in rules:
            data = decode(encode({"family": NAME, **rule._asdict()}))
            items.append(RuleItem(wording.name(rule), wording.text(rule), data))
    return items, _score(predictions)


def score_in_force(brief: Brief) -> ToolScore:
    said = {miss.transition.position: miss.observation for miss in brief.misses}
    return _score(
        (said.get(t.position, t.after if brief.rulebook.executable else UNKNOWN), t.after)
        for t in tested(brief.evidence)
    )


def write(rules: Mapping[str, Json]) -> str:
    """Write the executable for any rules' data, by name."""
    ordered = {name: dict(sorted(data.items())) for name, data in rules.items()}
    imports, body = bundle(fields_runtime, terms, records, runtime)
    errors = "\n".join(
        f"{k} = {v!r}" for k, v in sorted(getclosurevars(tool_calls.fails).globals.items())
    )
    parts = [f"{imports}\n\nJson = Any", body, errors, getsource(tool_calls.fails)]
    return "\n\n\n".join([*parts, dict_code("RULES", ordered), _EXPORTS])


def _calls(evidence: Evidence) -> dict[str, list[Call]]:
    by_tool = defaultdict(list)
    for episode in evidence.episodes:
        history = records.History()
        for t in episode.transitions:
            tool, arguments = t.action["name"], t.action["arguments"]
            if t.position not in evidence.outdated:
                by_tool[tool].append(Call(history, arguments, t.after))
            if not tool_calls.fails(t.after):
                history = history.after(tool, arguments, t.after)
    return by_tool


def _predictions(rules: list[ToolRule], calls: Sequence[Call]) -> list[tuple[Json, Json]]:
    return [(runtime.answer(rules, c.history, c.arguments)[0], c.result) for c in calls]


def _rank(score: ToolScore) -> tuple[bool, int]:
    return score.holds, score.merit


def _score(predictions: Iterable[tuple[Json, Json]]) -> ToolScore:
    """Score predictions, each with the real result, as the gate will."""
    marks = Counter(
        "none" if said == UNKNOWN else observations.match(said, "playing", real, "playing")
        for said, real in predictions
    )
    unknown = marks["none"] + marks["unknown"]
    return ToolScore(marks.total(), marks["right"], unknown, marks["wrong"], marks["unknown"])
