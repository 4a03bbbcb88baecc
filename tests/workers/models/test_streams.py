"""Streams and retries, as a handler's recorder gets them."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.memory.model import Message, ModelError, Request
from minutebook.workers import spans
from minutebook.workers.models import reasoning
from tests.support.chat_server import Answer, event, tool_call

SETTINGS = SimpleNamespace(model="openai/gpt-4o", model_timeout=30, model_attempts=2)
SOURCES = LiveSources(SETTINGS, find=None)


def request(**options):
    return Request("decide", (Message("user", "?"),), options=options)


def test_a_stream_ends_in_the_reply_that_a_call_gives(model):
    calls = [tool_call("find", order=7)]
    model.default("decide", Answer("One moment.", reasoning="Hm.", tool_calls=calls, tokens=(7, 2)))
    *pieces, reply = SOURCES.stream(None, request())
    assert pieces == ["One", " moment."]
    assert reply == SOURCES.complete(None, request())
    assert (reply.model, reply.output_tokens) == ("openai/gpt-4o", 2)
    assert reply.cost > 0


def test_a_piece_comes_before_the_next_is_written(model):
    seen = threading.Event()

    def pieces():
        yield from ("<th", "ink>Hm.</th", "ink>\n", "Yes")
        yield "." if seen.wait(10) else " (held back)"

    model.script("decide", Answer(pieces=pieces()))
    stream = SOURCES.stream(None, request())
    assert next(stream) == "Yes"
    seen.set()
    assert next(stream) == "."


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "think", "ing>", ">", " ", "a", ""])))
def test_pieces_join_to_the_answer_however_they_are_cut(pieces):
    assert "".join(reasoning.answer_pieces(iter(pieces))) == reasoning.split("".join(pieces))[1]


def test_a_stream_is_retried_before_its_first_piece(model):
    model.script("decide", Answer("", reasoning="Hm.", finish=None), "Yes.")
    assert list(SOURCES.stream(None, request()))[:-1] == ["Yes."]


BEGUN = event({"id": "1", "choices": [{"index": 0, "delta": {"content": "Yes"}}]})


@pytest.mark.parametrize(
    "answer",
    [
        Answer("Yes", finish=None),
        Answer(raw=[BEGUN], headers={"Content-Length": 9999}),
        Answer(raw=[BEGUN, event({"error": {"message": "Overloaded", "code": 503}})]),
    ],
)
def test_a_stream_that_breaks_later_is_an_error(model, answer):
    model.script("decide", answer, "Yes.")
    stream = SOURCES.stream(None, request())
    assert next(stream) == "Yes"
    with pytest.raises(ModelError):
        next(stream)
    assert len(model.requests) == 1


def test_closing_a_stream_closes_its_connection(model):
    model.script("decide", Answer(pieces=(f"{n} " for n in itertools.count())))
    stream = SOURCES.stream(None, request())
    next(stream)
    stream.close()
    assert model.hung_up.wait(10)


def test_the_span_is_never_the_consumers_on_any_thread(model, monkeypatch, caplog):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(spans, "_tracer", provider.get_tracer("test"))
    model.script("decide", Answer("One two three.", tokens=(7, 3)))
    stream = SOURCES.stream(None, request())
    with spans.traced("decision") as parent:
        assert next(stream) == "One"
        assert trace.get_current_span() is parent
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(list, stream).result()[-1].text == "One two three."
    chat, _ = exporter.get_finished_spans()
    assert chat.parent == parent.get_span_context()
    assert chat.attributes["gen_ai.usage.output_tokens"] == 3
    assert "Failed to detach" not in caplog.text


@pytest.mark.parametrize("option", ["num_retries", "max_retries"])
def test_a_call_says_how_often_it_is_retried(model, option):
    model.default("decide", Answer(status=503))
    with pytest.raises(ModelError):
        SOURCES.complete(None, request(**{option: 0}))
    assert len(model.requests) == 1


def test_only_a_built_in_handler_goes_without_its_temperature(model):
    model.default("decide", "Yes.")
    asked = "openai/gpt-5", request(temperature=0)
    assert LiveSources(SETTINGS, None, built_in=True).complete(*asked).text == "Yes."
    with pytest.raises(ModelError, match="temperature"):
        SOURCES.complete(*asked)


def test_a_closing_tag_is_found_one_character_at_a_time():
    content = f"<thinking>{'Hm, </think>. ' * 20}</thinking>\n\nYes."
    assert list(reasoning.answer_pieces(iter(content))) == [*"Yes."]
