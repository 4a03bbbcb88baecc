"""The handlers in the manual and in docs/examples/."""

import pytest

from tests.support import shop
from tests.support.doc_examples import blocks, program, run


def test_the_support_bot_is_wired_in_under_thirty_lines(installation, model, tmp_path):
    (example,) = blocks("docs/how-to/handlers.md", "python", under="Write a handler")
    assert len(example.code.splitlines()) < 30
    shop.install(tmp_path)
    model.script("decide", "Refund.")
    assert run([example], tmp_path, "bot", MINUTEBOOK_MODEL=model.name) == "refund True\n"


@pytest.mark.slow
def test_a_generator_streams(installation, model, tmp_path):
    example = [program("streaming.py")]
    model.script("decide", "We open at 9.")
    assert run(example, tmp_path, MINUTEBOOK_MODEL=model.name) == "We open at 9. True\n"


@pytest.mark.slow
def test_a_langgraph_agent_is_recorded_and_replays(installation, model, tmp_path):
    example = [program("langgraph_handler.py")]
    model.script("decide", "At 9.")
    printed = run(example, tmp_path, MINUTEBOOK_MODEL=model.name, LANGSMITH_TRACING="false")
    assert printed == "At 9. True\n"
    (request,) = model.requests
    assert "The shop opens at 9." in request.text
