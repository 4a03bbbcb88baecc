import json
from dataclasses import replace

import pytest

from minutebook.memory.items import Item
from minutebook.memory.model import ModelError
from minutebook.memory.replies import ReplyError
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.llm import ModelJudge, ModelProposer
from minutebook.memory.rulebook.proposer import (
    Brief,
    FailedDraft,
    Judgement,
    Miss,
    Rulebook,
)
from minutebook.workers.models import open_model
from tests.support.scripted_model import Answer, ScriptedModel
from tests.support.services import set_variables

RULES = tuple(Item("rule", f"rule-{n:02}", f"Rule number {n}.", data=n) for n in range(12))
STEP = Transition(5, {"level": 1}, "fill", {"level": 2}, "playing")
BRIEF = Brief(
    Rulebook(RULES, "IN_FORCE = 1\n"),
    Evidence(("fill", "drain"), (Episode(3, STEP.before, (STEP,)),)),
    (Miss(STEP, {"level": 1}, "playing"),),
)
DRAFT = Rulebook((Item("rule", "filling", "Filling adds two."),), "DRAFT = 1\n")
RETRY = replace(
    BRIEF,
    attempts=(
        FailedDraft("replay failed", DRAFT, (Miss(STEP, {"level": 3}, "won"),)),
        FailedDraft("the reply is empty"),
    ),
)


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel() as server:
        set_variables(monkeypatch, server.environment)
        yield server


@pytest.fixture
def model(server):
    return open_model(server.name, timeout=30)


@pytest.fixture
def reflect(server, model):
    def reflect(choice, rules=(), remove=(), brief=BRIEF):
        rules = [{"name": name, "text": text} for name, text in rules]
        answer = {"reasoning": "Because.", "choice": choice, "rules": rules, "remove": remove}
        server.script("reflect", json.dumps(answer))
        return ModelProposer(model).reflect(brief)

    return reflect


def test_a_revision_touches_only_the_rules_that_it_changes(reflect, server):
    edits = [("rule-01", "New."), ("rule-02", RULES[2].text), ("filling", "It adds one.")]
    reflection = reflect("revise", edits, remove=["rule-00"])
    added, rewritten = Item("rule", "filling", "It adds one."), Item("rule", "rule-01", "New.")
    assert (reflection.choice, reflection.reasoning) == ("revise", "Because.")
    assert reflection.rules == (added, rewritten, *RULES[2:])
    prompt = server.requests[0].text
    for shown in ("Rule number 11.", "IN_FORCE", "predicted 1, observed 2", '"drain": never tried'):
        assert shown in prompt


@pytest.mark.parametrize("choice", ["keep", "repair"])
def test_keep_and_repair_leave_the_rules(reflect, choice):
    reflection = reflect(choice)
    assert (reflection.choice, reflection.rules) == (choice, RULES)


@pytest.mark.parametrize(
    ("choice", "rules", "remove", "cause"),
    [
        ("revise", [], [], "changes no rule"),
        ("revise", [], [rule.name for rule in RULES], "leaves the rulebook empty"),
        ("revise", [("rule-01", " ")], [], "rules.0.text"),
        ("revise", [("executable", "A.")], [], "cannot name a rule"),
        ("revise", [("Two Words", "A.")], [], "cannot name a rule"),
        ("revise", [("a", "A."), ("a", "B.")], [], "twice"),
        ("revise", [], ["rule-99"], "which is no rule"),
        ("keep", [("a", "A.")], [], "yet the reply edits rules"),
        ("ponder", [], [], "choice"),
    ],
)
def test_an_unusable_reflection_names_its_cause(reflect, choice, rules, remove, cause):
    with pytest.raises(ReplyError, match=cause):
        reflect(choice, rules, remove)


def test_a_retry_sees_its_verdicts_and_goes_on_from_its_draft(reflect, server):
    reflection = reflect("repair", brief=RETRY)
    assert (reflection.choice, reflection.rules) == ("revise", DRAFT.rules)
    for shown in ("replay failed", "the reply is empty", "DRAFT", "predicted 3", 'predicted "won"'):
        assert shown in server.requests[0].text
    assert reflect("keep", brief=RETRY).rules == RULES


def test_compiling_shows_the_new_rules_the_old_code_and_the_contract(server, model):
    server.script("compile", "Here.\n```python\ndef step(s, a): return s\n```")
    compiled = ModelProposer(model).compile(DRAFT.rules, BRIEF)
    assert compiled == "IN_FORCE = 1\n\n\ndef step(s, a): return s\n"
    prompt = server.requests[0].text
    for shown in ("Filling adds two.", "IN_FORCE", 'obs["level"]: 1 | 2', "guesses(", "<unknown>"):
        assert shown in prompt
    assert "Rule number" not in prompt
    assert "MISS" not in prompt


@pytest.mark.parametrize("faithful", [True, False])
def test_the_judge_reads_rules_and_code(server, model, faithful):
    code = "A = '```'\ndef plan(state): return []\n"
    server.script("judge", json.dumps({"reason": "So.", "faithful": faithful}))
    assert ModelJudge(model).judge(DRAFT.rules, code) == Judgement(faithful, "So.")
    assert "Filling adds two." in server.requests[0].text
    assert "````python\nA = '```'\n````" in server.requests[0].text


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        (Answer(""), ReplyError, "empty"),
        (Answer(None, refusal="No."), ReplyError, "refused"),
        (Answer('{"choice": "keep"}', finish="length"), ReplyError, "cut off"),
        (Answer("down", status=503), ModelError, "down"),
    ],
)
def test_no_answer_is_never_taken_for_one(server, model, answer, error, cause):
    for purpose, step in {
        "reflect": lambda: ModelProposer(model).reflect(BRIEF),
        "compile": lambda: ModelProposer(model).compile(RULES, BRIEF),
        "judge": lambda: ModelJudge(model).judge(RULES, ""),
    }.items():
        server.script(purpose, answer)
        with pytest.raises(error, match=cause):
            step()
