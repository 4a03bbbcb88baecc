import pytest

from tests.support.doc_examples import blocks, run

pytestmark = pytest.mark.usefixtures("full_text_only")

PAGE = "docs/tutorial.md"


@pytest.mark.slow
def test_the_tutorial_prints_what_it_says(elsewhere, tmp_path):
    elsewhere()
    (handler,) = blocks(PAGE, "python")
    (tmp_path / "desk.py").write_text(handler.code)
    *operators, auditors = blocks(PAGE, "sh")
    nowhere = tmp_path / "nowhere"

    printed = run(operators, tmp_path) + run(
        [auditors],
        tmp_path,
        MINUTEBOOK_HOME=str(nowhere),
        MINUTEBOOK_DATABASE_URL=f"postgresql:///none?host={nowhere}",
        MINUTEBOOK_BROKER_URL=f"redis+socket://{nowhere}",
    )

    lines = iter(line.split() for line in printed.splitlines())
    for block in blocks(PAGE, "text"):
        for promised in block.code.splitlines():
            assert promised.split() in lines, f"{promised!r} is not, in its turn, in:\n{printed}"
    assert not nowhere.exists()
