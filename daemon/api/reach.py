"""Keeps out of an answer the names of agents that the caller's key does not reach."""

from dataclasses import replace

from minutebook.daemon.audit.provenance import Origin
from minutebook.daemon.service.control.receipts import CopyRef
from minutebook.daemon.service.keys import Key
from minutebook.events.encoding import Json, jsonable


def jsonable_for(key: Key, value: object) -> Json:
    """Convert one part of an answer. Only promotion ties an agent to others outside its family."""
    if isinstance(value, CopyRef) and not key.reaches(value.agent):
        value = replace(value, command="")
    if isinstance(value, CopyRef | Origin):
        value = replace(value, agent=key.shown(value.agent))
    return jsonable(value)
