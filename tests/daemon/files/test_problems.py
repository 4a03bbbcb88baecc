import json

import pytest

from minutebook.daemon.files.problems import ProblemRow, read_problems
from minutebook.events.errors import MinutebookError


def saved(tmp_path, text):
    path = tmp_path / "problems"
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("row", "text", "answer"),
    [
        ({"problem": "Q", "solution": r"So $\boxed{\frac{1}{2}}$."}, "Q", r"\frac{1}{2}"),
        ({"problem": "Q", "solution": r"\boxed{1}", "answer": "2"}, "Q", "2"),
        ({"question": "Q", "answer": "9 * 2 = <<9*2=18>>18\n#### 18"}, "Q", "18"),
        ({"question": "Q", "context": "C", "final_answer": ["$1$", "2"]}, "C\n\nQ", "$1$, 2"),
        ({"question": "Q", "context": None, "final_answer": ["3"], "solution": ["S"]}, "Q", "3"),
        ({"Question": "Q", "Final answer": "Paris", "file_name": ""}, "Q", "Paris"),
        ({"question": "Q", "answer": 0, "metadata": {"a": 1}}, "Q", "0"),
        ({"question": "Q", "choices": ["x", "y"], "answer": 1}, "Q\n\n(A) x\n(B) y", "B"),
        ({"question": "Q", "options": ["A)x", "B)y"], "correct": "B"}, "Q\n\n(A) x\n(B) y", "B"),
        ({"input": "Q", "target": "(A)"}, "Q", "(A)"),
        ({"instruction": "Add.", "input": "1, 2", "output": "3"}, "Add.\n\n1, 2", "3"),
    ],
)
def test_published_forms(tmp_path, row, text, answer):
    (problem,) = read_problems(saved(tmp_path, json.dumps(row)))
    assert (problem.text, problem.answer) == (text, answer)


def test_csv_keeps_its_other_columns(tmp_path):
    path = saved(tmp_path, "Problem;Final Answer;Subject\nQ;\"['1', '2']\";Algebra\nR;[1, 2];\n")
    assert list(read_problems(path)) == [
        ProblemRow(2, "Q", "1, 2", {"subject": "Algebra"}),
        ProblemRow(3, "R", "[1, 2]", {"subject": ""}),
    ]


def test_bad_lines_are_reported_by_number(tmp_path):
    lines = [
        '{"problem": "Q", "answer": "1"}',
        '{"problem": "Q", "solution": "We add the two and then we are done."}',
        '{"answer": "1"}',
        "{broken",
        '{"problem": "R", "answer": "2"}',
    ]
    path, errors = saved(tmp_path, "\n".join(lines)), []
    assert [problem.line for problem in read_problems(path, errors.append)] == [1, 5]
    assert [error.line for error in errors] == [2, 3, 4]
    with pytest.raises(MinutebookError, match="line 2: there is no answer"):
        list(read_problems(path))


def test_a_spreadsheets_total_is_no_problem(tmp_path):
    path = saved(tmp_path, "problem,answer\nQ,1\nR,2\nTotal:,3\n")
    assert [problem.text for problem in read_problems(path)] == ["Q", "R"]


@pytest.mark.parametrize(
    ("cells", "answers"),
    [
        (["3,5", "1.200,25", "7"], ["3.5", "1200.25", "7"]),
        (["1,2", "x"], ["1,2", "x"]),
        (["3.5", "1,200"], ["3.5", "1,200"]),
        (["(1)", "(4)"], ["(1)", "(4)"]),
        (["3", "$(4)$"], ["3", "$(4)$"]),
    ],
)
def test_decimal_commas_are_read_where_every_answer_is_such_a_number(tmp_path, cells, answers):
    (path := tmp_path / "set.csv").write_text("problem;answer" + "".join(f"\nQ;{c}" for c in cells))
    assert [problem.answer for problem in read_problems(path)] == answers


@pytest.mark.parametrize(
    ("choices", "stated", "shown", "answer"),
    [
        ("['x', 'y']", "1", "(A) x\n(B) y", "B"),
        ("['x' 'y']", "A", "(A) x\n(B) y", "A"),
        ("['7', '9']", "9", "(A) 7\n(B) 9", "9"),
        ("A) x B) y", "B", "A) x B) y", "B"),
    ],
)
def test_choices_in_csv_reach_the_solver(tmp_path, choices, stated, shown, answer):
    (problem,) = read_problems(saved(tmp_path, f'question,choices,answer\nQ,"{choices}",{stated}'))
    assert (problem.text, problem.answer) == (f"Q\n\n{shown}", answer)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("problem,answer\nQ,3\nR,(4)", r"line 3: the answer '\(4\)' may mean -4"),
        ("problem;answer\nQ;3,5\nR;4-", "line 3: the answer '4-' may mean -4"),
        ("problem,answer\nQ,Paris\nR,#N/A", "line 3: the answer is #N/A"),
        ("problem,choices,answer\nQ,['1' '2'],1", "line 2: .* both a choice and an index"),
        ('{"problem": "Q", "answer": NaN}', "line 1: there is no answer"),
    ],
)
def test_an_answer_that_would_grade_wrongly_is_refused(tmp_path, text, cause):
    with pytest.raises(MinutebookError, match=cause):
        list(read_problems(saved(tmp_path, text)))


def test_a_decimal_comma_is_read_after_many_whole_numbers(tmp_path):
    (path := tmp_path / "sums.csv").write_text(
        "question;answer\n" + "One?;1\n" * 1500 + "Half?;0,5"
    )
    assert [problem.answer for problem in read_problems(path)][-2:] == ["1", "0.5"]
