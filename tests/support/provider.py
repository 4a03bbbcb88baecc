"""A provider on loopback that speaks all three APIs, and the ways of calling it through us."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.chat_server import event

KEY = "sk-provider-0123456789abcdef"


@dataclass
class Sent:
    method: str
    path: str
    headers: dict
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)

    @property
    def text(self):
        return self.content.decode()


@dataclass
class Raw:
    """An answer as it goes on the wire: JSON, or the pieces of a stream."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Say:
    """An answer in whichever API was called. `calls` are pairs of a tool's name and arguments."""

    text: str = ""
    calls: tuple = ()


class Provider:
    """Set `answer` to a function from what is `Sent` to a `Say` or a `Raw`."""

    def __init__(self):
        self.sent, self.hung_up = [], threading.Event()
        self.answer = lambda _: Say("Hello there.")

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), KEY),
            **dict.fromkeys(("OPENAI_API_BASE", "OPENAI_BASE_URL"), f"{self.url}/v1"),
            **dict.fromkeys(("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"), self.url),
        }
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        provider = self.server.provider
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        provider.sent.append(sent := Sent(self.command, self.path, headers, content))
        answer = provider.answer(sent)
        if isinstance(answer, Say):
            api = sent.path.partition("?")[0].rpartition("/")[2]
            answer = Raw(_APIS[api](answer, sent.body, len(provider.sent)))
        whole = isinstance(answer.body, dict)
        kind = "application/json" if whole else "text/event-stream"
        try:
            self.send_response(answer.status)
            standard = {"Content-Type": kind, "Transfer-Encoding": "chunked"}
            for name, value in (standard | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [json.dumps(answer.body)] if whole else answer.body:
                if piece is None:  # The connection breaks.
                    self.close_connection = True
                    return
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece.encode()), piece.encode()))
            self.wfile.write(b"0\r\n\r\n")
        except ConnectionError:
            provider.hung_up.set()

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


def _words(text):
    return [f" {word}" if n else word for n, word in enumerate(text.split(" ")) if text]


def chat_chunk(finish=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return event(head | {"choices": [choice]})


def _chat(say, body, number):
    calls = [
        {"id": f"call_{number}_{n}", "type": "function"}
        | {"function": {"name": name, "arguments": json.dumps(arguments)}}
        for n, (name, arguments) in enumerate(say.calls)
    ]
    finish = "tool_calls" if calls else "stop"
    if body.get("stream"):
        return [
            chat_chunk(role="assistant"),
            *(chat_chunk(content=word) for word in _words(say.text)),
            *(chat_chunk(tool_calls=[call | {"index": n}]) for n, call in enumerate(calls)),
            chat_chunk(finish),
            "data: [DONE]\n\n",
        ]
    message = {"role": "assistant", "content": say.text or None, "tool_calls": calls or None}
    usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    head = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    return head | {"choices": [choice], "usage": usage}


def _responses(say, body, number):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    said = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [part]}
    items = [said | {"status": "completed"}] if say.text else []
    items += [
        {"type": "function_call", "id": f"fc_{number}_{n}", "call_id": f"call_{number}_{n}"}
        | {"name": name, "arguments": json.dumps(arguments), "status": "completed"}
        for n, (name, arguments) in enumerate(say.calls)
    ]
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    usage |= {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
    usage |= {"output_tokens_details": {"reasoning_tokens": 0}}
    response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "m"}
    response |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "output": []}
    done = response | {"status": "completed", "output": items, "usage": usage}
    if not body.get("stream"):
        return done
    events = [{"type": "response.created", "response": response | {"status": "in_progress"}}]
    for n, item in enumerate(items):
        at = {"output_index": n, "item_id": item["id"], "content_index": 0}
        empty = item | ({"content": []} if "content" in item else {})
        events.append({"type": "response.output_item.added", "item": empty} | at)
        if "content" in item:
            events.append({"type": "response.content_part.added", "part": part | {"text": ""}} | at)
            deltas = ({"delta": word, "logprobs": []} | at for word in _words(say.text))
            events += [{"type": "response.output_text.delta"} | delta for delta in deltas]
        events.append({"type": "response.output_item.done", "item": item} | at)
    events.append({"type": "response.completed", "response": done})
    return [event(one | {"sequence_number": n}) for n, one in enumerate(events)]


def _messages(say, body, number):
    blocks = [{"type": "text", "text": say.text}] if say.text else []
    blocks += [
        {"type": "tool_use", "id": f"toolu_{number}_{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(say.calls)
    ]
    stop = {"stop_reason": "tool_use" if say.calls else "end_turn"}
    usage = {"usage": {"input_tokens": 11, "output_tokens": 7}}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m"} | usage
    if not body.get("stream"):
        return message | stop | {"content": blocks}
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for n, block in enumerate(blocks):
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": word} for word in _words(say.text)]
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        events.append({"type": "content_block_start", "index": n, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": n, "delta": one} for one in deltas]
        events.append({"type": "content_block_stop", "index": n})
    events += [{"type": "message_delta", "delta": stop} | usage, {"type": "message_stop"}]
    return list(map(event, events))


_APIS = {"completions": _chat, "responses": _responses, "messages": _messages}
