"""OpenAI's Chat Completions."""

from collections import defaultdict
from collections.abc import Sequence

from minutebook.memory.apis import base
from minutebook.memory.apis.api import Api
from minutebook.memory.apis.base import Body, mapping, number, objects, string
from minutebook.memory.apis.stored import IdFields, Reference
from minutebook.memory.model import Finish, Message, Reply

_FINISHES: dict[str, Finish] = {"length": "length", "content_filter": "refusal"}
_IN_REQUESTS = IdFields(
    {"audio.id": "audio", "file_id": "file"}, within={"messages", "audio", "content", "file"}
)
_IN_ANSWERS = IdFields({"audio.id": "audio"}, within={"choices", "message", "delta", "audio"})


class ChatCompletions(Api):
    name = "chat"
    provider = "openai"
    path = "/chat/completions"
    length_field = "max_completion_tokens"

    def messages(self, request: Body) -> list[Message]:
        return base.merged(map(_message, objects(request.get("messages"))))

    def with_notes(self, request: Body, notes: str) -> Body:
        return request | {"messages": base.with_user_text(request["messages"], notes, "text")}

    def rests_on_provider(self, request: Body) -> bool:
        return request.get("web_search_options") is not None or bool(self.references(request))

    def references(self, request: Body) -> list[Reference]:
        return _IN_REQUESTS.find(request)

    def stored_ids(self, request: Body) -> IdFields | None:
        """Only audio counts, since no request can name a stored completion."""
        return _IN_ANSWERS if request.get("audio") or request.get("modalities") else None

    def reply(self, response: Body) -> Reply:
        choice = next(iter(objects(response.get("choices"))), {})
        message, usage = mapping(choice.get("message")), mapping(response.get("usage"))
        finish = _FINISHES.get(string(choice.get("finish_reason")), "stop")
        return base.reply_of(
            _message(message | {"role": "assistant"}),
            "refusal" if message.get("refusal") else finish,
            (number(usage.get("prompt_tokens")), number(usage.get("completion_tokens"))),
            response,
        )

    def assemble(self, events: Sequence[Body]) -> Body:
        choices = [
            choice
            for event in events
            for choice in objects(event.get("choices"))
            if not choice.get("index")
        ]
        deltas = [mapping(choice.get("delta")) for choice in choices]
        message = {key: _joined(deltas, key) for key in ("content", "refusal")}
        finish = _last(choices, "finish_reason")
        return {key: _last(events, key) for key in ("model", "usage", "error")} | {
            "choices": [
                {"message": message | {"tool_calls": _calls(deltas)}, "finish_reason": finish}
            ]
        }

    def is_last(self, data: str) -> bool:
        return data.startswith("[DONE]")

    def is_finished(self, response: Body) -> bool:
        return any(choice.get("finish_reason") for choice in objects(response.get("choices")))


def _message(message: Body) -> Message:
    role, content = string(message.get("role")), message.get("content")
    if role in ("tool", "function"):
        return base.tool_result(message.get("tool_call_id"), content)
    if role != "assistant":
        return Message("system" if role == "developer" else role, base.text_of(content))
    calls = objects(message.get("tool_calls"))
    if isinstance(old_form := message.get("function_call"), dict):
        calls.append({"function": old_form})
    text = base.text_of(content) or string(message.get("refusal"))
    return base.assistant(text, [_call(call) for call in calls])


def _call(call: Body) -> Body:
    asked = mapping(call.get("function") or call.get("custom"))
    arguments = asked.get("arguments", asked.get("input"))
    return base.tool_call(call.get("id"), asked.get("name"), arguments)


def _calls(deltas: Sequence[Body]) -> list[Body]:
    """Put tool calls together. Some servers give no index, and send each call whole."""
    pieces = defaultdict[object, list[Body]](list)
    for piece in (piece for delta in deltas for piece in objects(delta.get("tool_calls"))):
        pieces[str(piece.get("index", piece.get("id")))].append(piece)
    calls = []
    for own in pieces.values():
        parts = [mapping(piece.get("function")) for piece in own]
        calls.append(
            base.tool_call(_last(own, "id"), _last(parts, "name"), _joined(parts, "arguments"))
        )
    return calls


def _joined(parts: Sequence[Body], key: str) -> str:
    return "".join(string(part.get(key)) for part in parts)


def _last(parts: Sequence[Body], key: str) -> object:
    return next((part[key] for part in reversed(parts) if part.get(key)), None)
