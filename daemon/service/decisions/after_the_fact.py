"""A decision reported after the fact, in one step. It is a record, and cannot be replayed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from minutebook.daemon.service.decisions import calls, recording
from minutebook.daemon.session import Session
from minutebook.events.encoding import Json
from minutebook.events.errors import NotFoundError
from minutebook.events.limits import check_value
from minutebook.memory.decisions.decision import Call, Ending
from minutebook.memory.decisions.sources import Hit

HANDLER = "reported"


@dataclass(frozen=True, slots=True)
class Reported:
    id: str
    version: int
    result: Json
    """The one that stands: an earlier report's, if the key had one."""


def report(
    session: Session,
    agent: str,
    input: Json,
    result: Json,
    *,
    used: Sequence[int] = (),
    key: str | None = None,
    subject: str | None = None,
    conversation: str | None = None,
) -> Reported:
    """`used` holds the `revision` of each item that it relied on, for `why` and `impact`."""
    check_value(result, "The result")
    hits = _hits(session, agent, used) if used else []
    opening = recording.Opening(input, HANDLER, key=key, subject=subject, conversation=conversation)
    record = recording.open_decision(session, agent, opening)
    if hits and not record.ending:
        revisions = tuple(hit["revision"] for hit in hits)
        call = Call(1, "recall", "", {"query": ""}, reply=hits, used=revisions)
        calls.record_call(session, agent, record.id, call)
    ending = recording.close_decision(session, agent, record.id, Ending(result))
    return Reported(record.id, record.version, ending.result)


def _hits(session: Session, agent: str, used: Sequence[int]) -> list[Json]:
    with session.reading(agent) as memory:
        size = memory.log.size()
        found = memory.written([position for position in used if 0 < position <= size])
    if missing := set(used) - {revision.position for revision in found}:
        raise NotFoundError(f"There is no revision {min(missing)}. Give a hit's `revision`.")
    return [
        asdict(Hit(r.item.kind, r.item.name, r.item.text, 0.0, r.item.subject, r.position))
        for r in found
    ]
