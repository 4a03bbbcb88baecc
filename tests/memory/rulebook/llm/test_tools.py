"""A reflection in which the model runs Python, and tries its draft, in the real sandbox."""

import base64
import io
import json
from dataclasses import replace

import pytest
from PIL import Image

from minutebook.memory.items import Item
from minutebook.memory.replies import ReplyError
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.llm import ModelProposer, ProposerTools
from minutebook.memory.rulebook.llm.proposer import TURNS
from minutebook.memory.rulebook.proposer import Brief, Miss, Rulebook
from minutebook.workers.models import open_model

CODE = """def init(seen): return seen
def step(at, action): return at + 1
def render(at): return at
def outcome(at): return "won" if at >= 9 else "playing"
"""
STEPS = tuple(Transition(10 + n, 2 * n, "go", 2 * n + 2, "playing") for n in range(3))
BRIEF = Brief(
    Rulebook((Item("rule", "go", "It adds one."), Item("rule", "old", "A guess.")), CODE),
    Evidence(("go",), (Episode(9, 0, STEPS),)),
    (Miss(STEPS[0], 1, "playing"),),
)
EDITS = {"choice": "revise", "rules": [{"name": "go", "text": "It adds two."}], "remove": ["old"]}
SUBMIT = json.dumps(EDITS)


def stride(n, more=""):
    return f"```python\ndef step(at, action): return at + {n}\n{more}\n```\n"


@pytest.fixture
def reflect(model, session):
    sandbox = session.facilities.sandbox

    def reflect(*replies, brief=BRIEF):
        model.script("reflect", *replies)
        opened, tools = open_model(model.name, timeout=30), ProposerTools(sandbox, brief.evidence)
        return ModelProposer(opened, tools, shows_images=True).reflect(brief)

    return reflect


def last_result(model):
    return model.requests[-1].messages[-1]["content"]


def test_a_right_draft_takes_one_call(reflect, model):
    reflection = reflect(stride(2) + SUBMIT)
    assert [rule.text for rule in reflection.rules] == ["It adds two."]
    assert "at + 2" in reflection.executable
    assert len(model.requests) == 1


def test_a_wrong_draft_comes_back_with_its_misses_and_the_prefix_is_kept(reflect, model):
    reflection = reflect(stride(3) + SUBMIT, stride(2) + SUBMIT)
    first, second = model.requests
    assert second.messages[:2] == first.messages
    assert "0 of the 3 transitions" in last_result(model)
    assert "predicted 3, observed 2" in last_result(model)
    assert "at + 2" in reflection.executable


@pytest.mark.parametrize(
    ("plan", "told"),
    [("['go'] * 5", "It is won at action 2."), ("['fly']", "does not offer the action")],
)
def test_a_drafts_plan_is_simulated_from_the_present(reflect, model, plan, told):
    reflection = reflect(stride(2, f"def plan(at): return {plan}"), SUBMIT)
    assert told in last_result(model)
    assert "def plan" in reflection.executable


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("print([step(s['after'], 0) for s in history[0]['steps']])", "[3, 5, 7]"),
        ("print('so far')\n1 / 0", "line 2"),
        ("print('x' * 50_000)", "38,001 more characters"),
        ("import os; os._exit(3)", "It failed"),
    ],
)
def test_python_runs_over_the_history_beside_the_draft(reflect, model, code, told):
    reflection = reflect(f"```run\n{code}\n```", SUBMIT)
    assert told in last_result(model)
    assert reflection.executable is None


def test_a_model_that_never_submits_is_stopped(reflect, model):
    with pytest.raises(ReplyError, match="no JSON object"):
        reflect(*["```python\ndef step(:\n```"] * (TURNS - 1), "```run\nprint(1)\n```")
    assert "not valid Python" in last_result(model)
    assert len(model.requests) == TURNS


def test_a_large_grid_is_also_shown_as_an_image(reflect, model):
    frame = [[8 * (i < 16) for _ in range(64)] for i in range(32)]
    evidence = Evidence(("go",), (Episode(9, {"frame": frame}, ()),))
    reflect(SUBMIT, brief=replace(BRIEF, evidence=evidence, misses=()))
    url = last_result(model)[-1]["image_url"]["url"]
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")
    assert image.size == (512, 256)
    assert (image.getpixel((500, 0)), image.getpixel((0, 250))) == ((255, 0, 0), (255, 255, 255))


def test_a_tools_result_is_no_image_since_it_need_not_be_a_source(reflect, model):
    call = Transition(10, None, {"name": "scan", "arguments": {}}, [[1] * 20] * 20, "playing")
    evidence = Evidence((), (Episode(9, None, (call,)),), of_tools=True)
    reflect(SUBMIT, brief=replace(BRIEF, evidence=evidence, misses=()))
    assert isinstance(last_result(model), str)
