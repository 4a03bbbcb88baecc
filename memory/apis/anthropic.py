"""Anthropic's Messages."""

from collections.abc import Iterator, Sequence

from minutebook.events.encoding import Json
from minutebook.memory.apis import base
from minutebook.memory.apis.api import Api
from minutebook.memory.apis.base import Body, mapping, number, objects, string
from minutebook.memory.apis.stored import IdFields, Reference
from minutebook.memory.model import Finish, Message, Reply

_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_CLIENT_TOOLS = ("custom", "bash_", "computer_", "memory_", "text_editor_")
"""How the types of the tools that the caller runs begin."""
_STATE = ("mcp_servers", "container", "thread")
_IN_REQUESTS = IdFields(
    {
        ".container": "container",
        "container.id": "container",
        "previous_message_id": "message",
        "file_id": "file",
    },
    within={"messages", "system", "content", "source", "container", "thread", "diagnostics"},
)
_IN_ANSWERS = IdFields(
    {".id": "message", "message.id": "message", "container.id": "container", "file_id": "file"},
    within={"message", "delta", "content_block", "content", "container"},
)


class AnthropicMessages(Api):
    name = "messages"
    provider = "anthropic"
    path = "/v1/messages"
    length_field = "max_tokens"

    def messages(self, request: Body) -> list[Message]:
        instructions = base.text_of(request.get("system"))
        system = [Message("system", instructions)] if instructions else []
        turns = objects(request.get("messages"))
        return system + base.merged(part for turn in turns for part in _messages(turn))

    def with_notes(self, request: Body, notes: str) -> Body:
        """The notes end the last message of the user's, since a prefilled reply may follow it."""
        messages, added = list(request["messages"]), dict(request)
        if any(map(_calls_from_code, objects(messages[-2:-1]))):
            return request  # Only the tools' results may follow.
        for place in reversed(range(len(messages))):
            if mapping(messages[place]).get("role") == "user":
                blocks = _blocks(messages[place].get("content"))
                # Automatic caching marks the last block, and no later request would repeat ours.
                if blocks and (caching := added.pop("cache_control", None)):
                    blocks[-1] = {"cache_control": caching} | blocks[-1]
                content = [*blocks, {"type": "text", "text": notes}]
                messages[place] = messages[place] | {"content": content}
                return added | {"messages": messages}
        return request

    def rests_on_provider(self, request: Body) -> bool:
        return _stores(request) or bool(self.references(request))

    def references(self, request: Body) -> list[Reference]:
        return _IN_REQUESTS.find(request)

    def stored_ids(self, request: Body) -> IdFields | None:
        return _IN_ANSWERS if _stores(request) or "diagnostics" in request else None

    def not_found(self, reference: Reference) -> tuple[int, Body]:
        message = f"{reference.kind.capitalize()} not found: {reference.id}"
        return 404, {"type": "error", "error": {"type": "not_found_error", "message": message}}

    def reply(self, response: Body) -> Reply:
        (said,) = _messages({"role": "assistant", "content": response.get("content")})
        usage = mapping(response.get("usage"))
        read = sum(number(usage.get(name)) for name in _INPUT_TOKENS)
        finish = _FINISHES.get(string(response.get("stop_reason")), "stop")
        return base.reply_of(said, finish, (read, number(usage.get("output_tokens"))), response)

    def assemble(self, events: Sequence[Body]) -> Body:
        response: Body = {}
        blocks: dict[int, Body] = {}
        for event in events:
            match event:
                case {"type": "message_start", "message": dict(message)}:
                    response = message
                case {"type": "content_block_start", "index": int(at), "content_block": dict(new)}:
                    blocks[at] = new
                case {"index": int(at), "delta": {"text": str(text)}} if at in blocks:
                    blocks[at]["text"] = string(blocks[at].get("text")) + text
                case {"index": int(at), "delta": {"partial_json": str(text)}} if at in blocks:
                    blocks[at]["input"] = string(blocks[at].get("input")) + text or {}
                case {"type": "message_delta", "delta": dict(delta)}:
                    counted = {k: v for k, v in mapping(event.get("usage")).items() if v}
                    response |= delta | {"usage": mapping(response.get("usage")) | counted}
                case {"type": "error", "error": error}:
                    response["error"] = error
        return response | {"content": [*objects(response.get("content")), *blocks.values()]}

    def is_last(self, data: str) -> bool:
        return "message_stop" in data and base.json_object(data).get("type") == "message_stop"

    def is_finished(self, response: Body) -> bool:
        return bool(response.get("stop_reason"))


def _stores(request: Body) -> bool:
    """Whether a request has the provider keep state, or run tools that may."""
    types = (string(tool.get("type")) or "custom" for tool in objects(request.get("tools")))
    return any(map(request.get, _STATE)) or not all(one.startswith(_CLIENT_TOOLS) for one in types)


def _blocks(content: Json) -> list[Body]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)


def _calls_from_code(turn: Body) -> bool:
    callers = (mapping(block.get("caller")) for block in _blocks(turn.get("content")))
    return any(caller.get("type", "direct") != "direct" for caller in callers)


def _messages(turn: Body) -> Iterator[Message]:
    blocks = _blocks(turn.get("content"))
    text = base.text_of([block for block in blocks if block.get("type") == "text"])
    if turn.get("role") == "assistant":
        uses = (block for block in blocks if block.get("type") == "tool_use")
        calls = [base.tool_call(use.get("id"), use.get("name"), use.get("input")) for use in uses]
        yield base.assistant(text, calls)
        return
    results = [block for block in blocks if block.get("type") == "tool_result"]
    yield from (base.tool_result(one.get("tool_use_id"), one.get("content")) for one in results)
    if text or not results:
        yield Message(string(turn.get("role")), text)
