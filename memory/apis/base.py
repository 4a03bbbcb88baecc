"""What a codec provides. It accepts any JSON: whether a request is valid is for its provider."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import ClassVar, TypeAlias

from minutebook.events.encoding import Json, as_text
from minutebook.memory.apis.sse import event_data
from minutebook.memory.apis.stored import IdFields, Reference
from minutebook.memory.model import Finish, Message, Reply

Body: TypeAlias = dict[str, Json]


class Api(ABC):
    name: ClassVar[str]
    provider: ClassVar[str]
    path: ClassVar[str]
    """Where requests go, below the provider's base URL."""
    length_field: ClassVar[str]
    """The field of a request that limits its reply's tokens."""

    @abstractmethod
    def messages(self, request: Body) -> list[Message]:
        """Return a request's conversation as chat messages, with text for their content."""

    @abstractmethod
    def with_notes(self, request: Body, notes: str) -> Body:
        """Return the request with text added at its end, so that a cached prefix stays whole."""

    @abstractmethod
    def rests_on_provider(self, request: Body) -> bool:
        """Whether a request uses the provider's stored state, or tools that the provider runs."""

    @abstractmethod
    def references(self, request: Body) -> list[Reference]:
        """Return the stored objects that a request names."""

    @abstractmethod
    def stored_ids(self, request: Body) -> IdFields | None:
        """Return where a request's answer names what it stored, or None if it stores nothing."""

    def not_found(self, reference: Reference) -> tuple[int, Body]:
        """Return the status and the body with which the provider refuses an unknown id."""
        message = f"{reference.kind.capitalize()} with id '{reference.id}' not found."
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        if reference.kind == "previous response":
            cause = {"param": "previous_response_id", "code": "previous_response_not_found"}
            return 400, {"error": error | cause}
        return 404, {"error": error | {"param": "input" if reference.kind == "item" else None}}

    @abstractmethod
    def reply(self, response: Body) -> Reply:
        """Read a response that was not streamed."""

    @abstractmethod
    def assemble(self, events: Sequence[Body]) -> Body:
        """Return the response that a stream's events make up, as far as they go."""

    @abstractmethod
    def is_last(self, data: str) -> bool:
        """Whether an event with this data ends a stream."""

    @abstractmethod
    def is_finished(self, response: Body) -> bool:
        """Whether a response says why the model stopped."""

    def follows(self, request: Body) -> str | None:
        """Return the provider's id of what a request continues, if it does not repeat that."""
        return None

    def identifier(self, response: Body) -> str | None:
        """Return the id by which a later request can follow a response."""
        return None

    def parse(self, text: str) -> Body:
        """Return the response in an answer's body, streamed or not."""
        if whole := json_object(text):
            return whole
        return self.assemble([event for data in event_data(text) if (event := json_object(data))])


def json_object(text: str) -> Body:
    """Parse a JSON object. Anything else gives an empty one."""
    with suppress(ValueError, RecursionError):
        return mapping(json.loads(text))
    return {}


def parsed(value: Json) -> Json:
    """Parse a string that holds a JSON object or list. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def mapping(value: Json) -> Body:
    return value if isinstance(value, dict) else {}


def objects(value: Json) -> list[Body]:
    """Return the objects in a list."""
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def string(value: Json) -> str:
    return value if isinstance(value, str) else ""


def number(value: Json) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def text_of(content: Json) -> str:
    """Return the text in a message's content, which is a string or a list of parts."""
    if isinstance(content, str):
        return content
    texts = (string(part.get("text") or part.get("refusal")) for part in objects(content))
    return "".join(texts)


def tool_call(identifier: Json, name: Json, arguments: Json) -> Body:
    function = {"name": string(name), "arguments": as_text({} if arguments is None else arguments)}
    return {"id": string(identifier), "type": "function", "function": function}


def assistant(text: str, calls: Sequence[Body] = ()) -> Message:
    return Message("assistant", text, {"tool_calls": list(calls)} if calls else {})


def tool_result(identifier: Json, content: Json) -> Message:
    text = text_of(content) or ("" if content in (None, "", []) else as_text(content))
    return Message("tool", text, {"tool_call_id": string(identifier)})


def merged(messages: Iterable[Message]) -> list[Message]:
    """Join the parts of each assistant's turn, which some APIs give one by one."""
    found: list[Message] = []
    for message in messages:
        if found and found[-1].role == message.role == "assistant":
            last = found.pop()
            calls = [*last.extra.get("tool_calls", ()), *message.extra.get("tool_calls", ())]
            message = assistant(last.content + message.content, calls)
        found.append(message)
    return found


def reply_of(said: Message, finish: Finish, tokens: tuple[int, int], response: Body) -> Reply:
    calls, model = said.extra.get("tool_calls"), string(response.get("model"))
    return Reply(said.content, finish, *tokens, tool_calls=calls, model=model)


def with_user_text(messages: list[Json], text: str, part_type: str) -> list[Json]:
    """Add text to the user's last message, or else as a message of the user's.

    A prefilled reply stays last. Many servers refuse two user messages in a row, and a system
    message that is not the first.
    """
    match messages[-2:]:
        case [{"role": "user"}, {"role": "assistant"} as prefilled]:
            return [*with_user_text(messages[:-1], text, part_type), prefilled]
        case [*_, {"role": "user", "content": str(content)} as last]:
            return [*messages[:-1], last | {"content": f"{content}\n\n{text}"}]
        case [*_, {"role": "user", "content": list(parts)} as last]:
            return [*messages[:-1], last | {"content": [*parts, {"type": part_type, "text": text}]}]
    return [*messages, {"role": "user", "content": text}]
