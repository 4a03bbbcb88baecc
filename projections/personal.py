"""Lists one subject's own items, through the index of what is about that subject."""

from collections.abc import Sequence

from minutebook.events import erasure, subjects
from minutebook.events.types.learning import Change, RevisionWritten
from minutebook.memory.items import Revision
from minutebook.projections.memory import Memory


def items(
    memory: Memory, version: int, subject: str, supposing: Sequence[Change] = ()
) -> list[Revision]:
    """Return a subject's items in a version, sorted, with any changes in `supposing` applied."""
    tokens = subjects.tokens(memory.connection, memory.agent.family, subject)
    about = erasure.positions_about(memory.log, tokens)
    keys = {r.event.key for r in memory.log.many(about, RevisionWritten, facts_only=True)}
    states = memory.states(version, keys) | {c.key: c for c in supposing if c.key in keys}
    own = (r for r in memory.contents(states.values()) if r.item.subject and r.item.is_for(subject))
    return sorted(own, key=lambda revision: (revision.item.kind, revision.item.name))
