"""The tools family, on seeded shops and on the airline conversations."""

import itertools
import json
import re
from collections import Counter, defaultdict
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.checking.trial import run_trial
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.proposer import Brief, Miss, Rulebook
from minutebook.memory.rulebook.sandboxed import executable
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.ops.embedded.programs import program
from minutebook.workers.sandbox import Bubblewrap
from tests.memory.rulebook.inducer.shops import NAMES, desk, evidence, store
from tests.support import airline

ORDER = {"id": 900, "customer": "Zed Quill", "status": "delivered", "total": 80}
LOOKUP = "get_order", {"id": 900}, ORDER


def brief(shown, rulebook):
    found = predictions(rulebook, shown) if rulebook.executable else ()
    misses = (Miss(t, said, "playing") for t, said, _ in found if said != t.after)
    return Brief(rulebook, shown, tuple(misses))


def learn(shown, old=None):
    asked = brief(shown, old or Rulebook())
    rules = Inducer().reflect(asked).rules
    return Rulebook(rules, Inducer().compile(rules, asked))


def predictions(rulebook, shown):
    module = executable.load(rulebook.executable)
    for episode in shown.episodes:
        state = module.init(None)
        for t in episode.transitions:
            state, said = executable.predict(module, state, t.action)
            yield t, said["observation"], said["rules"]
            state = module.sync(state, t.after)


def marks(rulebook, shown):
    found = defaultdict(Counter)
    for t, said, _ in predictions(rulebook, shown):
        found[t.action["name"]][observations.match(said, "playing", t.after, "playing")] += 1
    return found


def last(rulebook, *made):
    """The prediction for a conversation's last call, and the rules behind it."""
    *_, (_, said, rules) = predictions(rulebook, evidence([made]))
    return said, rules


def written(rulebook):
    rules = json.dumps([[rule.name, rule.text, rule.data] for rule in rulebook.rules])
    return rules + rulebook.executable[rulebook.executable.index("RULES = ") :]


@pytest.fixture(scope="module")
def support():
    return learn(evidence(desk(0, 40)))


@pytest.mark.parametrize("argument", ["order_id", "id", "order", "argument1"])
def test_refunds_are_learned_whatever_the_argument_is_called(argument):
    rulebook = learn(evidence(desk(0, 40, argument=argument)))
    found = marks(rulebook, evidence(desk(1, 100, argument=argument)))
    assert set(found["refund"]) == set(found["credit"]) == {"right"}
    assert set(found["get_order"]) == {"unknown"}


def test_rules_read_as_english(support):
    texts = {rule.name: rule.text for rule in support.rules}
    assert texts["refund-fails-status"] == (
        'refund fails if the order\'s status is not "delivered". '
        'It raises ValueError: "order <the given order_id> is <the order\'s status>".'
    )
    assert texts["credit-fails-amount"] == (
        'credit fails if the given amount is more than 100. It returns "Error: the limit is 100".'
    )


def test_a_prediction_names_its_rule(support):
    over = "refund", {"order_id": 900, "amount": 81}, None
    said = "Error: 81.00 is over the total of 80.00"
    assert last(support, LOOKUP, over) == (said, ["refund-fails-amount"])


def test_only_a_fresh_id_is_unknown():
    rulebook = learn(evidence(desk(0, 40, fresh=True)))
    said, _ = last(rulebook, LOOKUP, ("refund", {"order_id": 900, "amount": 5}, None))
    assert said == {"ok": True, "refunded": 5, "refund_id": UNKNOWN}


@pytest.mark.parametrize(
    ("before", "arguments"),
    [
        ([], {}),
        ([LOOKUP], {"express": True}),
        ([("get_order", {"id": 900}, ORDER | {"status": "lost"})], {}),
        ([LOOKUP, ("freeze", {"id": 900}, "Frozen.")], {}),
    ],
    ids=["no lookup", "a new argument", "a new status", "after a new tool"],
)
def test_a_call_unlike_any_seen_is_unknown(support, before, arguments):
    refund = "refund", {"order_id": 900, "amount": 5} | arguments, None
    assert last(support, *before, refund)[0] == UNKNOWN


def test_lists_of_items_are_followed_to_their_records():
    rulebook = learn(evidence(store(0, 150)))
    found = marks(rulebook, evidence(store(1, 100)))
    for tool in ("cancel", "readdress", "amend", "take_back", "swap"):
        assert found[tool]["right"] >= 0.9 * found[tool].total()
        assert not found[tool]["wrong"]
    assert not re.search("|".join([r"\d{5}", "Elm Row", "Ayr", *NAMES]), written(rulebook))


def test_one_customer_s_values_are_never_constants():
    made = (
        [
            ("get_order", {"id": n}, {"id": n, "user_id": "ada", "total": n * n}),
            ("refund", {"id": n}, {"id": n, "user_id": "ada", "total": n * n, "to": "old piggy"}),
        ]
        for n in range(1, 20)
    )
    assert "piggy" not in written(learn(evidence(made)))


def test_errors_that_follow_no_rule_leave_the_tool_unknown():
    made = [
        [
            ("get_order", {"id": n}, {"id": n, "status": "open"}),
            ("ship", {"id": n}, "Error: refused" if n > 30 else "Shipped."),
        ]
        for n in range(1, 60)
    ]
    assert Inducer().reflect(brief(evidence(made), Rulebook())).choice == "keep"


def test_an_amount_that_equals_an_id_names_nothing():
    one_conversation = [call for made in desk(0, 160) for call in made]
    found = marks(learn(evidence([one_conversation])), evidence(desk(1, 50)))
    assert set(found["refund"]) == set(found["credit"]) == {"right"}


def test_the_executable_runs_in_the_sandbox(support):
    trial = run_trial(Bubblewrap(program("bwrap")), support.executable, evidence(desk(1, 10)))
    assert trial.failure is None
    assert set(trial.matches.values()) == {"right", "unknown"}
    assert trial.support["refund"]


def test_nothing_new_is_kept(support):
    assert Inducer().reflect(brief(evidence(desk(0, 40)), support)).choice == "keep"


def test_outdated_calls_teach_nothing():
    def credits(limit):
        for amount in range(5, 400, 9):
            said = "Done." if amount <= limit else "Error: too much"
            yield [("credit", {"amount": amount}, said)]

    old = evidence(credits(100))
    outdated = frozenset(t.position for t in old.transitions())
    both = replace(evidence([*credits(100), *credits(200)]), outdated=outdated)
    assert last(learn(both, learn(old)), ("credit", {"amount": 150}, None))[0] == "Done."


def test_any_of_the_rules_compile_and_run(support):
    shown = evidence(desk(1, 5))
    refund = [rule for rule in support.rules if rule.name.startswith("refund")]
    for some in itertools.chain(*(itertools.combinations(refund, n) for n in range(5))):
        rulebook = Rulebook(some, Inducer().compile(some, Brief(Rulebook(), shown, ())))
        named = {name for _, _, rules in predictions(rulebook, shown) for name in rules}
        assert named <= {rule.name for rule in some}


KEYS = st.sampled_from(["id", "order_id", "amount", "status", "items", "error", "name", "7", ""])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2, 7, 2.5, -1e308, 10**400, "", "a", "card_1", "Error: a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
CALLS = st.tuples(
    st.sampled_from(["get_order", "refund"]), st.dictionaries(KEYS, VALUES, max_size=3), VALUES
)


@settings(max_examples=40)
@given(st.lists(st.lists(CALLS, min_size=1, max_size=4), min_size=4, max_size=12))
@pytest.mark.slow
def test_odd_calls_break_neither_learning_nor_the_executable(support, made):
    for shown in (evidence(made), evidence([*made, *desk(0, 8)])):
        marks(learn(shown), shown)
        marks(support, shown)


def test_the_airline_figures(data):
    seen, unseen = (airline.evidence(airline.runs(data, seen=seen)) for seen in (True, False))
    rulebook = learn(seen)
    found = marks(rulebook, unseen)
    cancellations = found.pop("cancel_reservation")
    others = sum((n for tool, n in found.items() if tool.startswith(airline.WRITES)), Counter())
    assert cancellations["right"] >= 32
    assert others["right"] >= 6
    assert cancellations["wrong"] + others["wrong"] <= 2
    assert not re.search(r"\d{3}", written(rulebook))
