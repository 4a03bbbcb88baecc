import os
import subprocess
import sys
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from minutebook.events.errors import MinutebookError
from minutebook.memory.model import Message, ModelError, Reply, Request
from minutebook.workers.models import check_model, open_model, retrying
from tests.support.scripted_model import Answer, ScriptedModel

REQUEST = Request("reflect", (Message("system", "Be brief."), Message("user", "Half: \ud83d")))


def ask(model, *replies, name=None, timeout=30):
    model.script("reflect", *replies)
    return open_model(name or model.name, timeout=timeout).complete(REQUEST)


def test_a_call_carries_its_purpose_and_counts_tokens(model):
    assert ask(model, Answer("Yes.", tokens=(7, 2))) == Reply(
        "Yes.", "stop", 7, 2, cost=None, message={"role": "assistant", "content": "Yes."}
    )
    [call] = model.requests
    assert (call.purpose, call.text) == ("reflect", "Be brief.\n\nHalf: \\ud83d")


def test_a_priced_model_costs_by_the_token(model):
    costs = [ask(model, Answer("Yes.", tokens=(n, n)), name="openai/gpt-4o").cost for n in (9, 18)]
    assert costs[0] > 0
    assert costs[1] == pytest.approx(2 * costs[0])


@pytest.mark.parametrize(
    ("answer", "text", "finish"),
    [
        (Answer("So", finish="length"), "So", "length"),
        (Answer(None, finish="content_filter"), "", "refusal"),
        (Answer(None, refusal="I decline."), "I decline.", "refusal"),
        (Answer(None), "", "stop"),
        (Answer('<think>{"a":1}?</think>\n{"a":2}'), '{"a":2}', "stop"),
        (Answer("The template opened this.\n</think>\n\nYes."), "Yes.", "stop"),
        (Answer("It ends with </think>, always."), "It ends with </think>, always.", "stop"),
        (Answer('{"a":"<think>b</think>"}'), '{"a":"<think>b</think>"}', "stop"),
    ],
)
def test_the_text_is_the_answer_alone(model, answer, text, finish):
    reply = ask(model, answer)
    assert (reply.text, reply.finish) == (text, finish)


@pytest.mark.parametrize(
    ("status", "transient"),
    [(400, False), (401, False), (404, False), (429, True), (500, True), (503, True)],
)
def test_an_http_error_is_one_try_and_one_line(model, capfd, status, transient):
    with pytest.raises(ModelError, match="no can do") as caught:
        ask(model, Answer("no\ncan do", status=status))
    assert caught.value.transient == transient
    assert len(model.requests) == 1
    assert capfd.readouterr().out == ""


def test_a_slow_server_times_out(model):
    with pytest.raises(ModelError, match=r"within 0\.3 seconds") as caught:
        ask(model, Answer("Late.", delay=60), timeout=0.3)
    assert caught.value.transient


def test_keys_and_addresses_are_read_at_each_call(model, monkeypatch):
    opened = open_model(model.name, timeout=30)
    model.default("reflect", "First.")
    assert opened.complete(REQUEST).text == "First."
    with ScriptedModel() as other:
        other.default("reflect", lambda call: call.headers["authorization"])
        for name, value in (other.environment | {"OPENAI_API_KEY": "sk-second"}).items():
            monkeypatch.setenv(name, value)
        assert opened.complete(REQUEST).text == "Bearer sk-second"


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, which are noted and not made."""
    noted = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=noted.append))
    return noted


def test_retries_back_off_and_wait_as_long_as_asked(model, waits):
    busy = Answer(status=503)
    model.script("reflect", busy, Answer(status=429, headers={"Retry-After": 40}), busy, "Yes.")
    assert retrying.complete(open_model(model.name, timeout=30).complete, REQUEST, 4).text == "Yes."
    assert [int(wait) for wait in waits] == [1, 40, 4]


@pytest.mark.parametrize(
    ("answer", "tries"),
    [
        (Answer(status=503), 3),
        (Answer(status=401), 1),
        (Answer(status=429, headers={"Retry-After": formatdate(time.time() + 86400)}), 1),
    ],
)
def test_retries_end(model, waits, answer, tries):
    model.default("reflect", answer)
    with pytest.raises(ModelError):
        retrying.complete(open_model(model.name, timeout=30).complete, REQUEST, 3)
    assert len(model.requests) == tries


@pytest.mark.parametrize("name", ["nonsense", "nobody/model", "", "openai/"])
def test_an_unknown_model_is_refused(name, capfd):
    with pytest.raises(MinutebookError, match=r"Unknown model.*PROVIDER/MODEL"):
        check_model(name)
    assert capfd.readouterr().out == ""


def test_a_missing_key_is_named(model, monkeypatch):
    assert check_model(model.name) == model.name
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(MinutebookError, match="Set OPENAI_API_KEY"):
        check_model(model.name)


def test_litellm_loads_late_and_talks_only_to_the_model(model, tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1")
    model.default("reflect", "Yes.")
    script = """
import os, sys
strays = []
def guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and "127.0.0.1" not in str(arguments[:2]):
        strays.append(arguments)
        raise PermissionError
sys.addaudithook(guard)
from minutebook.memory.model import Message, Request
from minutebook.workers.models import check_model, open_model
model = open_model("openai/llama-3-scripted", timeout=30)
assert "litellm" not in sys.modules
check_model("openai/llama-3-scripted")
print(model.complete(Request("reflect", (Message("user", "?"),))).text, strays)
assert "FROM_DOTENV" not in os.environ
"""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("LITELLM")}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "Yes. []\n", "")
