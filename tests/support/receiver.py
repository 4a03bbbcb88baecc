"""A webhook's receiver on loopback. It can be down, slow or unwilling."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver:
    """It holds its port from the start, and refuses connections until `up`."""

    def __init__(self):
        self.requests, self.status, self.headers = [], 204, {}
        self.may_answer = threading.Event()
        self.may_answer.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                receiver.requests.append((dict(self.headers), body))
                receiver.may_answer.wait()
                self.send_response(receiver.status)
                for header in receiver.headers.items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.handle_error = lambda *_: None
        self._server.server_bind()
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"

    def up(self):
        self._server.server_activate()
        self._thread.start()
        return self

    @property
    def messages(self):
        return [json.loads(body) for _, body in self.requests]

    def close(self):
        self.may_answer.set()
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()
