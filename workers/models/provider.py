"""Models and embedders behind an API, through litellm. No other module imports it."""

import gc
import logging
import os
import warnings
from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from functools import cache
from importlib.util import find_spec
from typing import Any

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.embedder import EmbedderError
from minutebook.memory.model import RETRY_OPTIONS, ModelError, Reply, Request, Stream
from minutebook.workers.models import failures, ollama, reasoning
from minutebook.workers.models.chunks import Chunks
from minutebook.workers.models.estimates import Rates
from minutebook.workers.models.options import ignored
from minutebook.workers.models.responses import reply_of

PURPOSE_HEADER = "X-Minutebook-Purpose"

_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # In its other mode it loads any .env file that it finds.
}
# These sign in by other means than a key, and looking one up can start a sign-in.
_UNCHECKED_PROVIDERS = ("azure/", "chatgpt/", "github_copilot/")
_EMBEDDING_ROLES = {
    "cohere": ("input_type", "search_query", "search_document"),
    "gemini": ("task_type", "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT"),
    "nvidia_nim": ("input_type", "query", "passage"),
    "vertex_ai": ("task_type", "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT"),
    "voyage": ("input_type", "query", "document"),
}
"""The option by which a provider tells them apart, and its values for a query and a document."""


class ProviderModel:
    """Keys and base URLs are read from the environment at each call."""

    def __init__(self, name: str, *, timeout: float) -> None:
        self._name = name
        self._timeout = timeout

    def complete(self, request: Request) -> Reply:
        try:
            return self._reply(self._send(request, stream=False), streamed=False)
        except _litellm().ContentPolicyViolationError as error:
            return Reply.of(failures.summary(error), "refusal")
        except Exception as error:  # litellm's errors share no base class.
            raise self._failure(error, request) from error

    def stream(self, request: Request) -> Stream:
        said: list[str] = []
        try:
            source = self._send(request, stream=True, stream_options={"include_usage": True})
            with closing(source):
                chunks = Chunks(source)
                for piece in reasoning.answer_pieces(chunks.content()):
                    said.append(piece)
                    yield piece
            if not chunks.finished:
                raise ModelError(f"{self._name}'s stream ended before its reply", transient=True)
            reply = self._reply(chunks.joined(_litellm()), streamed=True)
        except _litellm().ContentPolicyViolationError as error:
            reply = Reply.of("".join(said) or failures.summary(error), "refusal")
        except Exception as error:  # litellm's errors share no base class.
            raise self._failure(error, request) from error
        if reply.text and not said:  # A refusal's words are not content.
            yield reply.text
        yield reply

    def _send(self, request: Request, **how: Json) -> Any:
        litellm = _litellm()
        options = deepcopy(dict(request.options))  # litellm edits tools and schemas in place.
        for name in options.get("additional_drop_params") or ():
            options.pop(name, None)
        if not options.get("drop_params") and (
            fault := next(ignored(litellm, self._name, options), "")
        ):
            raise ModelError(f"{self._name} was not called: {fault}", bad_request=True)
        options["timeout"] = options.get("timeout") or self._timeout
        headers = {**(options.pop("extra_headers", None) or {}), PURPOSE_HEADER: request.purpose}
        messages = [_sendable(message.as_json()) for message in request.messages]
        if request.caches and "claude" in self._name:  # The others cache without being asked.
            options["cache_control_injection_points"] = [
                {"location": "message", "index": index} for index in (0, -1)
            ]
        if self._name.startswith(ollama.PREFIXES):
            options = ollama.fitted(options, messages)
        return litellm.completion(
            **options | dict.fromkeys(RETRY_OPTIONS, 0) | how,  # `retrying` honours those.
            model=self._name,
            messages=messages,
            extra_headers=headers,
        )

    def _reply(self, response: Any, *, streamed: bool) -> Reply:
        if not response.choices:
            raise ModelError(f"{self._name} answered with no message", transient=True)
        return reply_of(response, streamed=streamed)

    def _failure(self, error: Exception, request: Request) -> ModelError:
        timeout = float(request.options.get("timeout") or self._timeout)
        return failures.model_error(_litellm(), error, self._name, timeout)


def embeddings(name: str, texts: Sequence[str], *, query: bool, timeout: float) -> list[Any]:
    """Ask once, and return what came for each text, unchecked."""
    litellm = _litellm()
    options: dict[str, Json] = {"timeout": timeout, "num_retries": 0, "max_retries": 0}
    try:
        model, provider, *_ = litellm.get_llm_provider(name)
        if lack := _missing_package(provider):
            raise EmbedderError(f"The embedder {name} {lack}")
        if roles := _EMBEDDING_ROLES.get("cohere" if "cohere.embed" in model else provider):
            option, for_query, for_document = roles
            options[option] = for_query if query else for_document
        if provider == "huggingface":  # litellm reads this for chat alone.
            options["api_key"] = os.getenv("HF_TOKEN")
        response = litellm.embedding(model=name, input=list(texts), **options)
        return [entry["embedding"] for entry in sorted(response.data, key=lambda e: e["index"])]
    except EmbedderError:
        raise
    except Exception as error:  # litellm's errors share no base class.
        # The provider's own message is left out: it may quote a text that is later erased.
        if failures.has_no_credit(error):
            raise EmbedderError(f"The account for {name} has no credit. Add some.") from error
        raise EmbedderError(
            f"The embedder {name} failed with {type(error).__name__}. "
            "Check MINUTEBOOK_EMBEDDER, and its provider's key and address.",
            transient=failures.is_transient(error),
        ) from error


def check_provider(name: str) -> None:
    """Check a model's provider and key. The model itself is not checked: price lists lag behind."""
    if name.startswith(_UNCHECKED_PROVIDERS):
        return
    litellm = _litellm()
    try:
        model, provider, found_key, _ = litellm.get_llm_provider(name)
    except litellm.BadRequestError:
        model = None
    if not model:
        raise MinutebookError(
            f"Unknown model {name!r}. Name it as litellm does (PROVIDER/MODEL), "
            "or use relay:DIR or none."
        )
    if lack := _missing_package(provider):
        raise MinutebookError(f"The model {name} {lack}")
    missing = litellm.validate_environment(name)["missing_keys"]
    keys = [key for key in missing if key.endswith("_API_KEY")]
    if keys and provider == "huggingface":
        keys.append("HF_TOKEN")  # litellm's calls read it, and its check does not.
    if keys and not found_key and not any(map(os.getenv, keys)):
        raise MinutebookError(f"The model {name} needs an API key. Set {' or '.join(keys)}.")


def listed_rates(name: str) -> Rates:
    """Look a model up in litellm's bundled price list. `get_model_info` may call the provider."""
    provider, _, bare = name.partition("/")
    prices = _litellm().model_cost
    entry = prices.get(name) or prices.get(bare, {})
    if name not in prices and not entry.get("litellm_provider", "").startswith(provider):
        return Rates()
    return Rates(
        entry.get("input_cost_per_token") or 0.0,
        entry.get("output_cost_per_token") or 0.0,
        entry.get("max_output_tokens") or Rates().longest_reply,
        entry.get("supports_vision") or False,
    )


def _missing_package(provider: str) -> str | None:
    if provider.startswith("vertex_ai") and not find_spec("google.auth"):
        return "needs google-auth to sign in. Run `pip install google-auth`."
    return None


def _litellm() -> Any:
    os.environ.update(_OFFLINE)  # Each time: a worker's environment is replaced between jobs.
    return _import_litellm()


@cache
def _import_litellm() -> Any:
    """Import litellm on first use, since that takes seconds."""
    collecting = gc.isenabled()
    gc.disable()  # The import makes many long-lived objects, which each collection would scan.
    try:
        import litellm
    finally:
        if collecting:
            gc.enable()
    # pydantic says this of litellm's own types, once for each, on a user's terminal.
    warnings.filterwarnings("ignore", "Items? .* on TypedDict class .* `ReadOnly` qualifier")
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").handlers.clear()  # Its own handler writes to stdout.
    return litellm


def _sendable(value: Json) -> Json:
    """Escape lone surrogates, which UTF-8 cannot carry."""
    match value:
        case str():
            return value.encode(errors="backslashreplace").decode()
        case dict():
            return {key: _sendable(part) for key, part in value.items()}
        case list():
            return [_sendable(part) for part in value]
    return value
