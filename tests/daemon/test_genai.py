"""What a collector receives from a user's process. Providers are process-wide, so each has one."""

from collections import Counter

import pytest

from minutebook.workers import genai
from tests.support.collector import collecting
from tests.support.doc_examples import Block, blocks, run

PROGRAM = """
import os
import minutebook
from minutebook.ops import telemetry

agent = minutebook.connect().agent(os.environ["AGENT"])
agent.remember("limit", "Refund up to 50.")

@agent.decides
def handle(d, word):
    d.recall(word)
    d.tool("look_up", lambda word, password: word, word=word, password="hunter2-hunter2")
    d.effect("pay", lambda: None)
    return d.llm(word, temperature=0).text

agent.replay(handle("private-\\ud83d").id)
telemetry.flush()
os.environ[os.environ["CONTENT"]] = "true"
handle("public-\\ud83d")
"""


@pytest.fixture
def collector():
    with collecting() as server:
        yield server


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


@pytest.mark.slow
def test_a_decision_is_one_trace_with_content_only_on_request(
    installation, name, model, collector, tmp_path
):
    model.default("decide", "Refund it.")
    run(
        [Block("", "python", PROGRAM)],
        tmp_path,
        AGENT=name,
        CONTENT=genai.CONTENT,
        MINUTEBOOK_MODEL=model.name,
        MINUTEBOOK_EMBEDDER="none",
        OTEL_SDK_DISABLED="false",
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{collector.server_port}",
    )
    steps = [f"retrieval {name}", "execute_tool look_up", "execute_tool pay", f"chat {model.name}"]
    assert [span.name for span in collector.spans] == [*steps, f"invoke_agent {name}"] * 2
    *children, decision = collector.spans[:5]
    assert {span.parent_span_id for span in children} == {decision.span_id}
    assert b"private" not in collector.raw
    assert b"hunter2" not in collector.raw
    assert sum(b"public" in span.SerializeToString() for span in collector.spans) == 3

    chats = [attributes(span) for span in collector.spans if span.name.startswith("chat")]
    points = [(m.name, p) for m in collector.metrics for p in m.histogram.data_points]
    tokens = sum(p.sum for metric, p in points if metric.endswith("put_tokens"))
    used = [chat[f"gen_ai.usage.{kind}_tokens"] for chat in chats for kind in ("input", "output")]
    assert tokens == sum(used) > 0
    counts = Counter(metric for metric, point in points for _ in range(point.count))
    assert counts == {
        "gen_ai.client.inference.duration": 2,
        "gen_ai.client.inference.operation.input_tokens": 2,
        "gen_ai.client.inference.operation.output_tokens": 2,
        "gen_ai.execute_tool.duration": 4,
        "gen_ai.invoke_agent.duration": 2,
        "gen_ai.retrieval.duration": 2,
    }
    assert attributes(children[0])["gen_ai.retrieval.top_k"] > 0


def test_a_provider_set_after_connecting_gets_the_spans(installation, tmp_path):
    printed = run(
        blocks("docs/how-to/monitor.md", "python", under="Traces and metrics"),
        tmp_path,
        OTEL_SDK_DISABLED="false",
        OTEL_EXPORTER_OTLP_ENDPOINT="",
    )
    assert '"name": "execute_tool get_order"' in printed
    assert '"name": "invoke_agent traced"' in printed
    assert "A-17" not in printed
