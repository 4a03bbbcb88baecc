"""An OpenAI-compatible chat and embeddings server on loopback, for litellm to call.

It also stands in for Anthropic and Gemini, with answers that give their body `raw`.
"""

import json
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Call:
    """A request as the server received it."""

    purpose: str
    model: str
    messages: list
    headers: dict
    body: dict

    @property
    def text(self):
        contents = (message.get("content") for message in self.messages)
        return "\n\n".join(one if isinstance(one, str) else json.dumps(one) for one in contents)


@dataclass(frozen=True)
class Answer:
    """With a status other than 200, `text` is the error's message."""

    text: str | None = ""
    delay: float = 0.0
    status: int = 200
    finish: str | None = "stop"
    """With None, a stream ends before its finish."""
    refusal: str | None = None
    headers: dict = field(default_factory=dict)
    tokens: tuple[int, int] | None = None
    """In and out; by default, one for every four characters."""
    reasoning: str | None = None
    """Sent beside the text, as `reasoning_content`."""
    tool_calls: list | None = None
    """As the chat API gives them: see `tool_call`."""
    pieces: Iterable[str] | None = None
    """A stream's pieces, in place of `text`; by default, its words. A generator sets their pace."""
    raw: dict | Iterable[str] | None = None
    """The body in any provider's protocol, in place of the above: JSON, or a stream's events."""


def tool_call(name, identifier="call_1", /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": identifier, "type": "function", "function": function}


def event(data):
    """One server-sent event."""
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # With the default of 5, a burst of callers is reset.


class ChatServer:
    """A context manager. Subclasses define `answer(call) -> Answer`.

    To serve embeddings they define `embed(model, texts)`: the vectors, or a failing `Answer`.
    """

    host = "127.0.0.1"

    def __init__(self, model):
        self.name = f"openai/{model}"
        self.requests = []
        self.bodies = []
        """Every request's JSON, including those for embeddings."""
        self.hung_up = threading.Event()
        """Set once a client has closed its connection before the whole answer was written."""
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server((self.host, 0), _Handler)
        self._server.chat = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True)
        self._thread.start()
        url = f"http://{self.host}:{self._server.server_port}/v1"
        self.environment = {
            "OPENAI_API_KEY": "sk-loopback-0123456789abcdef",
            "OPENAI_API_BASE": url,
            "OPENAI_BASE_URL": url,
            "ANTHROPIC_API_KEY": "sk-ant-loopback-0123456789",
            "ANTHROPIC_API_BASE": url.removesuffix("/v1"),
            "GEMINI_API_KEY": "loopback-0123456789abcdef",
            "GEMINI_API_BASE": url,
        }
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def serve(self, call):
        self.requests.append(call)
        answer = self.answer(call)
        self._closing.wait(answer.delay)
        return answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(length)) < length:
            return  # The client was killed.
        body = json.loads(sent)
        self.server.chat.bodies.append(body)
        route = self._embeddings if self.path.endswith("/embeddings") else self._chat
        answer, reply = route(body)
        if isinstance(reply, dict):
            reply = [json.dumps(reply)]
            standard = {"Content-Type": "application/json", "Content-Length": len(reply[0])}
        else:
            standard = {"Content-Type": "text/event-stream"}
        try:
            self.send_response(answer.status)
            for name, value in (standard | answer.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            for part in reply:
                self.wfile.write(part.encode())
        except ConnectionError:
            self.server.chat.hung_up.set()

    def _chat(self, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        purpose = headers.get("x-minutebook-purpose", "")
        call = Call(purpose, body.get("model", ""), body.get("messages", []), headers, body)
        answer = self.server.chat.serve(call)
        if answer.raw is not None:
            return answer, answer.raw
        if answer.status != 200:
            return answer, _error(answer)
        return answer, (_chunks if body.get("stream") else _completion)(call, answer)

    def _embeddings(self, body):
        vectors = self.server.chat.embed(body["model"], body["input"])
        if isinstance(vectors, Answer):
            return vectors, _error(vectors)
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
        usage = {"prompt_tokens": len(data), "total_tokens": len(data)}
        return Answer(), {"object": "list", "model": body["model"], "data": data, "usage": usage}

    def log_message(self, *arguments):
        pass


def _error(answer):
    return {"error": {"message": answer.text or f"status {answer.status}", "type": "error"}}


def _completion(call, answer):
    message = {"role": "assistant", "content": answer.text, "refusal": answer.refusal}
    extras = {"reasoning_content": answer.reasoning, "tool_calls": answer.tool_calls}
    message |= {key: value for key, value in extras.items() if value}
    choice = {"index": 0, "message": message, "finish_reason": _finish(answer)}
    return _envelope(call, "chat.completion", choices=[choice], usage=_usage(call, answer))


def _chunks(call, answer):
    def chunk(finish=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return event(_envelope(call, "chat.completion.chunk", choices=[choice]))

    yield chunk(role="assistant", content="")
    yield from (chunk(reasoning_content=word) for word in _words(answer.reasoning))
    yield from (chunk(content=piece) for piece in answer.pieces or _words(answer.text))
    yield from (chunk(refusal=word) for word in _words(answer.refusal))
    for index, asked in enumerate(answer.tool_calls or ()):
        named = asked["function"] | {"arguments": ""}
        yield chunk(tool_calls=[asked | {"index": index, "function": named}])
        for word in _words(asked["function"]["arguments"]):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": word}}])
    if answer.finish:
        yield chunk(_finish(answer))
        if call.body.get("stream_options", {}).get("include_usage"):
            usage = _usage(call, answer)
            yield event(_envelope(call, "chat.completion.chunk", choices=[], usage=usage))
        yield "data: [DONE]\n\n"


def _words(text):
    return re.findall(r"\s*\S+|\s+", text or "")


def _finish(answer):
    return "tool_calls" if answer.tool_calls and answer.finish == "stop" else answer.finish


def _envelope(call, kind, **fields):
    return {"id": "chatcmpl-loopback", "object": kind, "created": 0, "model": call.model, **fields}


def _usage(call, answer):
    read, written = answer.tokens or (len(call.text) // 4, len(answer.text or "") // 4)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
