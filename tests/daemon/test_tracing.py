import pytest

from minutebook.ops import telemetry
from minutebook.ops.embedded.processes import wait_until
from tests.support.collector import collecting
from tests.support.corridor import CORRIDOR, corridor


@pytest.fixture
def spans(monkeypatch):
    """What a loopback OTLP collector receives."""
    telemetry.flush()
    with collecting() as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        for switch in ("OTEL_SDK_DISABLED", "OTEL_TRACES_EXPORTER"):
            monkeypatch.delenv(switch, raising=False)
        yield server.spans


def test_one_trace_leads_from_a_decision_through_the_jobs_that_it_caused(cli, name, spans):
    steps = ["decision", "reflect", "compile", "verify"]
    cli("run", name, "--env", CORRIDOR, "--max-actions", 1)
    telemetry.flush()
    assert wait_until(lambda: {span.name for span in spans} >= set(steps), 30)

    chain = [next(span for span in spans if span.name == step) for step in steps]
    assert [span.parent_span_id for span in chain[1:]] == [span.span_id for span in chain[:-1]]
    events = cli.log(name, "decision") + cli.log(name, "adoption")
    assert [event["trace_id"] for event in events] == [chain[-1].trace_id.hex()] * 2


def test_a_span_says_that_it_failed_and_does_not_quote_the_error(cli, name, spans):
    def fails():
        raise ConnectionError("no route to redis://:hunter2@cache")

    cli.error("run", name, "--env", corridor(on_step=fails), "--frozen")
    telemetry.flush()
    (span,) = spans
    assert span.status.code == span.status.STATUS_CODE_ERROR
    assert b"hunter2" not in span.SerializeToString()
