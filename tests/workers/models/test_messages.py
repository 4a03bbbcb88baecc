"""What a reply holds, and what each provider gets back in the next request."""

import gzip
import json
from itertools import chain, count

import pytest

from minutebook.memory.model import Message, ModelError, Request
from minutebook.workers.models import open_model
from tests.support.chat_server import Answer, event, tool_call

TOOLS = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]
BLOCKS = [
    {"type": "thinking", "thinking": "Look it up. ", "signature": "c2lnbmVkMQ=="},
    {"type": "redacted_thinking", "data": "aGlkZGVu"},
    {"type": "thinking", "thinking": "", "signature": "c2lnbmVkMg=="},
    {"type": "text", "text": "One moment."},
    {"type": "tool_use", "id": "toolu_1", "name": "find", "input": {"order": 7}},
]


def next_turn(reply):
    calls = reply.tool_calls or ()
    results = [{"role": "tool", "tool_call_id": one["id"], "content": "Found."} for one in calls]
    return [json.loads(json.dumps(reply.message)), *(results or [{"role": "user", "content": "?"}])]


def claude(streamed):
    usage = {"input_tokens": 9, "output_tokens": 4}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    if not streamed:
        return message | {"content": BLOCKS, "stop_reason": "tool_use"}
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(BLOCKS):
        later = [key for key in ("thinking", "signature", "text") if key in block]
        start = block | dict.fromkeys(later, "")
        deltas = [{"type": f"{key}_delta", key: block[key]} for key in later]
        if "input" in block:
            start["input"] = {}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": one} for one in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    events.append({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage})
    return [*map(event, events), event({"type": "message_stop"})]


@pytest.mark.parametrize(
    "answer",
    [
        Answer("refund", reasoning="It is late."),
        Answer("<think>It is late.</think>\n\nrefund"),
        Answer("\n<thinking>It is late.</thinking>refund"),
    ],
)
def test_reasoning_is_kept_apart(call, answer, streamed):
    reply = call(answer, streamed=streamed)
    assert (reply.text, reply.reasoning) == ("refund", "It is late.")
    assert reply.message["content"] == "refund"


def test_reasoning_that_is_cut_off_is_no_answer(call, streamed):
    reply = call(Answer("<think>It is", finish="length"), streamed=streamed)
    assert (reply.text, reply.reasoning, reply.finish) == ("", "It is", "length")


def test_a_refusal_has_its_words(call, streamed):
    reply = call(Answer(None, refusal="I decline."), streamed=streamed)
    assert (reply.text, reply.finish) == ("I decline.", "refusal")


def test_openai_gets_back_only_the_keys_that_it_knows(call, model, streamed):
    calls = [tool_call("find", "call_1", order=7), tool_call("find", "call_2", order=8)]
    reply = call(Answer(None, tool_calls=calls), streamed=streamed, tools=TOOLS)
    assert reply.message == {"role": "assistant", "content": None, "tool_calls": calls}
    assert reply.tool_calls == calls
    last = call("Done.", streamed=streamed, after=next_turn(reply))
    assert model.requests[1].messages[1]["tool_calls"] == calls
    assert last.message == {"role": "assistant", "content": "Done."}


def test_claude_gets_back_its_signed_blocks_in_order(call, model, streamed):
    name, answer = "anthropic/claude-sonnet-4-5", Answer(raw=claude(streamed))
    options = {"tools": TOOLS, "thinking": {"type": "enabled", "budget_tokens": 1024}}
    reply = call(answer, name, streamed=streamed, **options)
    assert (reply.text, reply.reasoning) == ("One moment.", "Look it up. ")
    assert (reply.input_tokens, reply.output_tokens) == (9, 4)
    assert reply.cost > 0
    call(answer, name, streamed=streamed, after=next_turn(reply), **options)
    assert model.requests[1].messages[1] == {"role": "assistant", "content": BLOCKS}
    assert model.requests[1].body["thinking"] == options["thinking"]


def test_claude_stopping_short_is_an_error(call):
    with pytest.raises(ModelError):
        call(Answer(raw=claude(True)[:-2]), "anthropic/claude-sonnet-4-5", streamed=True)


def test_closing_claudes_stream_closes_its_connection(model):
    delta = {"type": "content_block_delta", "index": 0}
    words = (event(delta | {"delta": {"type": "text_delta", "text": f"{n} "}}) for n in count())
    model.script("decide", Answer(raw=chain(claude(True)[:1], words)))
    opened = open_model("anthropic/claude-sonnet-4-5", timeout=30)
    stream = opened.stream(Request("decide", (Message("user", "?"),)))
    assert next(stream) == "0 "
    stream.close()
    assert model.hung_up.wait(10)


def test_gemini_gets_back_its_thought_signature(call, model, streamed):
    parts = [
        {"text": "Look it up.", "thought": True},
        {"functionCall": {"name": "find", "args": {"order": 7}}, "thoughtSignature": "c2lnbmVk"},
    ]
    body = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 4, "totalTokenCount": 13},
    }
    name, answer = "gemini/gemini-2.5-flash", Answer(raw=[event(body)] if streamed else body)
    reply = call(answer, name, streamed=streamed, tools=TOOLS)
    assert (reply.text, reply.reasoning) == ("", "Look it up.")
    call(answer, name, streamed=streamed, after=next_turn(reply), tools=TOOLS)
    sent = model.requests[1].body["contents"][1]["parts"]
    assert [part["thoughtSignature"] for part in sent if "function_call" in part] == ["c2lnbmVk"]


def test_a_gateway_gets_back_its_signatures_where_it_put_them(call, model, streamed):
    detail = {"type": "reasoning.text", "index": 0}
    signed = tool_call("find") | {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    details = [detail | {"text": "Look it up.", "signature": "c2lnbmVk"}]
    message = {"role": "assistant", "reasoning_details": details, "tool_calls": [signed]}
    raw = {"id": "1", "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}
    if streamed:
        parts = {"text": "Look "}, {"text": "it up."}, {"signature": "c2lnbmVk"}
        choices = [{"delta": {"reasoning_details": [detail | part]}} for part in parts]
        choices += [{"delta": {"tool_calls": [signed | {"index": 0}]}}]
        choices += [{"delta": {}, "finish_reason": "tool_calls"}]
        raw = [event({"id": "1", "choices": [{"index": 0} | choice]}) for choice in choices]
    call("Done.", after=next_turn(call(Answer(raw=raw), streamed=streamed)))
    assert model.requests[1].messages[1] == message


PREFIXES = {
    "/chat/completions": "openai/",
    "/messages": "anthropic/",
    "/responses": "openai/responses/",
}
UNREADABLE = {
    "test_background_mode_reasoning_vcr",
    "test_background_mode_streaming_without_starting_after_vcr",
    "test_openai_responses_model_file_search_tool",
    "test_openai_responses_model_file_search_tool_with_results",
    "test_openai_responses_raw_cot_stream_openrouter",
}
"""litellm raises on an answer in each: a queued job, a file's citation, a stream's comment."""


def parts_of(path, response):
    """The blocks of an answer or the deltas of a stream, read without litellm."""
    if isinstance(response, str):
        lines = [line[5:] for line in response.splitlines() if line.startswith("data: {")]
        events = list(map(json.loads, lines))
        if path == "/responses":
            return parts_of(path, events[-1]["response"])
        if path == "/messages":
            return [one.get("delta") or one.get("content_block", {}) for one in events]
        return [choice["delta"] for one in events for choice in one["choices"]]
    if path == "/responses":
        items = response["output"]
        return items + [p for item in items if item["type"] == "message" for p in item["content"]]
    return response["content"] if path == "/messages" else [response["choices"][0]["message"]]


def test_real_answers_keep_their_text_and_send_back_their_signatures(data, call, model):
    with gzip.open(data / "providers/exchanges.jsonl.gz") as file:
        rows = [row for row in map(json.loads, file) if row["status"] == 200]
    unreadable, signatures = set(), 0
    for row in rows:
        path, response = row["path"], row["response"]
        name, streamed = PREFIXES[path] + row["request"]["model"], isinstance(response, str)
        answer = Answer(raw=[response] if streamed else response)
        try:
            reply = call(answer, name, streamed=streamed)
        except ModelError:
            unreadable.add(row["recording"])
            continue
        parts = parts_of(path, response)
        key = "content" if path == "/chat/completions" else "text"
        assert reply.text == "".join(part.get(key) or "" for part in parts), row["recording"]
        call(answer, name, streamed=streamed, after=next_turn(reply))
        sent = json.dumps(model.requests[-1].body)
        for part in parts:
            key = {"reasoning": "encrypted_content", "redacted_thinking": "data"}
            if signature := part.get(key.get(part.get("type"), "signature")):
                assert signature in sent, row["recording"]
                signatures += 1
    assert unreadable <= UNREADABLE
    assert signatures > 20
