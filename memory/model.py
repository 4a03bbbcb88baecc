"""The protocol of language models, with its requests, replies and errors."""

import re
from collections.abc import Generator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Protocol, TypeAlias

from pydantic import BaseModel, ValidationError

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

Finish: TypeAlias = Literal["stop", "length", "refusal"]

RETRY_OPTIONS = ("num_retries", "max_retries")
"""litellm's and OpenAI's names for how often a failed call is tried again."""

_NO_PROBABILITIES = "A reply keeps no probabilities. Call the provider in `d.tool`."
_TEXT_ONLY = "A reply keeps no audio or images. Call the provider in `d.tool`."
_RESTRICTED: dict[str, tuple[object, str]] = {
    "stream": (False, "Call `d.stream` for text as it arrives."),
    "stream_options": (None, "Leave it out: `d.stream` always counts tokens."),
    "n": (1, "A reply is one choice. Make a call for each."),
    "logprobs": (False, _NO_PROBABILITIES),
    "top_logprobs": (0, _NO_PROBABILITIES),
    "modalities": (["text"], _TEXT_ONLY),
    "audio": (None, _TEXT_ONLY),
}
"""For each option, the only value that is supported, and advice for any other."""
_FENCED = re.compile(r"\s*```(?:json)?\s(.*)```\s*", re.S)


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: Json
    """Text, or the parts of a multimodal message."""
    extra: Mapping[str, Json] = field(default_factory=dict)
    """Further keys of a chat message, such as `tool_calls`."""

    @classmethod
    def of(cls, message: Json) -> "Message":
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise MinutebookError("Each message must be a dict with a `role` and its `content`.")
        extra = {key: value for key, value in message.items() if key not in ("role", "content")}
        return cls(message["role"], message.get("content"), extra)

    def as_json(self) -> dict[str, Json]:
        return {"role": self.role, "content": self.content, **self.extra}


@dataclass(frozen=True, slots=True)
class Request:
    purpose: str
    """One lower-case word, such as "reflect". Recordings match replies by purpose and order."""
    messages: tuple[Message, ...]
    sources: tuple[int, ...] = ()
    """Positions of the events whose text the messages hold. The call inherits their subjects."""
    options: Mapping[str, Json] = field(default_factory=dict)
    """Options for the provider, such as `temperature`."""
    caches: bool = False
    """Whether later requests will begin with the same messages, so that caching them pays."""

    def lenient(self) -> "Request":
        """Return the request, set to drop any option that the model does not support."""
        return replace(self, options={**self.options, "drop_params": True})


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    """The answer alone, without the reasoning."""
    finish: Finish = "stop"
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """US dollars, or None where the model has no known price."""
    tool_calls: Json = None
    """The tool calls that the model asked for, if any, as the chat API gives them."""
    model: str = ""
    """In a decision's record: the name of the model that answered."""
    reasoning: str = ""
    """What the model thought before it answered, as far as its provider shows that."""
    message: Json = None
    """The whole assistant message, signed blocks included, to append to the next request's."""
    parsed: Any = None
    """The answer as an instance of `response_format`, where that was a pydantic class."""
    http: Json = None
    """For a proxied or wrapped call: the provider's own answer. See `apis.answers`."""

    @classmethod
    def of(cls, text: str, finish: Finish = "stop", **fields: Any) -> "Reply":
        """Return a reply whose message holds only its text."""
        return cls(text, finish, message=Message("assistant", text).as_json(), **fields)

    def as_json(self) -> dict[str, Json]:
        """Return what goes on record, which `Reply(**record)` reads. It leaves out `parsed`."""
        record = asdict(replace(self, parsed=None))
        del record["parsed"]
        if self.http is None:
            del record["http"]
        return record


Stream: TypeAlias = Generator[str | Reply, None, None]
"""Pieces of an answer's text as they arrive, and last the `Reply` whose `text` they make up."""


class ModelError(Exception):
    """A model call returned no reply. The message names the cause in one line."""

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        wait: float | None = None,
        bad_request: bool = False,
        busy: bool = False,
        no_credit: bool = False,
    ) -> None:
        super().__init__(message)
        self.bad_request = bad_request
        """Whether the model works and refused this request, as too long for instance."""
        self.busy = busy
        """Whether the provider answered that it is overloaded or rate-limited."""
        self.no_credit = no_credit
        """Whether the account has run out of credit, so that no request will work."""
        self.transient = transient
        """Whether the same request may work later: a time-out, a rate limit, a server error."""
        self.wait = wait
        """Seconds that the server asked us to wait, if it said."""


class Model(Protocol):
    def complete(self, request: Request) -> Reply:
        """Answer the request, or raise `ModelError`."""


class StreamingModel(Model, Protocol):
    def stream(self, request: Request) -> Stream:
        """Answer piece by piece, or raise `ModelError`. Closing the stream ends the call."""


def checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a call's options as they are recorded and sent, or refuse one that cannot work.

    A pydantic class in `response_format` becomes its JSON schema.
    """
    for name in ("extra_body", "extra_headers"):
        if not isinstance(options.get(name) or {}, Mapping):
            raise MinutebookError(f"`{name}` must be a dict.")
    for name, value in (*options.items(), *(options.get("extra_body") or {}).items()):
        if name in _RESTRICTED and value not in (None, _RESTRICTED[name][0]):
            raise MinutebookError(f"`{name}={value!r}` is not supported. {_RESTRICTED[name][1]}")
    retries = {name: options[name] for name in RETRY_OPTIONS if options.get(name) is not None}
    for name, value in retries.items():
        if not isinstance(value, int) or value < 0:
            raise MinutebookError(f"`{name}` must be a whole number, 0 or more.")
    if len(set(retries.values())) > 1:
        raise MinutebookError("`num_retries` and `max_retries` differ. Give only one of them.")
    match options.get("response_format"):
        case None | Mapping():
            return dict(options)
        case type() as cls if issubclass(cls, BaseModel):
            return {**options, "response_format": _response_format(cls)}
    raise MinutebookError(
        "`response_format` must be a subclass of pydantic's BaseModel, or a dict."
    )


def parse(reply: Reply, cls: type[BaseModel]) -> Reply:
    """Return the reply with `parsed` set, unless it is a refusal or only calls tools.

    Raise `ModelError` if its text was cut off, or does not fit the class.
    """
    if reply.finish == "refusal":
        return reply
    if reply.finish == "length":
        raise ModelError(
            f"the reply was cut off at the token limit, before a whole {cls.__name__}. "
            "Raise `max_tokens`."
        )
    fenced = _FENCED.fullmatch(reply.text)
    try:
        return replace(reply, parsed=cls.model_validate_json(fenced[1] if fenced else reply.text))
    except ValidationError as error:
        if reply.tool_calls:  # Any text beside them is a remark, and the answer comes later.
            return reply
        raise ModelError(f"the reply does not fit {cls.__name__}: {faults(error)}") from error


def faults(error: ValidationError) -> str:
    """Say in one line where an answer first fails its schema."""
    places = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:3]]
    return " ".join("; ".join(f"{at}: {why}" if at else why for at, why in places).split())


def _response_format(cls: type[BaseModel]) -> Json:
    from openai import pydantic_function_tool  # The import takes most of a second.

    schema = pydantic_function_tool(cls)["function"]["parameters"]
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", cls.__name__)[:64]  # As OpenAI requires of `Page[Item]`.
    return {"type": "json_schema", "json_schema": {"schema": schema, "name": name, "strict": True}}
