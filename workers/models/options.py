"""Finds the options that litellm would accept and then leave out of the request."""

import difflib
import inspect
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from minutebook.events.encoding import Json

_INERT = {
    "metadata": "Put it in `extra_body` for the provider, or in `litellm_metadata` for callbacks.",
    "tags": "Put it in `litellm_metadata`, for callbacks.",
    **dict.fromkeys(("force_timeout", "request_timeout", "stream_timeout"), "Use `timeout`."),
    **dict.fromkeys(("retry_policy", "retry_strategy"), "Use `num_retries`."),
    **dict.fromkeys(("max_budget", "max_parallel_requests", "rpm", "tpm"), "Set it on a proxy."),
}
"""Options that only litellm's router, proxy or logging reads, and what to do instead."""
_DEFAULTS: dict[str, Json] = {
    "logprobs": False,
    "modalities": ["text"],
    "n": 1,
    "parallel_tool_calls": True,
    "reasoning_effort": "none",
    "response_format": {"type": "text"},
    "stream": False,
    "tool_choice": "auto",
    "top_logprobs": 0,
}
"""Values that a provider follows without being told."""
_FOR_LITELLM = {"additional_drop_params", "drop_params", "extra_body", "extra_headers"}
_SIGN_IN = ("aws_", "azure_", "vertex_", "organization")


def ignored(litellm: Any, name: str, options: Mapping[str, Json]) -> Iterator[str]:
    """Yield a complaint about each option that would have no effect on the model `name`.

    An option that litellm itself refuses raises its `UnsupportedParamsError`.
    """
    if not options:
        return
    model, provider, *_ = litellm.get_llm_provider(
        name, options.get("custom_llm_provider"), options.get("api_base")
    )
    own = {*litellm.types.utils.all_litellm_params, *_FOR_LITELLM}
    standard = {*litellm.constants.DEFAULT_CHAT_COMPLETION_PARAM_VALUES} - own
    known = standard | {*inspect.signature(litellm.completion).parameters}
    route = _route(litellm, model, provider, options)

    def translated(without: str = "") -> object:
        kept = (standard | {"allowed_openai_params"}) - {without}
        given = {option: value for option, value in options.items() if option in kept}
        return litellm.get_optional_params(model, custom_llm_provider=provider, **deepcopy(given))

    whole = translated()
    for option, value in options.items():
        if value in (None, [], _DEFAULTS.get(option)):
            continue
        if option in _INERT:
            yield f"`{option}` would have no effect. {_INERT[option]}"
        elif option in route.lost or (option in standard and translated(option) == whole):
            yield f"`{option}` would have no effect on it. Leave that out."
        elif option in known | own | (route.further or set()) or option.startswith(_SIGN_IN):
            continue
        elif near := difflib.get_close_matches(option, known, n=1, cutoff=0.85):
            yield f"`{option}` is not an option. Did you mean `{near[0]}`?"
        elif route.further is not None:
            yield f"`{option}` is not one of its options. Leave that out."


class _Route(NamedTuple):
    """What litellm drops last, as it writes the request in a provider's own protocol."""

    lost: set[str]
    further: set[str] | None = None
    """The provider's own options that get through, or None where any does."""


def _route(litellm: Any, model: str, provider: str, options: Mapping[str, Json]) -> _Route:
    types = litellm.types.llms
    lost = set() if litellm.cache else {"cache", "caching", "ttl"}
    deciding = ("api_base", "reasoning_effort", "tools", "web_search_options")
    bridge, _ = litellm.main.responses_api_bridge_check(
        model, provider, **{option: options.get(option) for option in deciding}
    )
    if bridge.get("mode") == "responses":
        further = {*types.openai.ResponsesAPIOptionalRequestParams.__annotations__}
        if not further.issuperset(options.get("extra_body") or ()):
            lost.add("extra_body")
        return _Route(lost | {"function_call", "functions", "seed", "stop"}, further)
    if provider in ("gemini", "vertex_ai") and "gemini" in model:
        further = {*types.vertex_ai.GenerationConfig.__annotations__}
        further |= {"cached_content", "labels", "safety_settings"}
        return _Route(lost | {"parallel_tool_calls"}, further)
    if provider == "anthropic" and options.get("response_format") == {"type": "json_object"}:
        lost.add("response_format")  # It takes only a schema.
    return _Route(lost)
