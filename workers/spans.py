"""Tracing spans that hold no error messages, and so are safe to export."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.util.types import Attributes

_tracer = trace.get_tracer("minutebook")


@contextmanager
def traced(
    name: str,
    attributes: Attributes = None,
    *,
    kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    parent: Context | None = None,
) -> Iterator[trace.Span]:
    """Open a span. Of an error it records only the type, since a message may quote a secret."""
    with _tracer.start_as_current_span(
        name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield span
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
