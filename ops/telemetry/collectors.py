"""Exports to OTLP collectors, so that one that is slow or down blocks nothing."""

import logging
import os
import threading
import time
from typing import Any, Literal, TypeAlias

Signal: TypeAlias = Literal["TRACES", "METRICS"]

EXPORT_SECONDS = 2
"""The longest that one export may block."""
COOLDOWN_SECONDS = 30
"""How long batches are dropped, without trying, after an export has failed."""

_logger = logging.getLogger(__name__)


def is_wanted(signal: Signal) -> bool:
    if os.getenv("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    if os.getenv(f"OTEL_{signal}_EXPORTER", "").lower() == "none":
        return False
    return any(os.getenv(f"OTEL_EXPORTER_OTLP_{infix}ENDPOINT") for infix in ("", f"{signal}_"))


def is_reachable() -> bool | None:
    """Whether the collector takes an empty batch of each wanted signal. None if none is wanted."""
    from opentelemetry.sdk.metrics.export import MetricsData

    empty: dict[Signal, object] = {"TRACES": [], "METRICS": MetricsData([])}
    sent = [_Collector(signal).send(batch) for signal, batch in empty.items() if is_wanted(signal)]
    return all(sent) if sent else None


class Collectors:
    """Sends each batch to the collector that the environment names at that moment, if any."""

    def __init__(self, signal: Signal) -> None:
        self._signal = signal
        self._known: dict[frozenset[tuple[str, str]], _Collector] = {}
        # A child must not share its parent's connections.
        os.register_at_fork(after_in_child=self._known.clear)

    def export(self, batch: object) -> bool:
        if not is_wanted(self._signal):
            return True
        settings = frozenset((n, os.getenv(n, "")) for n in os.environ if n.startswith("OTEL_"))
        return self._known.setdefault(settings, _Collector(self._signal)).export(batch)


class _Collector:
    """One destination. An outage costs one wait and one warning, and not one for each batch."""

    def __init__(self, signal: Signal) -> None:
        self._signal = signal
        self._exporter: Any = None
        self._retry_at = 0.0
        self._failing = False

    def export(self, batch: object) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        sent = self.send(batch)
        if not sent:
            self._exporter = None  # An abandoned thread may still be using it.
            self._retry_at = time.monotonic() + COOLDOWN_SECONDS
            if not self._failing:
                _logger.warning(
                    "The collector does not take %s, so they are dropped. "
                    "Check the OTEL_EXPORTER_OTLP_* variables: the protocol is OTLP over HTTP.",
                    self._signal.lower(),
                )
        self._failing = not sent
        return sent

    def send(self, batch: object) -> bool:
        try:
            exporter = self._exporter = self._exporter or _otlp_exporter(self._signal)
        except (ValueError, OSError):  # A malformed variable, or a missing certificate.
            return False
        results: list[str] = []
        # The exporter's own time-out covers neither a stuck name look-up nor a dribbling reply.
        sender = threading.Thread(
            target=lambda: results.append(exporter.export(batch).name), daemon=True
        )
        try:
            sender.start()
        except RuntimeError:  # Python 3.12 starts no thread at exit.
            sender.run()
        else:
            sender.join(EXPORT_SECONDS)
        return results == ["SUCCESS"]


def _otlp_exporter(signal: Signal) -> Any:
    from opentelemetry.exporter.otlp.proto.http import metric_exporter, trace_exporter

    logging.getLogger("opentelemetry.exporter").setLevel(logging.CRITICAL)  # It logs every retry.
    if signal == "TRACES":
        return trace_exporter.OTLPSpanExporter(timeout=EXPORT_SECONDS)
    return metric_exporter.OTLPMetricExporter(timeout=EXPORT_SECONDS)
