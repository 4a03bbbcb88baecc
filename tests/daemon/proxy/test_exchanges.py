"""Real exchanges with the three APIs pass through unchanged, and replay."""

import gzip
import json

import anthropic
import openai
import pytest

from minutebook.memory.apis import APIS
from tests.support.provider import Raw

ROUTES = {
    "/chat/completions": "/openai/chat/completions",
    "/responses": "/openai/responses",
    "/messages": "/anthropic/v1/messages",
}


@pytest.fixture
def exchanges(data, provider):
    """Yield each exchange, with the provider set to answer as it did."""

    def each():
        with gzip.open(data / "providers" / "exchanges.jsonl.gz") as lines:
            for row in map(json.loads, lines):
                body = row["response"]
                if isinstance(body, str):
                    body = [body[at : at + 997] for at in range(0, len(body), 997)]
                raw = Raw(body, row["status"])
                provider.answer = lambda _, raw=raw: raw
                yield row

    return each()


def test_through_the_proxy(exchanges, provider, proxy, api, name):
    count = 0
    for count, row in enumerate(exchanges, 1):  # noqa: B007
        content = json.dumps(row["request"], indent=1).encode()
        answer = proxy.post(ROUTES[row["path"]], content=content)
        assert (provider.sent[-1].content, answer.status_code) == (content, row["status"])
        streamed = isinstance(row["response"], str)
        assert (answer.text if streamed else answer.json()) == row["response"]

    report = api.as_("auditor", name).post("/replay", json={}).json()
    assert (report["identical"], len(provider.sent)) == (count, count) == (216, 216)


def test_through_the_wrapped_sdks(exchanges, provider, book, cli, name):
    plain = openai.OpenAI(max_retries=0), anthropic.Anthropic(max_retries=0)
    wrapped = [book.wrap(client) for client in plain]
    for row in exchanges:
        assert call(*wrapped, row) == call(*plain, row)
        assert provider.sent[-2].content == provider.sent[-1].content
    assert cli("replay", name, "--all")["identical"] == 216


def test_every_answer_is_read_and_every_request_takes_notes(exchanges):
    silent = 0
    for row in exchanges:
        api = next(api for api in APIS.values() if api.path.endswith(row["path"]))
        body, request = row["response"], row["request"]
        reply = api.reply(api.parse(body if isinstance(body, str) else json.dumps(body)))
        silent += row["status"] == 200 and not (reply.text or reply.tool_calls)
        before, after = api.messages(request), api.messages(api.with_notes(request, "NOTES"))
        assert sum(message.content.endswith("NOTES") for message in after) == 1
        assert after[: len(before) - 2] == before[:-2] or len(before) < 2
    assert silent < 15  # Those that are queued, or only use hosted tools.


def call(gpt, claude, row):
    request = dict(row["request"])
    known = {
        key: request.pop(key)
        for key in ("model", "messages", "max_tokens", "stream")
        if key in request
    }
    create = {
        "/chat/completions": gpt.chat.completions.create,
        "/responses": gpt.responses.create,
        "/messages": claude.beta.messages.create,
    }[row["path"]]
    try:
        answer = create(**known, extra_body=request, timeout=30)
    except openai.APIStatusError as error:
        return error.status_code, error.body
    return [part.to_dict(warnings=False) for part in (answer if known.get("stream") else [answer])]
