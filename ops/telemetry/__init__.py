"""Sets up spans and metrics. Export is opt-in.

Where they go is read from the `OTEL_*` variables at each export, not at start-up, because a
long-lived worker runs each job under the environment of the command that caused it.
"""

import os
from collections.abc import Callable
from importlib import import_module

from opentelemetry import trace

from minutebook.ops.telemetry.collectors import Signal, is_wanted

_MODULES: dict[Signal, str] = {"TRACES": "spans", "METRICS": "metrics"}
"""Each is imported only if it is needed, since OpenTelemetry's SDK is slow to import."""

_flushes: list[Callable[[], object]] = []


def configure(service: str, always: tuple[Signal, ...] = ("TRACES",)) -> None:
    """Install providers, unless this process already has a tracer provider, ours or its own.

    A signal gets one if it has somewhere to go now, or is in `always`. By default spans are,
    since events take their trace ids from them.
    """
    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    needed = [name for signal, name in _MODULES.items() if signal in always or is_wanted(signal)]
    attributes = {"service.name": os.environ.get("OTEL_SERVICE_NAME") or service}
    # A provider that sees this variable makes no trace ids, for good. It stops the export instead.
    disabled = os.environ.pop("OTEL_SDK_DISABLED", None)
    for name in needed:
        _flushes.append(import_module(f"{__name__}.{name}").install(attributes).force_flush)
    if disabled is not None:
        os.environ["OTEL_SDK_DISABLED"] = disabled


def flush() -> None:
    """Export what is finished now, under the present environment. Also happens at exit."""
    for flush_provider in _flushes:
        flush_provider()
