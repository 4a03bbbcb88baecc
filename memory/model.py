"""The protocol of language models, with its requests, replies and errors."""

from collections.abc import Generator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Protocol, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

Finish: TypeAlias = Literal["stop", "length", "refusal"]

RETRY_OPTIONS = ("num_retries", "max_retries")
"""litellm's and OpenAI's names for how often a failed call is tried again."""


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
