"""Reads litellm's exceptions: what went wrong, and whether a retry may help."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from minutebook.memory.model import ModelError

_TRANSIENT_STATUSES = {408, 409, 425, 429}
_BUSY_STATUSES = {429, 503, 529}
_NO_CREDIT = re.compile("insufficient_quota|credit balance is too low")
"""OpenAI's 429 and Anthropic's 400. Others answer 402."""
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_MESSAGE_CHARACTERS = 400


def model_error(litellm: Any, error: Exception, model: str, timeout: float) -> ModelError:
    """Convert whatever a call of `model` raised."""
    if isinstance(error, ModelError):
        return error
    if isinstance(error, litellm.exceptions.MidStreamFallbackError):
        error = error.original_exception or error
    if isinstance(error, litellm.Timeout):
        return ModelError(f"{model} did not answer within {timeout:g} seconds", transient=True)
    if isinstance(error, litellm.UnsupportedParamsError):
        cause = re.split(r"\.? To drop ", summary(error))[0]  # The rest is for its proxy.
        advice = "Leave that out, or pass `drop_params=True`."
        return ModelError(f"{model} was not called: {cause}. {advice}", bad_request=True)
    if has_no_credit(error):
        cause = f"The account for {model} has no credit: {summary(error).rstrip('.')}"
        return ModelError(f"{cause}. Add some, or use another model.", no_credit=True)
    status = _status(error)
    return ModelError(
        f"{model} failed with {type(error).__name__}: {summary(error)}",
        transient=is_transient(error),
        wait=_retry_after(error),
        bad_request=status in (400, 413),
        busy=status in _BUSY_STATUSES,
    )


def _status(error: Exception) -> int:
    """Return the provider's own status. litellm reports Anthropic's 529 and Gemini's 503 as 500."""
    if "overloaded_error" in _details(error):  # In mid-stream, Anthropic's has no status.
        return 529
    origin = getattr(error, "litellm_provider_origin_status", None)
    status = origin if origin in _BUSY_STATUSES else getattr(error, "status_code", None)
    return status if isinstance(status, int) else 0


def _details(error: Exception) -> str:
    """litellm's message, and the body that it leaves out for OpenAI's errors."""
    return f"{error} {getattr(error, 'body', '')}"


def has_no_credit(error: Exception) -> bool:
    return _status(error) == 402 or bool(_NO_CREDIT.search(_details(error)))


def is_transient(error: Exception) -> bool:
    return (status := _status(error)) in _TRANSIENT_STATUSES or status >= 500


def _retry_after(error: Exception) -> float | None:
    """Return the seconds to wait, from Retry-After (seconds or a date) or from Gemini's body."""
    if delay := _RETRY_DELAY.search(_details(error)):
        return float(delay[1])
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


def summary(error: Exception) -> str:
    text = str(error).partition("Traceback (most recent call last)")[0]
    text = re.sub(r"^((litellm\.)?\w+(Error|Exception)(:| -) )+", "", text)
    return " ".join(text.split())[:_MESSAGE_CHARACTERS]
