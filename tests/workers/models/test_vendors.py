"""Where providers differ, in the bodies that each documents."""

import sys
from functools import partial

import pytest

from minutebook.events.errors import MinutebookError
from minutebook.memory.embedder import EmbedderError
from minutebook.memory.model import Message, ModelError, Request
from minutebook.workers.embedders import open_embedder
from minutebook.workers.models import check_model, open_model
from minutebook.workers.models.provider import _litellm
from tests.support.chat_server import Answer

CLAUDE, GEMINI, GPT = "anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash", "openai/gpt-4o"
QUOTA = "You exceeded your current quota, please check your plan and billing details."
OPENAI_NO_CREDIT = Answer(
    status=429,
    raw={"error": {"message": QUOTA, "type": "insufficient_quota", "code": "insufficient_quota"}},
)


def anthropic(status, kind, message):
    return Answer(status=status, raw={"type": "error", "error": {"type": kind, "message": message}})


def gemini(status, kind, message):
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34.5s"}
    error = {"code": status, "message": message, "status": kind, "details": [retry]}
    return Answer(status=status, raw={"error": error})


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        (CLAUDE, anthropic(400, "invalid_request_error", "Your credit balance is too low to go")),
        (GPT, OPENAI_NO_CREDIT),
        (GPT, Answer("Insufficient Balance", status=402)),
    ],
)
def test_no_credit_is_named_and_final(call, streamed, name, answer):
    with pytest.raises(ModelError, match="has no credit") as caught:
        call(answer, name, streamed=streamed)
    error = caught.value
    assert error.no_credit
    assert not any([error.transient, error.busy, error.bad_request])


@pytest.mark.parametrize(
    ("name", "answer", "wait"),
    [
        (CLAUDE, anthropic(529, "overloaded_error", "Overloaded"), None),
        (GEMINI, gemini(503, "UNAVAILABLE", "The model is overloaded. Try again later."), 34.5),
        (GEMINI, gemini(429, "RESOURCE_EXHAUSTED", QUOTA), 34.5),
    ],
)
def test_a_busy_provider_is_waited_for(call, streamed, name, answer, wait):
    with pytest.raises(ModelError) as caught:
        call(answer, name, streamed=streamed)
    assert (caught.value.busy, caught.value.transient, caught.value.wait) == (True, True, wait)


@pytest.mark.parametrize("provider", ["ollama", "ollama_chat"])
def test_ollama_gets_room_for_the_prompt_and_may_not_cut_it(model, monkeypatch, provider):
    monkeypatch.setenv("OLLAMA_API_BASE", model.environment["ANTHROPIC_API_BASE"])
    said = {"response": "Yes.", "message": {"role": "assistant", "content": "Yes."}, "done": True}
    model.default("decide", Answer(raw=said))

    def window(prompt, **options):
        request = Request("decide", (Message("user", prompt),), options=options)
        assert open_model(f"{provider}/qwen3", timeout=30).complete(request).text == "Yes."
        *_, body = (call.body for call in model.requests if call.purpose == "decide")
        assert (body["truncate"], body["shift"]) == (False, False)
        return body["options"]["num_ctx"]

    assert window("Hello.") == window("Hello there. " * 100) == 16_384
    assert window("7" * 40_000) == window("Hello.", max_tokens=40_000) == 65_536
    assert window("Hello.", num_ctx=2048) == 2048


def test_hugging_face_takes_its_usual_variable(monkeypatch):
    name = "huggingface/meta-llama/Llama-3.3-70B-Instruct"
    for variable in ("HF_TOKEN", "HUGGINGFACE_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(MinutebookError, match="HF_TOKEN"):
        check_model(name)
    monkeypatch.setenv("HF_TOKEN", "hf_loopback")
    assert check_model(name) == name


def test_vertex_is_refused_before_any_call_without_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    with pytest.raises(MinutebookError, match="pip install google-auth"):
        check_model("vertex_ai/gemini-2.5-flash")
    with pytest.raises(EmbedderError, match="pip install google-auth"):
        open_embedder("vertex_ai/text-embedding-005", timeout=30).embed(["a"])


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("cohere/embed-english-v3.0", ("search_query", "search_document")),
        ("gemini/gemini-embedding-001", ("RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT")),
        ("nvidia_nim/nvidia/nv-embedqa-e5-v5", ("query", "passage")),
        ("voyage/voyage-3", ("query", "document")),
    ],
)
def test_an_embedder_is_told_a_query_from_a_document(model, monkeypatch, name, roles):
    url, prefix = model.environment["OPENAI_API_BASE"], name.partition("/")[0].upper()
    monkeypatch.setenv(f"{prefix}_API_KEY", "loopback")
    monkeypatch.setattr(_litellm(), "embedding", partial(_litellm().embedding, api_base=url))
    model.embedding = lambda _: Answer(status=400)  # Only the request matters.
    for query, role in zip((True, False), roles, strict=True):
        with pytest.raises(EmbedderError):
            open_embedder(name, timeout=30).embed(["tea"], query=query)
        assert f"'{role}'" in str(model.bodies.pop())
