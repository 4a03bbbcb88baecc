"""The provider of metrics."""

from opentelemetry import metrics
from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
from opentelemetry.sdk.metrics.export import (
    AggregationTemporality,
    MetricExporter,
    MetricExportResult,
    MetricsData,
    PeriodicExportingMetricReader,
)
from opentelemetry.sdk.resources import Resource

from minutebook.ops.telemetry.collectors import Collectors


def install(attributes: dict[str, str]) -> MeterProvider:
    """Return the process's provider, which is ours unless it had one already."""
    if isinstance(provider := metrics.get_meter_provider(), MeterProvider):
        return provider
    reader = PeriodicExportingMetricReader(_Exporter())
    provider = MeterProvider([reader], Resource.create(attributes))
    metrics.set_meter_provider(provider)
    return provider


class _Exporter(MetricExporter):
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
