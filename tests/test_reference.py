from tests import reference


def test_the_command_reference_is_up_to_date():
    page = reference.PAGE.read_text("utf-8")
    assert page == reference.updated(page), "Run `ops/run python -m tests.reference`."
