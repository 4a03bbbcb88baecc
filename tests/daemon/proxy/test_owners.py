"""Two agents share the server's account at the provider, and not what is stored there."""

import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from minutebook.daemon.proxy.owners import Owner
from minutebook.events.errors import DatabaseError
from minutebook.memory.apis import CHAT as CHAT_API
from minutebook.memory.apis import MESSAGES as MESSAGES_API
from minutebook.memory.apis import RESPONSES as RESPONSES_API
from minutebook.memory.apis.stored import Reference
from tests.support.api import serving
from tests.support.chat_server import event
from tests.support.provider import Raw

CHAT, RESPONSES = "/openai/chat/completions", "/openai/responses"
MESSAGES = "/anthropic/v1/messages"
COUNTING = {RESPONSES: "/input_tokens", MESSAGES: "/count_tokens"}


def client(api, agent):
    return api.client(api.key("agent", [agent], proxy=True).key, f"/v1/agents/{agent}")


@pytest.fixture
def other(api, name):
    return client(api, f"{name}-other")


@pytest.fixture
def stored():
    return f"id_{uuid4().hex}"


def content(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


def cases(x):
    """Yield a route, a request, its answer that gives the id `x`, and requests that name it."""
    file = {"type": "input_file", "file_id": x}
    cited = {"annotations": [{"type": "container_file_citation", "file_id": x}]}
    container = [
        {"tools": [{"type": "code_interpreter", "container": x}]},
        {"tools": [{"type": "shell", "environment": {"container_id": x}}]},
        {"input": [{"type": "code_interpreter_call", "container_id": x}]},
    ]
    files = [
        {"input": [{"role": "user", "content": [file]}]},
        {"input": [{"type": "function_call_output", "output": [file]}]},
        {"tools": [{"container": {"type": "auto", "file_ids": [x]}}]},
        {"tools": [{"input_image_mask": {"file_id": x}}]},
        {"prompt": {"variables": {"report": file}}},
    ]
    items = [
        {"input": [{"type": "item_reference", "id": x}]},
        {"input": [{"id": x}]},
        {"input": [{"type": "reasoning", "id": x, "summary": []}]},
        {"input": [{"type": "mcp_approval_response", "approval_request_id": x}]},
    ]
    earlier = [{"previous_response_id": x}, {"prompt_cache_options": {"comparison_response_id": x}}]
    hosted = {"tools": [{"type": "code_execution_20250825"}]}
    yield RESPONSES, {}, {"id": x}, earlier
    yield RESPONSES, {}, {"output": [{"id": x}]}, items
    yield RESPONSES, {}, [{"type": "response.output_item.added", "item": {"id": x}}], items[:1]
    yield RESPONSES, hosted | {"store": False}, {"output": [{"container_id": x}]}, container
    yield RESPONSES, {}, {"output": [{"content": [cited]}]}, files

    audio, heard = {"audio": {"id": x}}, {"audio": {"voice": "ash"}}
    yield CHAT, heard, {"choices": [{"message": audio}]}, [{"messages": [audio]}]
    yield CHAT, heard, [{"choices": [{"delta": audio}]}], [{"messages": [audio]}]

    box, follows = {"container": {"id": x}}, {"previous_message_id": x}
    made = {"content": {"content": [{"type": "bash_code_execution_output", "file_id": x}]}}
    document = {"type": "document", "source": {"type": "file", "file_id": x}}
    uploads = [
        content({"type": "container_upload", "file_id": x}),
        content({"type": "tool_result", "content": [document]}),
    ]
    yield MESSAGES, hosted, box, [{"container": x}, box]
    yield MESSAGES, hosted, [{"type": "message_delta", "delta": box}], [box]
    yield MESSAGES, hosted, {"content": [made]}, uploads
    yield MESSAGES, {"thread": {"type": "create"}}, {"id": x}, [{"thread": follows}]
    yield MESSAGES, {"diagnostics": {}}, [{"message": {"id": x}}], [{"diagnostics": follows}]


@pytest.mark.parametrize("case", range(len(list(cases("")))))
def test_only_the_agent_that_was_given_an_id_can_name_it(case, proxy, other, provider, stored):
    route, request, answer, naming = list(cases(stored))[case]
    provider.answer = lambda _: Raw(answer if isinstance(answer, dict) else map(event, answer))
    assert stored in proxy.post(route, json=request).text

    for path in {route, route + COUNTING.get(route, "")}:
        for body in naming:
            provider.sent.clear()
            refused = other.post(path, json=body)
            assert (refused.is_client_error, provider.sent) == (True, []), body
            assert "not found" in refused.json()["error"]["message"]
            assert proxy.post(path, json=body).is_success


def test_another_agents_response_is_not_found(proxy, other, provider, stored):
    provider.answer = lambda _: Raw({"id": stored, "status": "queued"})
    proxy.post(RESPONSES, json={"background": True})
    message = f"Response with id '{stored}' not found."
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    for refused in (other.get(f"{RESPONSES}/{stored}"), other.post(f"{RESPONSES}/{stored}/cancel")):
        assert (refused.status_code, refused.json()) == (404, {"error": error})
    refused = other.post(RESPONSES, json={"previous_response_id": stored})
    assert (refused.status_code, len(provider.sent)) == (400, 1)
    assert refused.json()["error"]["code"] == "previous_response_not_found"

    provider.answer = lambda _: Raw({"id": stored, "output": [{"id": f"{stored}_item"}]})
    assert proxy.get(f"{RESPONSES}/{stored}").is_success
    assert other.post(RESPONSES, json={"input": [{"id": f"{stored}_item"}]}).status_code == 404


def test_an_id_is_owned_once_any_of_it_is_shown(proxy, other, provider, stored):
    created, done = event({"response": {"id": stored}}), threading.Event()

    def pieces():
        yield from (": open\n\n" + created[:-3], created[-3:-1], created[-1:])
        done.wait(30)

    provider.answer = lambda _: Raw(pieces())
    with proxy.stream("POST", RESPONSES, json={"stream": True}) as answer:
        chunks = answer.iter_text()
        assert next(text for text in chunks if stored in text).endswith(created)
        assert other.get(f"{RESPONSES}/{stored}").status_code == 404
    done.set()
    assert other.get(f"{RESPONSES}/{stored}").status_code == 404


def test_an_id_whose_owner_cannot_be_recorded_is_not_shown(proxy, provider, stored, monkeypatch):
    def failing(*_):
        raise DatabaseError("The disk is full.")

    monkeypatch.setattr(Owner, "receive", failing)
    provider.answer = lambda _: Raw({"id": stored})
    answer = proxy.post(RESPONSES, json={})
    assert (answer.status_code, stored in answer.text) == (503, False)


def test_what_was_made_elsewhere_is_its_first_users(proxy, other, stored):
    naming = [
        (RESPONSES, {"conversation": stored}),
        (RESPONSES, {"conversation": {"id": stored}}),
        (RESPONSES, {"tools": [{"type": "file_search", "vector_store_ids": [stored]}]}),
        (RESPONSES, {"prompt": {"id": stored}}),
        (CHAT, content({"type": "file", "file": {"file_id": stored}})),
    ]
    for route, body in naming:
        assert [one.post(route, json=body).status_code for one in (proxy, other)] == [200, 404]

    free = {"previous_response_id": f"{stored}_free"}
    assert other.post(RESPONSES, json=free | {"conversation": stored}).is_error
    assert proxy.post(RESPONSES, json=free).is_success  # The refused request claimed nothing.


def test_of_agents_that_claim_at_once_one_wins(session, name, stored):
    owners = [Owner(session, f"{name}-{n}", "openai") for n in range(4)]
    with ThreadPoolExecutor(len(owners)) as pool:
        for n in range(10):
            wanted = [[Reference("conversation", f"{stored}{n}")]] * len(owners)
            assert list(pool.map(Owner.claim, owners, wanted)).count(None) == 1


def test_guessing_an_id_beforehand_gains_nothing(proxy, other, provider, stored):
    provider.answer = lambda _: Raw({"error": {"message": "Not found."}}, 404)
    other.get(f"{RESPONSES}/{stored}")
    provider.answer = lambda _: Raw({"id": stored})
    proxy.post(RESPONSES, json={})
    assert [one.get(f"{RESPONSES}/{stored}").status_code for one in (other, proxy)] == [404, 200]


def test_ownership_lasts_and_is_not_inherited(proxy, provider, stored, session, cli, name, owner):
    provider.answer = lambda _: Raw({"id": stored})
    proxy.post(RESPONSES, json={"input": "Hi"}, headers={"Minutebook-Subject": "ann"})
    cli("fork", name, f"{name}-fork")
    cli("erase", name, "--subject", "ann")
    cli("rebuild", name)
    with serving(session) as second:
        fetched = [client(second, a).get(f"{RESPONSES}/{stored}") for a in (f"{name}-fork", name)]
    assert [one.status_code for one in fetched] == [404, 200]
    assert stored not in str(owner.execute("SELECT * FROM owners").fetchall())


def test_a_call_that_stores_nothing_asks_for_no_owner(proxy, monkeypatch):
    monkeypatch.delattr(Owner, "claim")
    monkeypatch.delattr(Owner, "receive")
    own_tool = content({"type": "tool_use", "id": "t", "name": "read", "input": {"file_id": "a"}})
    for route, body in ((CHAT, {}), (MESSAGES, own_tool), (RESPONSES, {"store": False})):
        assert proxy.post(route, json=body).is_success


def test_two_agents_do_not_share_an_idempotency_key(proxy, other, provider):
    for one in (proxy, proxy, other):
        one.post(CHAT, json={}, headers={"Idempotency-Key": "order-7"})
    first, retry, others = (sent.headers["idempotency-key"] for sent in provider.sent)
    assert first == retry != others


@pytest.mark.parametrize(
    ("codec", "body", "rests"),
    [
        (RESPONSES_API, {"input": [{"id": "msg_1"}]}, True),
        (RESPONSES_API, {"input": [{"type": "image_generation_call", "id": "ig_1"}]}, True),
        (RESPONSES_API, {"input": [{"id": "msg_1", "role": "assistant", "content": "Hi"}]}, True),
        (RESPONSES_API, {"input": [{"role": "assistant", "content": "Hi"}]}, False),
        (CHAT_API, {"messages": [{"audio": {"id": "audio_1"}}]}, True),
        (MESSAGES_API, content({"source": {"file_id": "file_1"}}), True),
    ],
)
def test_a_rerun_fetches_nothing_by_id(codec, body, rests):
    assert codec.rests_on_provider(body) == rests
