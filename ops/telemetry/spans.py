"""The provider of spans."""

from collections.abc import Sequence

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

from minutebook.ops.telemetry.collectors import Collectors


def install(attributes: dict[str, str]) -> TracerProvider:
    provider = TracerProvider(resource=Resource.create(attributes))
    provider.add_span_processor(BatchSpanProcessor(_Exporter(), max_queue_size=16384))
    trace.set_tracer_provider(provider)
    return provider


class _Exporter(SpanExporter):
    def __init__(self) -> None:
        self._collectors = Collectors("TRACES")

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        sent = self._collectors.export(spans)
        return SpanExportResult.SUCCESS if sent else SpanExportResult.FAILURE
