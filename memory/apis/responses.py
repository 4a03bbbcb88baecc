"""OpenAI's Responses."""

from collections.abc import Iterator, Sequence

from minutebook.events.encoding import Json
from minutebook.memory.apis import base
from minutebook.memory.apis.api import Api
from minutebook.memory.apis.base import Body, mapping, number, objects, string
from minutebook.memory.apis.stored import IdFields, Reference
from minutebook.memory.model import Finish, Message, Reply

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_FINISHES: dict[str, Finish] = {"max_output_tokens": "length", "content_filter": "refusal"}
_STATE = ("previous_response_id", "conversation", "background", "prompt")
_CLIENT_TOOLS = ("function", "custom")
_IN_REQUESTS = IdFields(
    {
        "previous_response_id": "previous response",
        "comparison_response_id": "response",
        ".conversation": "conversation",
        "conversation.id": "conversation",
        "input.id": "item",
        "approval_request_id": "item",
        "container": "container",
        "container_id": "container",
        "file_id": "file",
        "file_ids": "file",
        "video_id": "video",
        "vector_store_ids": "vector store",
        "prompt.id": "prompt",
    },
    within={
        *("input", "content", "output", "conversation", "prompt", "prompt_cache_options"),
        *("tools", "container", "environment", "input_image_mask"),
    },
)
_IN_ANSWERS = IdFields(
    {
        ".id": "response",
        "response.id": "response",
        "output.id": "item",
        "item.id": "item",
        "item_id": "item",
        "container_id": "container",
        "container_file_citation.file_id": "file",
        "file_path.file_id": "file",
    },
    within={
        *("response", "output", "item", "environment"),
        *("content", "part", "annotations", "annotation"),
    },
)


class Responses(Api):
    name = "responses"
    provider = "openai"
    path = "/responses"
    length_field = "max_output_tokens"

    def messages(self, request: Body) -> list[Message]:
        instructions = string(request.get("instructions"))
        system = [Message("system", instructions)] if instructions else []
        return system + base.merged(_messages(_input(request)))

    def with_notes(self, request: Body, notes: str) -> Body:
        return request | {"input": base.with_user_text(_input(request), notes, "input_text")}

    def rests_on_provider(self, request: Body) -> bool:
        hosted = any(
            tool.get("type") not in _CLIENT_TOOLS for tool in objects(request.get("tools"))
        )
        return hosted or bool(self.references(request)) or any(map(request.get, _STATE))

    def references(self, request: Body) -> list[Reference]:
        """An item counts even if it is given whole, since the provider may still look it up."""
        variables = mapping(mapping(request.get("prompt")).get("variables"))
        return _IN_REQUESTS.find([request, *variables.values()])

    def stored_ids(self, request: Body) -> IdFields | None:
        stores = request.get("store") is not False or self.rests_on_provider(request)
        return _IN_ANSWERS if stores else None

    def reply(self, response: Body) -> Reply:
        output, usage = objects(response.get("output")), mapping(response.get("usage"))
        said = [one for one in base.merged(_messages(output)) if one.role == "assistant"]
        parts = (part for item in output for part in objects(item.get("content")))
        cause = string(mapping(response.get("incomplete_details")).get("reason"))
        return base.reply_of(
            said[-1] if said else base.assistant(""),
            "refusal" if any(p.get("refusal") for p in parts) else _FINISHES.get(cause, "stop"),
            (number(usage.get("input_tokens")), number(usage.get("output_tokens"))),
            response,
        )

    def assemble(self, events: Sequence[Body]) -> Body:
        response: Body = {}
        done: list[Json] = []
        unfinished = ""
        for event in events:
            match event:
                case {"response": dict(latest)}:
                    response = latest
                case {"type": "error"}:
                    response = response | {"error": event}
                case {"type": "response.output_text.delta", "delta": str(text)}:
                    unfinished += text
                case {"type": "response.output_item.done", "item": item}:
                    done, unfinished = [*done, item], ""
        so_far = [*done, {"role": "assistant", "content": unfinished}]
        return response | {"output": response.get("output") or so_far}

    def is_last(self, data: str) -> bool:
        return any(name in data for name in _LAST_EVENTS) and (
            base.json_object(data).get("type") in _LAST_EVENTS
        )

    def is_finished(self, response: Body) -> bool:
        return response.get("status") in ("completed", "incomplete")

    def follows(self, request: Body) -> str | None:
        return _conversation(request) or string(request.get("previous_response_id")) or None

    def identifier(self, response: Body) -> str | None:
        return _conversation(response) or string(response.get("id")) or None


def _conversation(body: Body) -> str:
    named = body.get("conversation")
    return string(named) or string(mapping(named).get("id"))


def _input(request: Body) -> list[Json]:
    given = request.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)


def _messages(items: Sequence[Body]) -> Iterator[Message]:
    for item in items:
        match item:
            case {"type": "function_call" | "custom_tool_call"}:
                arguments = item.get("arguments", item.get("input"))
                call = base.tool_call(item.get("call_id"), item.get("name"), arguments)
                yield base.assistant("", [call])
            case {"type": "function_call_output" | "custom_tool_call_output"}:
                yield base.tool_result(item.get("call_id"), item.get("output"))
            case {"role": str(role), "content": content}:
                yield Message("system" if role == "developer" else role, base.text_of(content))
