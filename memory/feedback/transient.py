"""Tells a tool's transient failure from a lesson. One 503 must not teach "avoid this tool"."""

import re
from collections.abc import Sequence

from minutebook.events.encoding import Json
from minutebook.memory.decisions.decision import Call, DecisionRecord

_TRANSIENT = re.compile(
    r"\b(408|425|429|500|502|503|504)\b|time[d ]*-?out|unavailable|connect(ion)?\s*(error|reset"
    r"|refused|aborted)|rate.?limit|too many requests|temporar|try again|overloaded",
    re.IGNORECASE,
)
_STATUS_KEYS = {"status", "status_code", "statuscode", "http_status"}
_STATUS = r"(408|425|429|50[0234])"
_STATUS_LINE = re.compile(
    rf"(HTTP[ /\d.]*|error:? ){_STATUS}\b|{_STATUS}:? (request time|too |internal server|"
    r"server error|client error|bad gateway|service |gateway time)",
    re.IGNORECASE,
)
_LASTING = 3
"""So many decisions in a row, failed by one tool, are no longer put down to chance."""


def is_transient(call: Call) -> bool:
    if call.sort not in ("tool", "effect", "llm"):
        return False
    if call.status == "raised":
        return bool(_TRANSIENT.search(f"{call.reply.get('type')} {call.reply.get('message')}"))
    return call.sort != "llm" and _reports_failure(call.reply)


def unrecovered(record: DecisionRecord) -> list[Call]:
    """The transient failures that no later call of the same tool made good."""
    last = {(call.sort, call.name): call for call in record.calls}
    return [call for call in last.values() if is_transient(call)]


def excuse(record: DecisionRecord, recent: Sequence[DecisionRecord]) -> Call | None:
    """The transient failure that a bad outcome is put down to. `recent` is newest first."""
    for call in unrecovered(record):
        callers = [one for one in recent if any(c.label == call.label for c in one.calls)][
            :_LASTING
        ]
        failed = [one for one in callers if any(c.label == call.label for c in unrecovered(one))]
        if len(failed) < _LASTING:
            return call
    return None


def worth_showing(record: DecisionRecord) -> list[Call]:
    """A decision's calls, without the transient failures that it got over."""
    lasting = unrecovered(record)
    return [call for call in record.calls if call in lasting or not is_transient(call)]


def _reports_failure(reply: Json) -> bool:
    """A result can look like a failure: "500 points", or an item whose status is "unavailable"."""
    if not isinstance(reply, dict):
        return isinstance(reply, str) and bool(_STATUS_LINE.match(reply))
    fields = {key.lower(): str(value) for key, value in reply.items() if value}
    if "error" in fields and _TRANSIENT.search(f"{fields['error']} {fields.get('code')}"):
        return True
    statuses = (fields[key] for key in _STATUS_KEYS & fields.keys())
    return any(re.fullmatch(_STATUS, status) or _STATUS_LINE.match(status) for status in statuses)
