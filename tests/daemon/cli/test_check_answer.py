def test_the_exit_status_says_whether_answers_are_equal(cli):
    assert cli.text("check-answer", r"-\frac{1}{2}", "-0.5") == "equal\n"
    assert cli.text("check-answer", "4", "", status=1) == "unequal\n"
    assert cli("check-answer", "4", r"So \boxed{5}.", status=1) == {
        "equal": False,
        "result": "unequal",
        "answer": "5",
    }
