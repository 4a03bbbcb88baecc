"""An OTLP collector on loopback, which keeps what it is sent."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class _Collect(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.raw.extend(body)
        self.server.paths.append(self.path)
        if self.server.stalls:
            self.server.closing.wait()
            return
        if self.path == "/v1/metrics":
            for batch in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.server.metrics += [m for scope in batch.scope_metrics for m in scope.metrics]
        else:
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
                resource = {item.key: item.value.string_value for item in batch.resource.attributes}
                self.server.services.add(resource["service.name"])
                self.server.spans += [s for scope in batch.scope_spans for s in scope.spans]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def collecting(*, stalls=False):
    """One that `stalls` never answers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Collect) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.raw, server.spans, server.metrics = bytearray(), [], []
        server.paths, server.services = [], set()
        server.stalls, server.closing = stalls, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
