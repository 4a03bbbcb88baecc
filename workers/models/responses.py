"""From litellm's response to a `Reply`."""

from collections.abc import Collection
from typing import Any, Literal

from minutebook.events.encoding import Json
from minutebook.memory.model import Reply
from minutebook.workers.models import reasoning

_FINISHES: dict[str, Literal["length", "refusal"]] = {
    "length": "length",
    "content_filter": "refusal",
}
_SIGNED = ("thinking_blocks", "reasoning_items")
_MOVED = ("reasoning_details", "extra_content")
"""OpenRouter's and Google's signatures. They go back at the top level, where they came."""
_FOR_READERS = {"annotations", "citations", "reasoning", "reasoning_content", "refusal", *_SIGNED}
"""Fields that no provider wants back, or that litellm also gives under another key."""


def reply_of(response: Any, *, streamed: bool) -> Reply:
    choice = response.choices[0]
    given = _present(choice.message.model_dump(warnings=False))
    fields = given.get("provider_specific_fields", {})
    content, thought = given.get("content", ""), given.get("reasoning_content", "")
    if streamed:
        inline, text = reasoning.split(content)
    elif thought:  # Where litellm took it from a tag, it left the blank lines that followed.
        inline, text = reasoning.split(content.lstrip())
    else:
        inline, text = reasoning.split_whole(content)
    refusal = given.get("refusal") or fields.get("refusal")
    text = text or refusal or ""
    message = _message(given, text)
    usage = getattr(response, "usage", None)
    return Reply(
        text=text,
        finish="refusal" if refusal else _FINISHES.get(choice.finish_reason, "stop"),
        input_tokens=getattr(usage, "prompt_tokens", 0) or 0,
        output_tokens=getattr(usage, "completion_tokens", 0) or 0,
        # An unpriced model comes back as None or as zero.
        cost=response._hidden_params.get("response_cost") or None,
        tool_calls=message.get("tool_calls"),
        reasoning=thought + inline,
        message=message,
    )


def _message(given: dict[str, Json], text: str) -> dict[str, Json]:
    """Keep what a provider needs back. A strict one refuses empty and unknown keys."""
    kept = _present(given, without=_FOR_READERS - {*_SIGNED})
    if not any(key in given for key in _SIGNED):  # DeepSeek and Kimi want unsigned reasoning back.
        kept["reasoning_content"] = given.get("reasoning_content")
    kept["tool_calls"] = [_present(call, without={"index"}) for call in given.get("tool_calls", ())]
    fields = _present(given.get("provider_specific_fields", {}), without=_FOR_READERS)
    kept |= {key: fields.pop(key) for key in _MOVED if key in fields}
    kept["provider_specific_fields"] = fields
    content = None if kept["tool_calls"] and not text else text
    return {"role": "assistant", "content": content} | _present(kept, without={"content"})


def _present(fields: dict[str, Json], without: Collection[str] = ()) -> dict[str, Json]:
    empty: tuple[Json, ...] = (None, "", [], {})
    return {key: one for key, one in fields.items() if one not in empty and key not in without}
