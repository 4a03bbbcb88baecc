"""One item: what it says at a version, what restrains it, and how it has changed."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Literal

import sqlalchemy as sa

from minutebook.daemon.audit.provenance import admission
from minutebook.daemon.service import lookup
from minutebook.daemon.service.history.timeline import PAGE
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.types.control import RevertMade, RollbackMade
from minutebook.events.types.learning import ItemsErased
from minutebook.memory.items import INTERNAL_KINDS, NOTE, Revision
from minutebook.projections.memory import Memory
from minutebook.projections.tables import spans

Verb = Literal["added", "changed", "retired", "reverted", "rolled back", "erased"]

_MAX_EDITS = 8
_VERBS: dict[type, Verb] = {
    RevertMade: "reverted",
    RollbackMade: "rolled back",
    ItemsErased: "erased",
}


@dataclass(frozen=True, slots=True)
class Edit:
    """A version that changed what the item says."""

    version: int
    verb: Verb
    time: datetime
    actor: str
    reason: str
    erased: bool
    """Whether the text that it gave the item has been erased."""


@dataclass(frozen=True, slots=True)
class ItemHistory:
    version: int
    latest: int
    kind: str
    revision: Revision | None
    """None if the version lacks the item, or its text has been erased."""
    pinned: bool
    paused: bool
    """Whether an undo has paused learning for it."""
    edits: list[Edit]
    """Newest first."""
    earlier: int | None
    """The version at which to look for older edits, if there may be any."""

    @property
    def erased(self) -> bool:
        last = self.edits[0] if self.edits else None
        return self.revision is None and last is not None and (last.erased or last.verb == "erased")

    @property
    def is_plain_text(self) -> bool:
        """Whether writing a text would lose nothing, such as a skill's files."""
        return self.kind not in INTERNAL_KINDS and not (self.revision and self.revision.item.data)


def history(
    session: Session,
    agent: str,
    name: str,
    kind: str | None = None,
    subject: str | None = None,
    at: int | None = None,
) -> ItemHistory:
    """Describe an item, even one that is retired, erased or was never written."""
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        held = lookup.named(memory, version, name, kind, subject)
        if len(kinds := sorted({revision.item.kind for revision in held})) > 1:
            raise MinutebookError(f"{name!r} names a {' and a '.join(kinds)}. Give its kind.")
        kind = kinds[0] if held else kind or NOTE
        keys = lookup.keys(memory, name, kind, subject)
        found = [_edits(memory, key, version) for key in keys]
        restraints = memory.restraints()
        return ItemHistory(
            version,
            memory.version(),
            kind,
            held[0] if held else None,
            pinned=not keys.isdisjoint(restraints.pinned_keys),
            paused=not keys.isdisjoint(restraints.paused_keys),
            edits=sorted((e for edits, _ in found for e in edits), key=lambda e: -e.version),
            earlier=max((earlier for _, earlier in found if earlier), default=None),
        )


def _edits(memory: Memory, key: str, version: int) -> tuple[list[Edit], int | None]:
    """Return a page of a key's latest edits, and the version where the next page begins."""
    query = sa.select(spans.c.since, spans.c.revision).where(
        spans.c.agent == memory.agent.id, spans.c.key == key, spans.c.since <= version
    )
    rows = memory.connection.execute(query.order_by(spans.c.until.desc()).limit(PAGE + 1))
    states: list[tuple[int, int | None]] = [(row.since, row.revision) for row in rows]
    earlier = states[-1][0] if states[PAGE:] else None
    if not earlier:
        states.append((0, None))
    unerased = set(memory.log.unerased([revision for _, revision in states if revision]))
    edits: list[Edit] = []
    for (since, new), (_, old) in pairwise(states):
        if len(edits) == _MAX_EDITS:
            return edits, since
        if new != old:
            verb: Verb = "retired" if not new else "changed" if old else "added"
            verb = _VERBS.get(type(memory.version_event(since).event), verb)
            made, erased = admission(memory, since), bool(new) and new not in unerased
            edits.append(Edit(since, verb, made.time, made.actor, made.reasoning, erased))
    return edits, earlier
