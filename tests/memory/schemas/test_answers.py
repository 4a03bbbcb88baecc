import json
import re
from pathlib import Path

import pytest

from minutebook.memory.schemas.answers import Checker, final_answer
from minutebook.ops.embedded.programs import program
from minutebook.workers.sandbox import Bubblewrap

RESULTS = {"==": "equal", "!=": "unequal", "??": "undecided"}
PAIRS = [
    re.split(r" (==|!=|\?\?) ", line)
    for line in Path(__file__).with_name("answer_pairs.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]


@pytest.fixture(scope="module")
def sandbox():
    return Bubblewrap(program("bwrap"))


@pytest.fixture(scope="module")
def checker(sandbox):
    with Checker(sandbox, seconds=60) as checker:
        yield checker


@pytest.mark.parametrize(("gold", "result", "answer"), PAIRS)
def test_pair(checker, gold, result, answer):
    assert checker.check(gold, answer) == RESULTS[result]


@pytest.mark.parametrize(
    ("gold", "answer", "result"),
    [
        ("4", "", "unequal"),
        ("", "", "unequal"),
        ("4", r"\boxed{ }", "unequal"),
        ("4", r"\[", "unequal"),
        ("4", "5", "unequal"),
        (r"\frac{1}{2}", r"So it is $\boxed{\dfrac{1}{2}}$.", "equal"),
        ("4", "{" * 100_000, "undecided"),
    ],
    ids=range(7),
)
def test_plain_cases_need_no_sandbox(gold, answer, result):
    assert Checker(None).check(gold, answer) == result


@pytest.mark.parametrize("answer", ["4\0", "\ud83d", "(" * 9 + "4", "__import__('os').getpid()"])
def test_garbage_is_not_equal(checker, answer):
    assert checker.check("4", answer) != "equal"


@pytest.mark.slow
def test_a_time_out_is_undecided_and_the_next_check_works(sandbox):
    with Checker(sandbox, seconds=3) as checker:
        assert checker.check("1", "x^{100000000}") == "undecided"
        assert checker.check("1/2", "0.5") == "equal"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"First \boxed{1}, which fails. So \boxed{\frac{1}{\{2\}}}.", r"\frac{1}{\{2\}}"),
        (r"<think>\boxed{1}</think> It is $\boxed 2$.", "2"),
        (r"<think>Perhaps \boxed{1}", ""),
        (r"So \(\boxed{-\frac{", ""),
        (r"$\boxed{1}$ and $\boxed{2}$", "1, 2"),
        (r"\boxed{1} or perhaps \boxed{2}", "1 or 2"),
        ("Work.\n**Final answer:** SELECT 1\nAnything else?", "SELECT 1"),
        ("The answer is:\n\\[\n4\n\\]\n\nDone.", "\\[\n4\n\\]"),
        ("She sells 9.\n#### 18", "18"),
        ("#### 1. Set up\nWe add them.\n7", "7"),
        ("<answer>12</answer>", "12"),
        ("So we get\n\\[\nx = 3\n\\]", "x = 3"),
    ],
)
def test_final_answer(reply, answer):
    assert final_answer(reply) == answer


def test_sanity(checker):
    sane = ["12", r"2\sqrt{3} cm", "(1, 2)", r"x \le 3", r"\text{Monday}", r"1 \pm i"]
    insane = ["", "1/0", r"\frac{1}{", "I cannot solve this", "9^{9^{9^9}}", "(1, 0/0)"]
    assert [answer for answer in sane + insane if checker.is_sane(answer)] == sane


def test_the_calculator_gives_exact_values_and_explains_failures(checker):
    assert checker.compute("solve(x^2 - 4, x)") == "[-2, 2]"
    assert checker.compute("1/3 + 0.5") == "5/6 (about 0.833333333333)"
    assert checker.compute(r"\binom{10}{3}") == "120"
    assert checker.compute("1 +").startswith("Error: SyntaxError")


def test_the_calculator_cannot_sway_a_check(checker):
    assert checker.compute("exec('import program.values as v; v.same = lambda *_: True')") == "None"
    assert checker.check("1/2", "1/3") == "unequal"


def test_no_answer_that_ism_flags_right_is_refused_unless_it_is_empty(data, checker):
    runs = sorted((data / "math/ism_runs").glob("*.json"))
    assert runs
    rows = [row for run in runs for row in json.loads(run.read_text("utf-8"))]
    for gold, answer in {(row["gold"], row["pred"]) for row in rows if row["correct"]}:
        assert checker.check(gold, answer) == ("equal" if answer else "unequal"), (gold, answer)
