"""`bisect` blames no version that its reruns do not show to be at fault."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minutebook.daemon.audit.bisection import bisect
from minutebook.memory.decisions.reruns import Rerun


@given(st.lists(st.booleans(), min_size=2, max_size=40), st.data())
def test_the_culprit_is_a_candidate_whichever_reruns_are_unknown(hidden, data):
    last = len(hidden) - 1
    culprit = data.draw(st.integers(1, last))

    def rerun_at(version):
        status = "diverged" if version < culprit else "identical"
        return Rerun("d1", "unknown" if hidden[version] else status)

    found = bisect(rerun_at, 0, last, lambda version: version)
    assert culprit in found.candidates
    assert found.version in (culprit, None)
    assert all(later - earlier == 1 for earlier, later in pairwise(found.candidates))
    assert not found.certain or not (hidden[culprit - 1] or hidden[culprit])
    assert found.certain or any(hidden)


@pytest.mark.parametrize("order", [("harmless", "harmful"), ("harmful", "harmless")])
@pytest.mark.slow
def test_a_harmless_note_that_also_changed_the_prompt_is_not_blamed(
    cli, chatty, model, name, order
):
    desk = chatty()
    model.default("decide", lambda call: str("harmful" in call.messages[-1]["content"]))
    desk.limit(50)
    versions = {order[0]: desk.remember(order[0], f"A {order[0]} refund rule.")}
    desk.remember("address", "1 Elm Row", subject="someone else")
    versions[order[1]] = desk.remember(order[1], f"A {order[1]} refund rule.")
    decision = desk.chat("A refund?").id

    found = desk.agent.bisect(decision, good=1)
    assert (found.version, found.certain, found.candidates) == (None, False, [2, 4])
    said = cli.text("bisect", name, decision, "--good", 1)
    assert "Cannot tell where the result changes. The candidates are versions 2, 4." in said
    paid = cli("bisect", name, decision, "--good", 1, "--call-model")
    assert (paid["version"], paid["certain"]) == (versions["harmful"], True)
