"""Each option works, or is refused by name."""

import subprocess
import sys
from dataclasses import replace

import pytest
from pydantic import BaseModel, Field

from minutebook.events.errors import MinutebookError
from minutebook.memory.call_options import checked_options, parse
from minutebook.memory.model import ModelError, Reply
from tests.support.chat_server import Answer, tool_call


class Line(BaseModel):
    amount: int
    note: str | None = None


class Refund(BaseModel):
    first: Line = Field(description="The dearest.")
    others: list[Line] = []


def test_a_class_is_sent_as_litellm_would_send_it(call, model):
    call("{}", response_format=Refund)
    call("{}", **checked_options({"response_format": Refund}))
    theirs, ours = model.requests
    assert ours.body == theirs.body
    assert ours.body["response_format"]["json_schema"]["strict"]


def test_checking_a_class_does_not_load_litellm():
    script = """
import sys, pydantic
from minutebook.memory.call_options import checked_options
checked_options({"response_format": pydantic.create_model("Line", amount=int)})
assert "litellm" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("text", ['{"amount": 3}', '```json\n{"amount": 3}\n```\n'])
def test_an_answer_is_parsed_and_recorded_without_the_instance(text):
    reply = parse(Reply.of(text, reasoning="Hm."), Line)
    assert reply.parsed == Line(amount=3)
    assert Reply(**reply.as_json()) == replace(reply, parsed=None)


@pytest.mark.parametrize(
    "reply", [Reply("No.", "refusal"), Reply("One moment.", tool_calls=[tool_call("find")])]
)
def test_a_reply_that_is_no_answer_is_not_parsed(reply):
    assert parse(reply, Line) == reply


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply('{"amount": 3}', "length"), "cut off.*max_tokens"),
        (Reply('{"amount": "all"}'), "does not fit Line: amount: "),
        (Reply("Three."), "does not fit Line: Invalid JSON"),
    ],
)
def test_an_answer_that_does_not_fit_names_the_cause(reply, cause):
    with pytest.raises(ModelError, match=cause):
        parse(reply, Line)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stream": True}, r"`stream=True`.*d\.stream"),
        ({"n": 3}, "`n=3`"),
        ({"extra_body": {"n": 3}}, "`n=3`"),
        ({"logprobs": True}, "`logprobs=True`"),
        ({"modalities": ["text", "audio"]}, "`modalities="),
        ({"num_retries": -1}, "`num_retries` must"),
        ({"num_retries": 1, "max_retries": 2}, "only one"),
        ({"response_format": dict}, "`response_format` must"),
    ],
)
def test_what_no_model_can_do_is_refused(options, message):
    with pytest.raises(MinutebookError, match=message):
        checked_options(options)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("openai/gpt-5", "temperature", 0),
        ("openai/gpt-4o", "temprature", 0),
        ("openai/gpt-4o", "metadata", {"team": "refunds"}),
        ("openai/gpt-4o", "caching", True),
        ("openai/gpt-4o", "tags", ["refunds"]),
        ("openai/scripted", "user", "alice"),
        ("openai/responses/gpt-5", "seed", 1),
        ("openai/responses/gpt-5", "extra_body", {"top_k": 1}),
        ("anthropic/claude-sonnet-4-5", "seed", 1),
        ("anthropic/claude-sonnet-4-5", "response_format", {"type": "json_object"}),
        ("gemini/gemini-2.5-flash", "min_p", 0.1),
    ],
)
def test_an_option_that_would_vanish_is_refused(call, model, streamed, name, option, value):
    with pytest.raises(ModelError, match=f"was not called.*{option}") as caught:
        call("Yes.", name, streamed=streamed, **{option: value})
    assert (caught.value.transient, model.requests) == (False, [])


def test_options_that_work_reach_the_server(call, model):
    sent = {"temperature": 0, "max_tokens": 5, "seed": 1, "stop": ["."], "top_k": 3}
    others = {"n": 1, "stream": False, "logprobs": False, "tools": None, "num_retries": 2}
    call("Yes.", **checked_options(sent | others), timeout=9, extra_headers={"X-Team": "a"})
    [request] = model.requests
    assert request.body.items() >= sent.items()
    assert request.headers["x-team"] == "a"


@pytest.mark.parametrize("how", [{"drop_params": True}, {"additional_drop_params": ["top_p"]}])
def test_an_option_is_dropped_on_request(call, model, how):
    assert call("Yes.", "openai/gpt-5", top_p=0.5, **how).text == "Yes."
    assert "top_p" not in model.requests[0].body


def test_a_call_has_its_own_time_out(call, streamed):
    with pytest.raises(ModelError, match=r"within 0\.2 seconds"):
        call(Answer("Late.", delay=60), streamed=streamed, timeout=0.2)
