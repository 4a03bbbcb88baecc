from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest

from minutebook.daemon.environments import Step, open_environment
from minutebook.daemon.environments.python import PythonEnvironment
from minutebook.events.errors import MinutebookError

STATE = {"n": 1}


def world(result=STATE, **members):
    plain = {"actions": ["go"], "reset": lambda: STATE, "step": lambda action: result}
    return PythonEnvironment("mine", SimpleNamespace(**plain | members))


@pytest.mark.parametrize(
    ("result", "step"),
    [
        (STATE, (0, "playing", False)),
        ((STATE, None), (0, "playing", False)),
        ((STATE, "won"), (1, "won", True)),
        ((STATE, "lost"), (0, "lost", True)),
        ((STATE, 2, True), (2, "won", True)),
        ((STATE, -1, True, {}), (-1, "lost", True)),
        ((STATE, -1, True, {"is_success": True}), (-1, "won", True)),
        ((STATE, 0, False, True, {"is_success": 1.0}), (0, "won", True)),
        ((STATE, 1, True, False, {"is_success": False}), (1, "lost", True)),
        ((STATE, 1, False, True, {}), (1, "playing", True)),
    ],
)
def test_each_form_of_result(result, step):
    assert world(result).step("go") == Step(STATE, *step)


def test_a_state_is_copied_as_json():
    @dataclass
    class Order:
        total: Decimal
        due: date
        tags: set

    order = Order(Decimal("9.50"), date(2026, 3, 1), {"b", "a"})
    seen = world(reset=lambda seed: ({"order": order, "seed": seed}, {})).reset(7)
    assert seen == {"order": {"total": 9.5, "due": "2026-03-01", "tags": ["a", "b"]}, "seed": 7}


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"actions": []}, "no `actions`"),
        ({"actions": [{"amount": 1}]}, "an object with `name`"),
        ({"horizon": 0}, "`horizon` is 0"),
        ({"tolerances": {"n": -1}}, "tolerance of n"),
        ({"result": None}, "returned no state"),
        ({"result": (STATE, "done")}, "the outcome is 'done'"),
        ({"result": (STATE, 1)}, "it must return"),
        ({"result": {"n": object()}}, "serialize"),
        ({"step": lambda action: {}[action]}, "failed on action \"go\": KeyError 'go'"),
    ],
)
def test_a_faulty_world_is_named_with_its_fault(members, cause):
    def play():
        faulty = world(**members)
        faulty.reset(0)
        faulty.step("go")

    with pytest.raises(MinutebookError, match=cause):
        play()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("py:json", "py:MODULE:FACTORY"),
        ("py:no_such_module:World", "No module named"),
        ("py:json:World", "no attribute 'World'"),
        ("py:json:JSONDecoder", "no `reset` method"),
    ],
)
def test_a_bad_spec(spec, cause):
    with pytest.raises(MinutebookError, match=cause):
        open_environment(spec)
