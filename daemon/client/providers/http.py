"""What the proxy and a wrapped client both read from a request, and how they refuse one."""

import json
from collections import Counter
from collections.abc import Mapping
from urllib.parse import unquote

from minutebook.daemon.api import errors
from minutebook.daemon.client.providers.exchange import Exchange
from minutebook.events import subjects
from minutebook.events.encoding import Json, encode
from minutebook.events.errors import MinutebookError, TooLargeError
from minutebook.events.limits import DEEPEST, check_value
from minutebook.events.redaction import redact
from minutebook.memory.apis.base import Body

SUBJECT, CONVERSATION = "minutebook-subject", "minutebook-conversation"
DECISION = "minutebook-decision"

_ENCODED = "utf-8''"
"""RFC 8187's prefix for a header's value that is percent-encoded."""


def request_body(content: bytes) -> Body:
    try:
        body = json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise TooLargeError(f"The request is nested more than {DEEPEST} deep.") from None
    except ValueError as error:
        raise MinutebookError(f"The request is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise MinutebookError("The request is not a JSON object.")
    check_value(body, "The request")
    return body


def content_to_send(exchange: Exchange, original: bytes) -> bytes:
    """With no notes to add, the caller's own bytes are sent."""
    return original if exchange.body is exchange.call.request else encode(exchange.body)


def subject_and_conversation(raw_headers: Mapping[bytes, bytes]) -> tuple[str | None, str | None]:
    """Return the subject and the conversation that some headers name, if they do."""
    subject, conversation = (_value(raw_headers, name) for name in (SUBJECT, CONVERSATION))
    return None if subject is None else subjects.check(subject), conversation


def refusal(error: MinutebookError) -> tuple[int, bytes]:
    """Return a status and a body, in the form that both providers' SDKs show as an error."""
    status, code = errors.status_of(error)
    message = f"Minutebook refused the call. {redact(str(error))}"
    return status, encode({"type": "error", "error": {"type": code, "message": message}})


def _without_repeats(pairs: list[tuple[str, Json]]) -> Body:
    """Refuse a repeated field, since the provider might read the other value than we do."""
    if len(fields := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise MinutebookError(f"The request has the field {name[:100]!r} twice. Remove one.")
    return fields


def _value(raw_headers: Mapping[bytes, bytes], name: str) -> str | None:
    if (raw := raw_headers.get(name.encode())) is None:
        return None
    try:
        text = raw.decode()
        encoded = text.lower().startswith(_ENCODED)
        return unquote(text[len(_ENCODED) :], errors="strict") if encoded else text
    except UnicodeDecodeError:
        raise MinutebookError(
            f"The header {name.title()} is not UTF-8. Percent-encode it, after UTF-8''."
        ) from None
