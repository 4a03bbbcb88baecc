from types import SimpleNamespace

from minutebook.workers.learning.reruns.runner import ask_scorer


def test_a_scorer_that_raises_is_logged_with_its_line_and_no_secret(caplog):
    def scorer(case):
        raise ValueError("opal-river-77 is refused")

    assert ask_scorer(scorer, None, SimpleNamespace(id="d7", secrets=["opal-river-77"])) is None
    place = f"{__file__}:{scorer.__code__.co_firstlineno + 1}"
    assert caplog.messages == [
        f"The scorer raised on decision d7, at {place}: ValueError: [redacted] is refused"
    ]
