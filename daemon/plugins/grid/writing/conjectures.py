"""What the rivals in a population conjecture about steps that have not been tried.

The first rulebook says that whatever no rule changes stays as it is. Each rival doubts that for
one sort of step, and calls its result unknown. So the two disagree there, and the agent goes to
see. A conjecture covers no step in the evidence, and so passes the replay gate.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.reading.examples import Example, Reading
from minutebook.daemon.plugins.grid.rules import rule_item
from minutebook.daemon.plugins.grid.runtime import conjectures as runtime
from minutebook.daemon.plugins.grid.runtime.conjectures import Conjecture
from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE, LOOK, frozen
from minutebook.daemon.plugins.grid.runtime.scene import TALLY
from minutebook.daemon.plugins.grid.writing.wording import verb_words
from minutebook.memory.rulebook.inducer.bundling import bundle
from minutebook.memory.rulebook.inducer.english import listed
from minutebook.memory.rulebook.inducer.family import RuleItem

_TEXTS = {
    "hidden-use": "{} has done nothing yet, but acts on a rare tile, given the right values",
    "heading": "the avatar's look shows the way that it faces, and decides where {} takes it",
    "wider-use": "{} acts on more of the rare tiles than it has been seen to",
}
"""The rivals take these in turn."""


class _Verbs(NamedTuple):
    """The verbs, by what they have been seen to do."""

    moving: tuple[Any, ...]
    turning: tuple[Any, ...]
    """They have changed the avatar's look, or its heading."""
    working: tuple[Any, ...]
    """They have changed a tile, or ended an episode."""
    idle: tuple[Any, ...]


def rule_items(reading: Reading) -> Iterator[RuleItem]:
    """This member's conjecture, if it is a rival and the evidence leaves room for one."""
    if reading.task.member == 1 or not reading.examples:
        return
    name = list(_TEXTS)[(reading.task.member - 2) % len(_TEXTS)]
    conjecture = _open_conjectures(reading).get(name)
    if conjecture is None or not conjecture.verbs:
        return
    tried = {one for example in reading.examples for one in conjecture.situations(example.scene)}
    conjecture = conjecture._replace(tried=tuple(sorted(tried, key=repr)))
    claim = _TEXTS[name].format(listed(map(verb_words, conjecture.verbs), "or"))
    text = f"A conjecture: {claim}. Wherever that is untried, the result is unknown."
    yield rule_item(f"conjecture-{name}", text, "conjecture", conjecture=conjecture)


def code(rules: Mapping[str, Mapping[str, Any]]) -> str:
    """The part of an executable that adds these rules to its `ending`."""
    if not rules:
        return ""
    conjectures = {name: Conjecture(*data["conjecture"]) for name, data in rules.items()}
    parts = *bundle(runtime), f"ending = conjecturing(ending, {conjectures!r})"
    return "\n\n\n".join(parts)


def _open_conjectures(reading: Reading) -> dict[str, Conjecture]:
    """Nothing is conjectured of tiles until the avatar can be steered to one."""
    controls, verbs = reading.controls, _verbs(reading)
    if not controls.value and len(controls.moves) < len(CLOCKWISE):
        movers = verbs.moving or verbs.idle
        return {"heading": Conjecture(movers, None, (LOOK,))} if verbs.turning else {}
    found = {"wider-use": Conjecture(verbs.working, reading.ground, ())}
    if not any(example.scene.after.outcome == "won" for example in reading.examples):
        values = reading.examples[0].scene.values.keys() - reading.clocks
        names = tuple(sorted(values - {LOOK, TALLY, controls.value}))
        found["hidden-use"] = Conjecture(verbs.idle, reading.ground, names)
    return found


def _verbs(reading: Reading) -> _Verbs:
    controls, examples = reading.controls, reading.examples
    others = [a for a in map(frozen, reading.task.actions) if a not in controls.moves]
    turning = {e.scene.verb for e in examples if _changed_values(e) & {LOOK, controls.value}}
    working = {e.scene.verb for e in examples if _works(e)}
    return _Verbs(
        moving=tuple(dict.fromkeys(verb for verb, _ in controls.moves.values())),
        turning=tuple(verb for verb in others if verb in turning),
        working=tuple(verb for verb in others if verb in working),
        idle=tuple(verb for verb in others if verb not in turning | working),
    )


def _changed_values(example: Example) -> set[str]:
    before, after = example.scene.values, example.scene.after.values
    return {name for name, value in before.items() if after[name] != value}


def _works(example: Example) -> bool:
    return bool(example.changes or example.sweeps) or example.scene.after.outcome != "playing"
