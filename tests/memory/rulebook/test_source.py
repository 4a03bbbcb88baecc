import pytest

from minutebook.memory.rulebook.proposer import ProposerError
from minutebook.memory.rulebook.source.patches import patched
from minutebook.memory.rulebook.source.planners import with_plan_of, without_planner

OLD = '''"""A walk."""
import math

# How far it goes.
STRIDE = 1
LOW, HIGH = 0, 9
TABLE = [STRIDE]


def init(seen):
    return seen


@(lambda f: f)
def step(at, action):
    return min(at + STRIDE, HIGH)


def render(at): return at
def outcome(at): return "playing"
def spare(): ...
'''


def loaded(source):
    exec(source, names := {})
    return names


def test_a_definition_replaces_its_namesake_and_the_rest_stays_as_written():
    new = patched(OLD, "def step(at, action):\n    return at - STRIDE\n")
    assert loaded(new)["step"](5, 0) == 4
    assert "# How far it goes.\nSTRIDE = 1" in new
    assert (new.count("def step"), new.count("@")) == (1, 0)


def test_what_a_constant_needs_is_defined_before_it():
    patch = "from operator import mul\ndef twice(n): return mul(2, n)\nSTRIDE = twice(2); HIGH = 50"
    names = loaded(patched(OLD, patch))
    assert (names["TABLE"], names["LOW"], names["step"](40, 0)) == ([4], 0, 44)


def test_del_removes_a_definition():
    assert "spare" not in patched(OLD, "del spare")
    with pytest.raises(ProposerError, match="deletes 'absent'"):
        patched(OLD, "del absent")


def test_a_whole_module_replaces_the_old_unless_it_needs_it():
    whole = "".join(f"def {name}(*_): return 1\n" for name in ("init", "step", "render", "outcome"))
    assert patched(OLD, whole) == whole
    shadowing = whole + "def other(spare): return spare\n"
    assert patched(OLD, shadowing) == shadowing
    assert loaded(patched(OLD, whole.replace("1", "HIGH")))["step"]() == 9


def test_what_is_not_python_is_refused():
    with pytest.raises(ProposerError, match="not valid Python"):
        patched(None, "def step(:")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_claims_leave_out_only_what_the_planner_alone_uses(newline):
    planner = "def route(at): return [step(at, 0), shared()]\ndef plan(at): return route(at)\n"
    shared = "def shared(): return 1\ndef guesses(at): return [shared()]\n"
    assert without_planner((OLD + planner + shared).replace("\n", newline)) == without_planner(
        OLD + shared
    )
    assert "def plan" in without_planner(OLD + planner + "def guesses(at): return plan(at)\n")


BUILT = "def build(): return [1]\nROWS = build()\nfor n in (2, 3): ROWS.append(n)\n"


@pytest.mark.parametrize(
    ("patch", "rows"),
    [
        ("def first(): return 7\ndef build(): return [first()]", [7, 2, 3]),
        ("FIRST = 7\ndef build(first=FIRST): return [first]", [7, 2, 3]),
        ("ROWS = [7]\nfor n in (2, 3): ROWS.append(n)", [7, 2, 3]),
        ("from __future__ import annotations", [1, 2, 3]),
    ],
    ids=["helper", "default", "repeated loop", "future"],
)
def test_a_patched_module_loads_as_its_author_meant(patch, rows):
    assert loaded(patched(OLD + BUILT, patch))["ROWS"] == rows


@pytest.mark.parametrize(
    "planner",
    [
        "@TABLE.append\ndef jump(at): return SECRET\ndef plan(at): return [jump(at)]",
        "def plan(at, _=TABLE.append(SECRET)): return []",
        "def plan(at):\n    global STRIDE\n    STRIDE = SECRET",
    ],
    ids=["registered", "default", "global"],
)
def test_claims_keep_a_planner_that_changes_the_rest(planner):
    assert "SECRET" in without_planner(OLD + planner)
    assert without_planner(
        f"{OLD}@lru_cache(maxsize=None)\ndef plan(at): return []"
    ) == without_planner(OLD)


def test_a_plan_is_carried_into_new_code_with_what_only_it_needs():
    old = OLD + "ROUTE = [math.floor(STRIDE)]\ndef plan(at): return [*ROUTE, step(at, 0)]\n"
    names = loaded(with_plan_of(old, "STRIDE = 7\ndef step(at, action): return -at\n"))
    assert names["plan"](2) == [7, -2]
    assert "spare" not in names
    assert with_plan_of(OLD, "A = 1") == "A = 1"
