"""The bank's rules that need no database: content, schedules, statistics, hooks and gates."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minutebook.memory.items import Item, Revision
from minutebook.memory.model import Reply
from minutebook.memory.schemas.bank.configuration import Configuration
from minutebook.memory.schemas.bank.content import MAX_ADVICE, Content
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.schema import Schema, Stats
from minutebook.memory.schemas.episodes import Episode
from minutebook.memory.schemas.features import MATHEMATICS, Features
from minutebook.memory.schemas.features.agreement import reconcile
from minutebook.memory.schemas.tuning import Tuning
from minutebook.memory.schemas.upkeep import gates
from minutebook.memory.schemas.upkeep.survey import Survey
from minutebook.memory.schemas.verifiers import Verifier

PAPER = Tuning()
FEATURES = Features("Algebra", "general", (), (), 0.9)

LINES = st.text(min_size=1).map(lambda text: " ".join(text.split())).filter(bool)
LISTS = st.lists(LINES, max_size=3).map(tuple)


def schema(position, operator="Algebra", **stats):
    content = Content("A way.", operator)
    item = Item("schema", f"s{position}", content.text)
    return Schema(Revision(position, item.name, item), content, Stats(**stats))


def episode(number, outcome="right", used=None, gold="1"):
    return Episode(number, number, outcome, used, f"p{number}", "", "1", gold, "", FEATURES, "", "")


def survey(bank=(), past=(), number=1, **constants):
    return Survey(MATHEMATICS, Tuning(**constants), number, bank, bank, past)


@given(LINES, LISTS, LISTS, LISTS)
def test_content_survives_its_text(description, template, heuristics, mistakes):
    content = Content(f"It is {description}", "Algebra", template, heuristics, mistakes)
    assert Content.parse(content.text) == content


def test_advice_is_bounded_and_not_repeated():
    content = Content("A way.").advised(["Draw."]).advised(["draw."])
    assert content.heuristics == ("Draw.",)
    assert (
        content.advised(map(str, range(20))).heuristics == tuple(map(str, range(20)))[-MAX_ADVICE:]
    )


def test_every_mathematical_operator_has_a_seed_with_a_template():
    seeds = [Content.parse(seed.text) for seed in Configuration().seeds()]
    assert [seed.operator for seed in seeds] == [each.name for each in MATHEMATICS.operators]
    assert all(seed.template for seed in seeds)


def test_the_schedules_are_the_papers():
    def turns(mechanism):
        return [n for n in range(1, 101) if mechanism in PAPER.due(n - 1, n)]

    assert turns("audit") == turns("correct") == turns("promote") == [*range(10, 101, 10)]
    assert turns("reinforce") == [*range(15, 101, 15)]
    assert turns("merge") == turns("antipattern") == [*range(20, 101, 20)]
    assert turns("prune") == [75, 100]
    assert PAPER.due(11, 21) == ["audit", "correct", "promote", "reinforce", "merge", "antipattern"]


@pytest.mark.parametrize(
    ("rate", "uses", "expected", "counted"),
    [
        (0.8, 5, 0.816, "promoted"),
        (0.96, 5, 0.97, "promoted"),
        (0.97, 5, 0.97, "promoted"),
        (0.99, 5, 0.99, "promoted"),
        (0.4, 5, 0.38, "demoted"),
        (0.205, 5, 0.2, "demoted"),
        (0.05, 5, 0.05, "demoted"),
        (0.6, 5, 0.6, None),
        (0.9, 4, 0.9, None),
    ],
)
def test_promotion_and_demotion(rate, uses, expected, counted):
    direction, stats = Stats(rate, uses).promoted(PAPER)
    assert (direction, stats.rate) == (counted, pytest.approx(expected))


@pytest.mark.parametrize("right", [True, False])
def test_the_latest_use_can_be_taken_back_unless_a_correction_has_reset_the_counts(right):
    stats = Stats(rate=0.7, uses=4, wins=2)
    assert stats.after(right, PAPER).before(right, PAPER).figures() == stats.figures()
    assert stats.corrected().before(right, PAPER) == stats.corrected()


def test_an_audit_compares_a_schema_with_the_bank():
    health = [Stats(uses=10, wins=w).audited(0.6).health(PAPER) for w in (8, 6, 5)]
    assert health == ["strong", "neutral", "weak"]
    assert Stats().audited(0.6).health(PAPER) == "unused"


def test_pruning_spares_the_new_the_uncorrected_and_an_operators_last():
    unused, failing = schema(1), schema(2, rate=0.3, uses=5, corrections=1)
    spared = [schema(3, born=70), schema(4, rate=0.3, uses=9), schema(5, "Geometry")]
    bank = [unused, failing, *spared]
    assert [s for s, _ in survey(bank, number=75).prunings()] == [failing, unused]
    assert not gates.coverage(bank, spared[-1]).passed


def test_a_full_bank_makes_room_or_takes_no_more():
    bank = [schema(1, rate=0.9), schema(2, rate=0.3), schema(3, "Geometry", rate=0.1)]
    assert survey(bank, most_schemas=3).evicted() == [bank[1]]
    assert survey(bank, most_schemas=2).evicted() is None


def test_only_close_schemas_of_one_operator_merge_and_each_once():
    bank = [schema(1), schema(2, uses=3), schema(3), schema(4, "Geometry"), schema(5)]
    cosines = {(1, 2): 0.95, (2, 3): 0.9, (3, 4): 0.99, (3, 5): 0.87}
    past = [episode(n, used=f"s{n % 5 + 1}") for n in range(10)]
    assert [brief.schemas for brief in survey(bank, past).merges(cosines)] == [[bank[1], bank[0]]]


def test_evolution_needs_three_fresh_failures_in_the_last_twenty():
    past = [episode(number, "wrong") for number in (10, 20, 25, 30)]
    at_30 = survey(past=past, number=30)
    assert [brief.shown for brief in at_30.evolutions(())] == [past[1:]]
    assert not list(at_30.evolutions({20}))


def test_a_hook_keeps_only_its_heaviest_episodes():
    hook = Hook()
    for position in range(1, 301):
        hook = hook.towards(Hook({position: 1}), 0.04)
    assert list(hook.weights) == [*range(237, 301)]
    assert sum(hook.weights.values()) == pytest.approx(1 - 0.96**64)


def test_a_merge_is_tried_on_both_schemas_problems_and_none_that_was_shown():
    past = [episode(1, used="s2"), *(episode(n, used="s1") for n in (2, 3, 4)), episode(5)]
    repeated = replace(past[3], position=6)
    chosen = survey(past=[*past, repeated], held_out=2).held_out([past[3]], [schema(1), schema(2)])
    assert [one.number for one in chosen] == [3, 1]


@pytest.mark.parametrize("mechanism", gates.RESTS_ON)
def test_cannot_tell_is_not_verified(mechanism):
    class Stumped:
        def check(self, gold, answer):
            return "undecided"

    verifier = Verifier(MATHEMATICS, Stumped())
    assert "cannot be verified" in gates.symbolic(mechanism, [episode(1)], verifier).reason
    assert not gates.symbolic(mechanism, [episode(1)], verifier).passed
    assert not gates.symbolic(mechanism, [], verifier).passed


def test_readings_that_agree_are_pooled_and_otherwise_the_models_stands():
    cued, other = list(MATHEMATICS.heuristics)[:2]
    by_rules = replace(FEATURES, heuristics=(cued,))

    def reconciled(operator):
        reply = Reply(f'{{"operator": "{operator}", "heuristics": ["{other}", "luck"]}}')
        features = reconcile(MATHEMATICS, by_rules, reply, PAPER.agreement)
        return features.operator, set(features.heuristics), features.confidence

    assert reconciled("algebra") == ("Algebra", {cued, other}, 0.8)
    assert reconciled("number_theory") == ("Number Theory", {other}, 0.3)
    assert reconciled("astrology") == ("Algebra", {cued}, 0.9)
