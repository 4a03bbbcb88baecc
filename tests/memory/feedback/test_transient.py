"""A transient failure excuses bad feedback, so an ordinary result must never pass for one."""

import pytest

from minutebook.memory.decisions.decision import Call
from minutebook.memory.feedback.transient import is_transient

FAILURES = [
    "503 Service Unavailable",
    "HTTP/1.1 502",
    "Error: 429",
    {"status": 503},
    {"StatusCode": "429"},
    {"error": "upstream timed out"},
    {"error": {"code": 503}},
    {"error": "Oops", "code": 500},
]
RESULTS = [
    "500 points",
    "429 Main Street",
    {"sku": "lamp", "status": "unavailable"},
    {"status": "temporarily suspended"},
    {"code": 500, "name": "Gift card"},
    {"error": None, "status": 200},
    {"error": "No such order"},
]


@pytest.mark.parametrize("reply", FAILURES + RESULTS, ids=str)
def test_a_tools_reply_is_transient_only_if_it_reports_one(reply):
    assert is_transient(Call(1, "tool", "look_up", {}, reply=reply)) == (reply in FAILURES)
