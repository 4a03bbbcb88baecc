"""Tells a tool's transient failure from a lesson. One 503 must not teach "avoid this tool"."""

import re
from collections.abc import Sequence

from minutebook.events.encoding import Json
from minutebook.memory.decisions.codec.classes import defined_in
from minutebook.memory.decisions.decision import Call, DecisionRecord

_TRANSIENT_CLASS = re.compile(
    r"Timeout|Connect(ion|or)?(Error|Reset|Refused|Aborted|Closed)|Disconnected|BrokenPipe|DNS"
    r"|gaierror|herror|NameResolution|SSL|Proxy(Conn|Error)|Network|^(Read|Write|Close)Error"
    r"|^(Remote)?ProtocolError|IncompleteRead|BadStatusLine|ChunkedEncoding|ContentTooShort"
    r"|Client(OS|Payload)Error|RateLimit|Overloaded|InternalServer|Unavailable"
)
"""Matches the names that the standard library, HTTP clients and model SDKs give such errors."""
_BAD_INPUT_CLASSES = {"ValueError", "TypeError", "LookupError"}
_TRANSIENT_TEXT = re.compile(
    r"time[d ]*-?out|unavailable|connect(ion)?\s*(error|reset|refused|aborted|closed|lost|failed)"
    r"|rate.?limit|too many requests|temporar|try again|overloaded|disconnected|broken pipe"
    r"|socket hang up|(network|host) is (unreachable|down)|no route to host|getaddrinfo"
    r"|name or service not known|nodename nor servname|(not|failed to) resolve host"
    r"|\bE(CONN(RESET|REFUSED|ABORTED)|NOTFOUND|AI_AGAIN|PIPE|(HOST|NET)UNREACH)\b",
    re.IGNORECASE,
)
_STATUS_KEYS = {"status", "status_code", "statuscode", "http_status"}
_STATUS_IN_TEXT = re.compile(
    r"(?:\b(?:HTTP(?:/[\d.]+)?|error|status|code|returned|responded with)[\s:='\"]+"
    r"|^(?=\d+:?$|\d+:? (?:request time|too |internal server|server error|client error|bad gateway"
    r"|service |gateway time|overloaded|connection |origin |web server)))([45]\d\d)\b",
    re.IGNORECASE,
)
_LASTING = 3
"""Once one tool has failed this many decisions in a row, its failures are not transient."""


def is_transient(call: Call) -> bool:
    """Return whether a call failed in a way that says nothing about what was asked of it."""
    if call.sort not in ("tool", "effect", "llm"):
        return False
    if call.status == "raised":
        return _is_transient_error(call.reply, call.reply_types)
    if call.sort != "llm":
        return _is_transient_result(call.reply)
    match call.reply:
        case {"http": {"failure": _, "status": int(status)}}:
            return status < 400 or _is_transient_status(status)
    return False


def is_transient_text(failure: Json) -> bool:
    """Like `is_transient`, for a failure as it was reported to a model in a tool message."""
    return _is_transient_result(failure if isinstance(failure, dict) else {"error": failure})


def unrecovered(record: DecisionRecord) -> list[Call]:
    """Return the transient failures that no later call of the same tool recovered from."""
    last = {(call.sort, call.name): call for call in record.calls}
    return [call for call in last.values() if is_transient(call)]


def explanation(record: DecisionRecord, recent: Sequence[DecisionRecord]) -> Call | None:
    """Return the transient failure that explains a bad outcome. `recent` is newest first."""
    for call in unrecovered(record):
        callers = [one for one in recent if any(c.label == call.label for c in one.calls)][
            :_LASTING
        ]
        failed = [one for one in callers if any(c.label == call.label for c in unrecovered(one))]
        if len(failed) < _LASTING:
            return call
    return None


def without_recovered(record: DecisionRecord) -> list[Call]:
    """Return a decision's calls, without the transient failures that it recovered from."""
    lasting = unrecovered(record)
    return [call for call in record.calls if call in lasting or not is_transient(call)]


def _is_transient_error(error: Json, types: Json) -> bool:
    """Judge a recorded exception by its HTTP status, or else by its class, cause and message."""
    if not isinstance(error, dict):
        error = {"message": error}
    message, fields = str(error.get("message")), error.get("fields")
    fields = fields if isinstance(fields, dict) else {}
    match types:
        case {"patch": {"fields": {"fields": {"lost": {"response": dict(response)}}}}}:
            fields = response | fields
    if status := _status(fields, "code"):
        return _is_transient_status(status)
    classes = _class_names(str(error.get("type")))
    if any("Validation" in name for name in classes):
        return False
    if fields.get("transient") is True or any(map(_TRANSIENT_CLASS.search, classes)):
        return True
    match types:
        case {"patch": {"lost": {"cause": cause}}, "at": {"cause": cause_types}}:
            if _is_transient_error(cause, cause_types):
                return True
    if found := _STATUS_IN_TEXT.search(message):
        return _is_transient_status(int(found[1]))
    return not classes & _BAD_INPUT_CLASSES and bool(_TRANSIENT_TEXT.search(message))


def _is_transient_result(reply: Json) -> bool:
    """A result can look like a failure: "500 points", or an item whose status is "unavailable"."""
    if not isinstance(reply, dict):
        found = isinstance(reply, str) and len(reply) > 3 and _STATUS_IN_TEXT.match(reply)
        return _is_transient_status(int(found[1])) if found else False
    fields = {key.lower(): value for key, value in reply.items() if value}
    if error := fields.get("error"):
        fields |= error if isinstance(error, dict) else {}
        return _is_transient_error({"message": error, "fields": fields}, None)
    return _is_transient_status(_status(fields))


def _class_names(recorded: str) -> set[str]:
    """Return a recorded class's name and, if its module is imported here, those of its bases."""
    module, _, name = recorded.rpartition(":")
    found = defined_in(module, name)
    return {name.rpartition(".")[2], *(base.__name__ for base in (found.__mro__ if found else ()))}


def _status(fields: dict[str, Json], *more_keys: str) -> int:
    """Return the HTTP error status among some fields, or 0."""
    for key, value in fields.items():
        named = key.lower() in (*_STATUS_KEYS, *more_keys)
        if named and (found := _STATUS_IN_TEXT.match(str(value))):
            return int(found[1])
    return 0


def _is_transient_status(status: int) -> bool:
    return status in (408, 425, 429) or status >= 500
