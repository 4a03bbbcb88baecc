"""Sets up spans and metrics. Spans always exist, for events' trace ids, but export is opt-in.

Where they go is read from the `OTEL_*` variables at each export, not at start-up, because a
long-lived worker runs each job under the environment of the command that caused it.
"""

import os
from collections.abc import Sequence

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
from opentelemetry.sdk.metrics.export import (
    AggregationTemporality,
    MetricExporter,
    MetricExportResult,
    MetricsData,
    PeriodicExportingMetricReader,
)
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

from minutebook.ops.collectors import Collectors, is_wanted

_providers: list[TracerProvider | MeterProvider] = []


def configure(service: str, *, guest: bool = False) -> None:
    """Install providers, unless this process already has a tracer provider, ours or its own.

    A provider can be set only once. So a guest in a user's process sets none unless it has
    somewhere to export to, and leaves the user free to set theirs later.
    """
    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    tracing, metering = (not guest or is_wanted(signal) for signal in ("TRACES", "METRICS"))
    resource = Resource.create({SERVICE_NAME: os.environ.get("OTEL_SERVICE_NAME") or service})
    # A provider that sees this variable makes no trace ids, for good. It stops the export instead.
    disabled = os.environ.pop("OTEL_SDK_DISABLED", None)
    if tracing:
        tracers = TracerProvider(resource=resource)
        tracers.add_span_processor(BatchSpanProcessor(_Spans(), max_queue_size=16384))
        trace.set_tracer_provider(tracers)
        _providers.append(tracers)
    if metering and not isinstance(metrics.get_meter_provider(), MeterProvider):
        meters = MeterProvider([PeriodicExportingMetricReader(_Metrics())], resource)
        metrics.set_meter_provider(meters)
        _providers.append(meters)
    if disabled is not None:
        os.environ["OTEL_SDK_DISABLED"] = disabled


def flush() -> None:
    """Export what is finished now, under the present environment. Also happens at exit."""
    for provider in _providers:
        provider.force_flush()


class _Spans(SpanExporter):
    def __init__(self) -> None:
        self._collectors = Collectors("TRACES")

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        sent = self._collectors.export(spans)
        return SpanExportResult.SUCCESS if sent else SpanExportResult.FAILURE


class _Metrics(MetricExporter):
    """Exports deltas, so that forked workers add up and a job's metrics go where its spans do."""

    def __init__(self) -> None:
        super().__init__(dict.fromkeys((Counter, Histogram), AggregationTemporality.DELTA))
        self._collectors = Collectors("METRICS")

    def export(
        self, metrics_data: MetricsData, timeout_millis: float = 0, **kwargs: object
    ) -> MetricExportResult:
        sent = self._collectors.export(metrics_data)
        return MetricExportResult.SUCCESS if sent else MetricExportResult.FAILURE

    def force_flush(self, timeout_millis: float = 0) -> bool:
        return True

    def shutdown(self, timeout_millis: float = 0, **kwargs: object) -> None:
        pass
