"""Tracing is process-wide, so each test runs a program of its own against a loopback collector."""

import os
import socket
import subprocess
import sys
import textwrap

import pytest

from tests.support.collector import collecting

ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
PRELUDE = """
import os
from opentelemetry import trace
from minutebook.ops.telemetry import configure, flush

def span(name):
    with trace.get_tracer("test").start_as_current_span(name) as current:
        assert current.get_span_context().trace_id

configure("tested")
"""


def names(collector):
    return [span.name for span in collector.spans]


def stderr_of(code, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(code)],
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_spans_are_exported_once_and_at_exit():
    with collecting() as collector:
        assert stderr_of("configure('again'); span('a')", **{ENDPOINT: collector.url}) == ""
    assert (names(collector), collector.services) == (["a"], {"tested"})
    assert collector.paths == ["/v1/traces"]


def test_each_job_goes_where_its_environment_says():
    with collecting() as first, collecting() as second:
        code = f"""
            def job(name, **variables):
                os.environ.update(variables)
                span(name)
                flush()
                for variable in variables:
                    del os.environ[variable]

            job("nowhere")
            job("a", {ENDPOINT}="{first.url}")
            job("b", OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="{second.url}/spans")
            job("nowhere", {ENDPOINT}="")
            job("nowhere", {ENDPOINT}="{first.url}", OTEL_TRACES_EXPORTER="none")
            job("c", {ENDPOINT}="{first.url}")
        """
        assert stderr_of(code) == ""
    assert (names(first), names(second), second.paths) == (["a", "c"], ["b"], ["/spans"])


def test_a_disabled_sdk_exports_nothing_but_still_makes_trace_ids():
    with collecting() as collector:
        stderr_of("span('a')", OTEL_SDK_DISABLED="true", **{ENDPOINT: collector.url})
    assert collector.paths == []


def test_a_forked_child_exports_its_own_spans_only():
    code = """
        span("sent"); flush(); span("pending")
        if os.fork() == 0:
            span("child"); flush(); os._exit(0)
        assert os.wait()[1] == 0
    """
    with collecting() as collector:
        stderr_of(code, **{ENDPOINT: collector.url})
    assert sorted(names(collector)) == ["child", "pending", "sent"]


def test_a_stalled_collector_is_tried_once_and_warned_of_once():
    with collecting(stalls=True) as collector:
        warnings = stderr_of("for _ in range(50): span('a'); flush()", **{ENDPOINT: collector.url})
    assert len(collector.paths) == 1
    assert len(warnings.splitlines()) == 1


@pytest.mark.parametrize("template", ["http://127.0.0.1:{}", "http://[{}"])
def test_a_closed_port_or_a_bad_url_is_one_warning(template):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = template.format(closed.getsockname()[1])
        warnings = stderr_of("for _ in range(50): span('a'); flush()", **{ENDPOINT: url})
    assert len(warnings.splitlines()) == 1
    assert "OTEL_EXPORTER_OTLP" in warnings
