"""The rules as items: names, stability, and executables from any mixture of them."""

import ast
import itertools
import json
import random
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.memory.items import Item
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, Rulebook
from tests.worlds.agent import LocalAgent, grade, replay

NO_BRIEF = Brief(Rulebook(), Evidence((), ()), ())


@pytest.fixture(scope="module")
def solver():
    return LocalAgent("gym:tests.worlds:Boots-v0").learn(0, 150)


def evidence_of(solver):
    return Evidence((0, 1, 2), tuple(solver.episodes))


def test_the_rules_alone_reproduce_the_evidence_and_say_which_of_them_decide(solver):
    rules = tuple(
        Item(r.kind, r.name, "", json.loads(json.dumps(r.data))) for r in solver.rulebook.rules
    )
    source, evidence = Inducer().compile(rules, NO_BRIEF), evidence_of(solver)
    predictions = replay(source, evidence)
    assert source == solver.rulebook.executable
    assert set(map(grade, predictions, evidence.transitions())) == {"right"}
    used = {name for prediction in predictions for name in prediction["rules"]}
    assert used == {rule.name for rule in rules if "remark" not in rule.data}


def test_the_executable_imports_only_the_standard_library(solver):
    nodes = ast.walk(ast.parse(solver.rulebook.executable))
    modules = {node.module.split(".")[0] for node in nodes if isinstance(node, ast.ImportFrom)}
    assert modules
    assert modules <= sys.stdlib_module_names


def test_an_unchanged_rule_keeps_its_name_and_text(solver):
    for old, new in itertools.pairwise(solver.books):
        assert all(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", rule.name) for rule in new.rules)
        for before, after in itertools.product(old.rules, new.rules):
            assert before == after or "remark" in before.data or before.data != after.data


def test_guesses_are_listed_until_the_first_win(solver):
    names = [" ".join(rule.name for rule in book.rules) for book in solver.books]
    assert any("guess-reach" in book for book in names)
    assert not any("guess-" in book and "win-" in book for book in names)
    assert "win-" in names[-1]


def test_with_nothing_to_fix_it_keeps_the_rulebook(solver):
    brief = Brief(solver.rulebook, evidence_of(solver), ())
    rules = Inducer().reflect(brief).rules
    settled = Rulebook(rules, Inducer().compile(rules, brief))
    assert Inducer().reflect(Brief(settled, brief.evidence, ())).choice == "keep"


def test_any_mixture_of_old_and_new_rules_runs(solver):
    other = LocalAgent("gym:tests.worlds:Toll-v0").learn(0, 40)
    revisions = [rule for book in solver.books + other.books for rule in book.rules]
    revisions.append(Item("rule", "advice", "Written by a person."))
    evidence, chance = Evidence((), tuple(solver.episodes[-2:])), random.Random(0)
    for size in range(0, 120, 3):
        mixture = {rule.name: rule for rule in chance.sample(revisions, size)}
        predictions = replay(Inducer().compile(tuple(mixture.values()), NO_BRIEF), evidence)
        assert all(set(prediction["rules"]) <= set(mixture) for prediction in predictions)


SMALL = st.integers(0, 2)
GRIDS = st.integers(2, 3).flatmap(
    lambda width: st.lists(st.lists(SMALL, min_size=width, max_size=width), min_size=3, max_size=3)
)
ANYTHING = st.recursive(
    SMALL | st.none() | st.booleans() | st.text("a\n", max_size=7) | GRIDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
BOARDS = st.fixed_dictionaries({"map": GRIDS, "at": st.lists(SMALL, min_size=2, max_size=2)})


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from([GRIDS, BOARDS, ANYTHING]))
def test_nonsense_gets_an_executable_that_runs(data, observations):
    seen = data.draw(st.lists(observations, min_size=2, max_size=8))
    steps = tuple(
        Transition(n, before, data.draw(SMALL), after, "playing")
        for n, (before, after) in enumerate(itertools.pairwise(seen))
    )
    brief = Brief(Rulebook(), Evidence((0, 1, 2), (Episode(0, seen[0], steps),)), ())
    rules = Inducer().reflect(brief).rules
    assert rules
    assert len(replay(Inducer().compile(rules, brief), brief.evidence)) == len(steps)
