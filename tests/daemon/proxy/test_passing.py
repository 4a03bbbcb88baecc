import json
import threading

import httpx
import pytest

from minutebook.daemon.api import server
from minutebook.daemon.service.decisions import calls, recording
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis import APIS
from minutebook.ops.embedded.processes import wait_until
from minutebook.workers.models.upstream import Upstream
from tests.support.api import serving
from tests.support.provider import KEY, Raw, Say, chat_chunk

CHAT = "/openai/chat/completions"
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Can I return a lamp?"}]}
REQUESTS = {
    CHAT: ASKED,
    "/openai/responses": {"model": "m", "input": "Can I return a lamp?"},
    "/anthropic/v1/messages": ASKED | {"max_tokens": 9},
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", REQUESTS)
def test_a_call_recalls_and_replays(route, stream, proxy, provider, book):
    provider.answer = lambda _: Say("Let me see.", [("find", {"order": 7})])
    request = REQUESTS[route] | {"stream": stream}
    bare = proxy.post(route, json=request).headers["minutebook-decision"]
    book.remember("lamps", "Lamps may be returned for 30 days.")
    noted = proxy.post(route, json=request).headers["minutebook-decision"]

    assert provider.sent[0].body == request
    assert "returned for 30 days" in provider.sent[1].text
    story = book.why(noted)
    assert (story.via, story.actor[:4], story.items[0].name) == ("proxy", "key:", "lamps")
    asked = [{"name": "find", "arguments": '{"order": 7}'}]
    assert story.ending.result == {"text": "Let me see.", "tool_calls": asked}
    assert book.replay(bare).identical
    assert book.replay(noted).identical
    assert book.whatif(0, noted).unknown == 1
    assert book.whatif(0, noted, call_model=True).unchanged == 1
    assert (len(provider.sent), provider.sent[2].body) == (3, request)


def test_an_error_and_its_rate_limits_pass_and_the_key_does_not(proxy, provider, book, cli, name):
    limits = {"retry-after": "7", "x-ratelimit-remaining-tokens": "0"}
    error = {"error": {"message": f"Slow down, {KEY}."}}
    provider.answer = lambda _: Raw(error, 429, limits | {"set-cookie": "a=b", "x-echo": KEY})
    answer = proxy.post(CHAT, json=ASKED, headers={"Minutebook-Subject": "c-41", "Cookie": "c=d"})

    assert (answer.status_code, answer.json()["error"]["message"]) == (
        429,
        "Slow down, [redacted].",
    )
    assert limits.items() <= answer.headers.items()
    assert not {"set-cookie", "x-echo"} & set(answer.headers)
    (sent,) = provider.sent
    assert sent.headers["authorization"] == f"Bearer {KEY}"
    assert not {"minutebook-subject", "cookie"} & set(sent.headers)
    decision = answer.headers["minutebook-decision"]
    assert book.why(decision).ending.failed
    assert book.replay(decision).identical
    version = book.remember("lamps", "Lamps may be returned.")
    assert (book.whatif(version, call_model=True).unknown, len(provider.sent)) == (1, 1)
    assert KEY not in json.dumps(cli.log(name))


def test_a_key_that_a_stream_splits_is_still_taken_out(proxy, provider):
    whole = chat_chunk(content=KEY)
    cut = whole.index(KEY) + 9
    provider.answer = lambda _: Raw([whole[:cut], whole[cut:]])
    assert proxy.post(CHAT, json=ASKED).text == whole.replace(KEY, "[redacted]")


def test_a_secret_in_pieces_is_not_shown_on_record(proxy, provider, cli, name, book):
    pieces = ["Use sk-ant-api03-", "Zq81LmN0pQ", "r5StUv7WxYz3AbCdEf9GhIjK"]
    provider.answer = lambda _: Raw([*(chat_chunk(content=p) for p in pieces), "data: [DONE]\n\n"])
    answer = proxy.post(CHAT, json=ASKED | {"stream": True})
    assert pieces[2] in answer.text
    assert pieces[2] not in json.dumps(cli.log(name))
    assert book.replay(answer.headers["minutebook-decision"]).identical


def test_a_stream_arrives_as_it_comes_and_a_hang_up_is_on_record(proxy, provider, book):
    seen = threading.Event()

    def pieces():
        yield chat_chunk(content="Yes,")
        assert seen.wait(30)
        while not provider.hung_up.wait(0.05):
            yield ": waiting\n\n"

    provider.answer = lambda _: Raw(pieces())
    with proxy.stream("POST", CHAT, json=ASKED | {"stream": True}) as answer:
        assert "Yes," in next(answer.iter_text())
    seen.set()

    decision = answer.headers["minutebook-decision"]
    assert provider.hung_up.wait(30)
    assert wait_until(lambda: book.why(decision).ending, 30)
    story = book.why(decision)
    assert (story.ending.failed, story.calls[-1].reply["text"]) == (True, "Yes,")
    assert "hung up" in story.ending.result["message"]
    assert book.replay(decision).identical


def test_so_is_a_hang_up_before_any_answer(proxy, provider, book):
    gone = threading.Event()
    provider.answer = lambda _: gone.wait(30) and Say("Too late.")
    book.remember("lamps", "Lamps may be returned.")
    with pytest.raises(httpx.ReadTimeout):
        proxy.post(CHAT, json=ASKED, timeout=3)
    assert wait_until(lambda: book.why(book.decisions()[0].id).ending, 20)
    gone.set()
    assert "hung up" in book.why(book.decisions()[0].id).ending.result["message"]


def test_a_stream_that_breaks_off_breaks_for_the_caller_too(proxy, provider, book):
    provider.answer = lambda _: Raw([chat_chunk(content="Yes,"), None])
    with pytest.raises(httpx.RemoteProtocolError):
        proxy.post(CHAT, json=ASKED | {"stream": True})
    assert "failed with" in book.why(book.decisions()[0].id).ending.result["message"]


@pytest.mark.parametrize(
    ("pieces", "cause"),
    [
        ([chat_chunk(content="Your refund is")], "before it held a whole reply"),
        (["<html>Sign in</html>"], "before it held a whole reply"),
        ([chat_chunk(content="Yes"), 'data: {"error": {"message": "Busy."}}\n', "\n"], "Busy."),
    ],
)
def test_an_answer_that_is_not_whole_fails_its_decision(pieces, cause, proxy, provider, book):
    provider.answer = lambda _: Raw(pieces)
    answer = proxy.post(CHAT, json=ASKED | {"stream": True})
    assert answer.text == "".join(pieces)
    assert cause in book.why(answer.headers["minutebook-decision"]).ending.result["message"]


def test_a_server_that_stops_during_a_stream_records_that(
    session, name, provider, book, monkeypatch
):
    def pieces():
        while not provider.hung_up.wait(0.05):
            yield chat_chunk(content="la")

    provider.answer = lambda _: Raw(pieces())
    monkeypatch.setattr(server, "_GRACE_SECONDS", 0.1)
    with httpx.Client() as client:
        with serving(session) as api:
            key = {"x-api-key": api.key("agent", [name], proxy=True).key}
            url = f"{api.url}/v1/agents/{name}{CHAT}"
            answer = client.send(
                client.build_request("POST", url, json=ASKED, headers=key), stream=True
            )
        story = book.why(answer.headers["minutebook-decision"])
    assert "server stopped" in story.ending.result["message"]


@pytest.mark.parametrize(
    ("module", "function", "sent"), [(recording, "append_opening", 0), (calls, "_usage", 1)]
)
def test_what_cannot_be_recorded_is_refused(module, function, sent, proxy, provider, monkeypatch):
    real = getattr(module, function)

    def failing(*arguments):
        if sent and arguments[0].sort != "llm":
            return real(*arguments)
        raise MinutebookError("The disk is full.")

    monkeypatch.setattr(module, function, failing)
    answer = proxy.post(CHAT, json=ASKED)
    assert (answer.is_error, len(provider.sent)) == (True, sent)
    assert "The disk is full" in answer.json()["error"]["message"]


@pytest.mark.parametrize(
    ("content", "headers", "cause"),
    [
        (b"{", {}, "not JSON"),
        (b'{"conversation": "a", "conversation": null}', {}, "'conversation' twice"),
        (b"[]", {}, "not a JSON object"),
        (b'{"a":' * 200 + b"1" + b"}" * 200, {}, "nested"),
        (b"{}", {"Minutebook-Subject": b"\xe9"}, "not UTF-8"),
        (b"{}", {"Minutebook-Subject": ""}, "subject is empty"),
        (b"{}", {"Minutebook-Conversation": "c" * 300}, "cannot name a conversation"),
    ],
)
def test_bad_input_is_refused_with_its_cause(content, headers, cause, proxy, provider):
    answer = proxy.post(CHAT, content=content, headers=headers)
    assert answer.is_client_error
    assert cause in answer.json()["error"]["message"]
    assert provider.sent == []


@pytest.mark.parametrize(
    "odd", [{}, {"messages": 7}, {"messages": [7, {"role": [], "content": {}}]}]
)
def test_a_request_that_only_the_provider_can_judge_is_passed_on(odd, proxy, provider, book):
    book.remember("lamps", "Lamps may be returned.")
    provider.answer = lambda _: Raw({"error": {"message": "Bad."}}, 400)
    for route in REQUESTS:
        assert proxy.post(route, json=odd).json() == {"error": {"message": "Bad."}}


def test_only_a_proxy_key_for_that_agent_is_let_in(api, name, provider, cli):
    def status(key):
        return (
            api.client()
            .post(f"/v1/agents/{name}{CHAT}", json=ASKED, headers={"x-api-key": key})
            .status_code
        )

    made = cli("keys", "create", name, "--agent", name, "--proxy")["key"]
    others = "", api.key("operator").key, api.key("agent", ["other"], proxy=True).key
    assert [status(key) for key in (*others, made)] == [401, 403, 403, 200]
    assert len(provider.sent) == 1


def test_a_provider_that_is_missing_or_away_is_named(proxy, provider, book, monkeypatch):
    provider.__exit__()
    away = proxy.post(CHAT, json=ASKED)
    assert (away.status_code, book.why(away.headers["minutebook-decision"]).ending.failed) == (
        502,
        True,
    )
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "Set OPENAI_API_KEY" in proxy.post(CHAT, json=ASKED).text


def test_a_stored_response_is_fetched_and_cancelled_and_never_rerun(proxy, provider, book):
    request = REQUESTS["/openai/responses"] | {"background": True}
    decision = proxy.post("/openai/responses", json=request).headers["minutebook-decision"]
    provider.answer = lambda sent: Raw({"asked": [sent.method, sent.path]})
    fetched = proxy.get("/openai/responses/resp_1?stream=false").json()["asked"]
    assert fetched == ["GET", "/v1/responses/resp_1?stream=false"]
    cancelled = proxy.post("/openai/responses/resp_1/cancel").json()["asked"]
    assert cancelled == ["POST", "/v1/responses/resp_1/cancel"]
    assert proxy.get("/openai/responses/%2E%2E").status_code == 400

    version = book.remember("lamps", "Lamps may be returned.")
    assert book.whatif(version, decision, call_model=True).unknown == 1
    assert len(provider.sent) == 3


def test_tokens_are_counted_and_other_endpoints_are_refused(proxy, provider):
    provider.answer = lambda sent: Raw(sent.body)
    assert proxy.post("/anthropic/v1/messages/count_tokens", json=ASKED).json() == ASKED
    assert "embeddings" in proxy.post("/openai/embeddings", json={}).json()["error"]["message"]
    assert len(provider.sent) == 1


def test_a_gateways_key_stays_with_the_gateway(provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_BASE")
    assert Upstream.of(APIS["chat"]).base_url == f"{provider.url}/v1"


def test_a_prefilled_reply_stays_last(proxy, provider, book):
    book.remember("lamps", "Lamps may be returned.")
    prefill = {"role": "assistant", "content": "Yes", "prefix": True}
    proxy.post(CHAT, json=ASKED | {"messages": [*ASKED["messages"], prefill]})
    asked, last = provider.sent[0].body["messages"]
    assert ("may be returned" in asked["content"], last) == (True, prefill)


def test_notes_leave_the_cached_prefix_alone(proxy, provider, book):
    book.remember("lamps", "Lamps may be returned.")
    caching = {"cache_control": {"type": "ephemeral"}}
    proxy.post("/anthropic/v1/messages", json=ASKED | {"system": "Be kind."} | caching)
    body = provider.sent[0].body
    own, notes = body["messages"][0]["content"]
    assert own == {"type": "text", "text": "Can I return a lamp?"} | caching
    assert (body["system"], "cache_control" in body | notes) == ("Be kind.", False)
