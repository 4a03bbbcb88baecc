"""Conversation logs: each row is one conversation, with its messages and perhaps a score."""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256

from minutebook.daemon.files.rows import Row, listed
from minutebook.daemon.files.traces.messages import chat_messages
from minutebook.daemon.files.traces.pieces import Piece, label, naming
from minutebook.events.encoding import Json, encode
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis.base import Body, mapping, parsed, string

MESSAGES = ("messages", "traj")
_SCORES, _NOTES = ("score", "reward"), ("note", "feedback")
_NAMES = (
    "conversation",
    "conversation_id",
    "session_id",
    "thread_id",
    "conversationId",
    "sessionId",
    "threadId",
    "id",
)
_SUBJECTS = ("subject", "user_id", "customer_id", "userId", "customerId")
FIELDS = (*_SCORES, *_NOTES, *_NAMES, *_SUBJECTS, "model", "tools")

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def fits(fields: Body) -> bool:
    return any(name in fields for name in MESSAGES)


def pieces(rows: Iterable[Row]) -> Iterator[Piece]:
    """A row with no id is named by its content."""
    seen = Counter[tuple[str, str | None]]()
    for row in rows:
        with naming(row):
            fields = row.fields
            messages, subject = _messages(fields), _subject(fields)
            name = label(*map(fields.get, _NAMES)) or _digest(messages)
            seen[name, subject] += 1
            options = {"model": fields.get("model"), "tools": parsed(fields.get("tools"))}
            piece = Piece(
                name=name,
                row=seen[name, subject],
                subject=subject,
                messages=messages,
                options={key: value for key, value in options.items() if value},
                score=_first(fields, _SCORES),
                note=string(_first(fields, _NOTES)),
            )
        if any(message["role"] == "assistant" for message in messages):
            yield piece


def _messages(fields: Body) -> list[Body]:
    if not fits(fields):
        raise MinutebookError(f"`messages` is missing, and the row has {listed(fields)}. Add it.")
    given = parsed(_first(fields, MESSAGES))
    if not isinstance(given, list):
        raise MinutebookError("`messages` is not a list. Give a list of chat messages.")
    for number, message in enumerate(given, 1):
        read, item = chat_messages([message]), mapping(message)
        silent = item.get("type") == "reasoning" or ("type" in item and "content" not in item)
        if not (read or silent) or any(one["role"] not in _ROLES for one in read):
            raise MinutebookError(f"message {number} needs a `role`: {', '.join(_ROLES)}.")
    return chat_messages(given)


def _subject(fields: Body) -> str | None:
    """In a help desk's export, `subject` is a ticket's title."""
    named, other = label(fields.get("subject")), label(*map(fields.get, _SUBJECTS[1:]))
    if named and other and named != other:
        raise MinutebookError(
            "`subject` must name the customer, and differs from their id. Rename that column."
        )
    return named or other


def _first(fields: Body, names: Iterable[str]) -> Json:
    return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)


def _digest(messages: list[Body]) -> str:
    return f"log-{sha256(encode(messages)).hexdigest()[:12]}"
