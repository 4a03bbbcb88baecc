"""The fields family, on logs of workflows. New transitions have numbers ten times larger."""

import pytest

from minutebook.memory.rulebook.leniency import Leniency
from tests.benchmarks.workflows import learn, matches
from tests.support.workflows import NOISE, WORKFLOWS, Orders, Tickets


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_600_transitions_predict_98_percent_of_new_ones(workflow):
    found = matches(learn(workflow(0).rows(600)), workflow(1000, scale=10).rows(300))
    assert found.count("right") >= 294


def test_noise_is_called_unknown_and_never_guessed():
    rulebook = learn(Tickets(0).rows(200, noisy=True))
    new = Tickets(1).rows(200, noisy=True)
    assert matches(rulebook, new).count("unknown") >= 196
    assert matches(rulebook, new, Leniency(NOISE)).count("right") >= 196


def test_a_corrupt_row_is_an_exception_and_bends_no_rule():
    rows = Orders(0).rows(600)
    index = next(i for i, row in enumerate(rows) if row["after"]["paid"] > row["before"]["paid"])
    rows[index] = rows[index] | {"after": rows[index]["after"] | {"paid": -977}}
    rulebook = learn(rows)
    assert matches(rulebook, [rows[index]]) == ["unknown"]
    assert matches(rulebook, Orders(1, scale=10).rows(300)).count("right") >= 294


def test_an_action_never_seen_is_unknown():
    rows = Orders(0).rows(60)
    assert matches(learn(rows), [rows[0] | {"action": "audit"}]) == ["unknown"]


def test_members_explain_a_short_log_alike_and_extrapolate_apart():
    rows, new = Orders(0).rows(30), Orders(1).rows(100)
    first, rival = (learn(rows, member=member) for member in (1, 2))
    assert set(matches(rival, rows)) == {"right"}
    assert matches(first, new) != matches(rival, new)
