"""Rulebooks that 0.1.0's inducer wrote, each with the start of an episode that it had learned from.

All but Keys and Twins are of worlds that need a kind of rule or view that the inducer now lacks.
"""

import json
import lzma
from pathlib import Path

import pytest

from minutebook.daemon.plugins import pieces
from minutebook.memory.items import Item
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, Miss, Rulebook
from tests.worlds.agent import LocalAgent, grade, replay

STORED = json.loads(
    lzma.decompress((Path(__file__).parent / "rulebooks-0.1.0.json.xz").read_bytes())
)


def stored(world):
    found = STORED[world]
    rules = tuple(Item("rule", *rule) for rule in found["rules"])
    seen = [found["start"], *(after for _, after, _ in found["steps"])]
    steps = tuple(Transition(n, seen[n], *step) for n, step in enumerate(found["steps"]))
    evidence = Evidence(tuple(found["actions"]), (Episode(0, found["start"], steps),))
    return Rulebook(rules, found["executable"]), evidence


def grades(source, evidence):
    return list(map(grade, replay(source, evidence), evidence.transitions()))


@pytest.mark.parametrize("world", STORED)
def test_it_predicts_compiles_and_is_relearned_in_a_new_epoch(world, monkeypatch):
    monkeypatch.setattr(
        pieces, "PLAYS", 200
    )  # A search for a trait that is gone would use them all.
    rulebook, evidence = stored(world)
    assert "right" in grades(rulebook.executable, evidence)

    misses = tuple(Miss(step, None, "playing") for step in evidence.transitions())
    brief = Brief(rulebook, evidence, misses, inherited=frozenset(r.name for r in rulebook.rules))
    assert len(grades(Inducer().compile(rulebook.rules, brief), evidence)) == len(misses)

    reflection = Inducer().reflect(brief)
    assert reflection.choice == "revise"
    assert "right" in grades(Inducer().compile(reflection.rules, brief), evidence)


@pytest.mark.parametrize("world", ["Keys", "Twins"])
def test_it_goes_on_learning(world):
    rulebook, evidence = stored(world)
    solver = LocalAgent(
        f"gym:tests.worlds:{world}-v0", rulebook, episodes=list(evidence.episodes), clock=10
    )
    assert not all(solver.play(range(900_000, 900_003)))
    assert all(solver.learn(1, 80).play(range(900_000, 900_003)))
