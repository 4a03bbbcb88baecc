"""The gates for notes and strategies, in the corridor."""

import pytest

from minutebook.events.types.meetings import Motion
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.llm.edits import Named
from minutebook.memory.rulebook.team import gates, workspace
from minutebook.memory.rulebook.team.rehearser import Rehearser
from tests.support.corridor import LEFT, RIGHT, SOURCE

ROLE = "inductive explorer"
WON = Episode(1, {"at": 3}, (Transition(2, {"at": 3}, RIGHT, {"at": 4}, "won"),))
NOW = Episode(3, {"at": 0}, ())
EVIDENCE = Evidence((LEFT, RIGHT), (WON, NOW))


def strategy(body):
    return workspace.strategy(Named(name="go", text="Go."), f"def plan(at):\n    {body}", ROLE)


@pytest.fixture
def judge(session):
    def judge(body, old=None, source=SOURCE):
        rehearser, new = (
            Rehearser(session.facilities.sandbox, source, EVIDENCE.actions),
            strategy(body),
        )
        code = workspace.programs([new])["go"]
        motion = rehearser.rehearse(Motion(role=ROLE, origin="model"), NOW, code)
        return gates.rehearsal(rehearser, motion, new, old and strategy(old), EVIDENCE)

    return judge


@pytest.mark.parametrize(
    ("body", "objection"),
    [
        ("return []", "no action"),
        ("return ['up']", 'does not offer the action "up"'),
        ("return 1 / at", "ZeroDivisionError"),
        ("while True:\n        at += 1", "10,000,000 lines"),
    ],
)
def test_a_strategy_that_does_not_work_is_refused(judge, body, objection):
    verdict = judge(body)
    assert not verdict.passed
    assert objection in verdict.reason


def test_a_strategy_that_is_predicted_to_lose_is_refused(judge):
    assert "a loss" in judge("return [1] * 4", source=SOURCE.replace('"won"', '"lost"')).reason


def test_a_rewrite_must_win_what_its_predecessor_wins(judge):
    general, narrow = "return [1] * (4 - at)", "return [1] * 4 if at == 0 else [0]"
    assert judge(narrow).passed
    assert judge(general, old=narrow).passed
    assert "does not win the episode at position 1" in judge(narrow, old=general).reason


@pytest.mark.parametrize(("cited", "passed"), [([1, 2], True), ([2, 9], False)])
def test_a_note_may_cite_only_evidence(cited, passed):
    assert gates.citation(set(cited), {1, 2}).passed == passed
