"""Rulebooks that 0.1.0's inducer wrote, each with the start of an episode that it had learned from.

All but Keys are of worlds that need a family, a kind of rule or a view that the inducer now lacks.
"""

import json
import lzma
import random
from pathlib import Path

import pytest

from minutebook.memory.items import Item
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, Miss, ProposerError, Rulebook
from tests.worlds.agent import LocalAgent, grade, load, replay

STORED = json.loads(
    lzma.decompress((Path(__file__).parent / "rulebooks-0.1.0.json.xz").read_bytes())
)
PIECES = ("Twins", "Hound", "Radar")
UNLEARNABLE = (*PIECES, "Flattened")


def stored(world):
    found = STORED[world]
    rules = tuple(Item("rule", *rule) for rule in found["rules"])
    seen = [found["start"], *(after for _, after, _ in found["steps"])]
    steps = tuple(Transition(n, seen[n], *step) for n, step in enumerate(found["steps"]))
    evidence = Evidence(tuple(found["actions"]), (Episode(0, found["start"], steps),))
    return Rulebook(rules, found["executable"]), evidence


def grades(source, evidence):
    return list(map(grade, replay(source, evidence), evidence.transitions()))


@pytest.mark.parametrize("world", [world for world in STORED if world not in PIECES])
def test_it_compiles_without_the_rules_that_the_inducer_lacks(world):
    rulebook, evidence = stored(world)
    source = Inducer().compile(rulebook.rules, Brief(rulebook, evidence, ()))
    used = {name for prediction in replay(source, evidence) for name in prediction["rules"]}
    assert used <= {rule.name for rule in rulebook.rules}


@pytest.mark.parametrize("world", PIECES)
def test_rules_about_pieces_are_not_compiled_into_an_executable_that_knows_nothing(world):
    rulebook, evidence = stored(world)
    with pytest.raises(ProposerError, match=r"cannot compile 'pieces' rules\. Use `rollback`"):
        Inducer().compile(rulebook.rules, Brief(rulebook, evidence, ()))


@pytest.mark.parametrize("world", STORED)
def test_it_predicts_and_is_relearned_in_a_new_epoch(world):
    rulebook, evidence = stored(world)
    assert "right" in grades(rulebook.executable, evidence)

    misses = tuple(Miss(step, None, "playing") for step in evidence.transitions())
    brief = Brief(rulebook, evidence, misses, inherited=frozenset(r.name for r in rulebook.rules))
    reflection = Inducer().reflect(brief)
    assert reflection.choice == "revise"
    relearned = grades(Inducer().compile(reflection.rules, brief), evidence)
    assert ("unknown" if world in UNLEARNABLE else "right") in relearned


def test_its_executable_stays_while_new_rules_would_do_worse():
    rulebook, evidence = stored("Twins")
    module, start = load(rulebook.executable), evidence.episodes[0].start
    state, before, steps = module.init(start), start, []
    for position, action in enumerate(random.Random(0).choices(evidence.actions, k=200)):
        state = module.step(state, action)
        after = module.render(state)
        steps.append(Transition(position, before, action, after, module.outcome(state)))
        state, before = module.sync(state, after), after
    evidence = Evidence(evidence.actions, (Episode(0, start, tuple(steps)),))
    reflection = Inducer().reflect(Brief(rulebook, evidence, ()))
    assert (reflection.choice, reflection.rules) == ("keep", rulebook.rules)


def test_it_goes_on_learning():
    rulebook, evidence = stored("Keys")
    solver = LocalAgent(
        "gym:tests.worlds:Keys-v0", rulebook, episodes=list(evidence.episodes), clock=10
    )
    assert all(solver.learn(1, 80).play(range(900_000, 900_003)))
    assert solver.rulebook.rules != rulebook.rules
