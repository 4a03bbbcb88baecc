"""Checks the options of a handler's model call, and parses a structured reply."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.model import RETRY_OPTIONS, ModelError, Reply
from minutebook.memory.replies import faults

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


def _response_format(cls: type[BaseModel]) -> Json:
    from openai import pydantic_function_tool  # The import takes most of a second.

    schema = pydantic_function_tool(cls)["function"]["parameters"]
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", cls.__name__)[:64]  # As OpenAI requires of `Page[Item]`.
    return {"type": "json_schema", "json_schema": {"schema": schema, "name": name, "strict": True}}
